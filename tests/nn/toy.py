"""A small regression to train."""

import torch
from torch import nn

from radarmotion.nn.loop import fit
from radarmotion.nn.weights import seeded


def make_network(seed=0):
    with seeded(seed):
        return nn.Sequential(
            nn.Linear(3, 16), nn.BatchNorm1d(16), nn.Dropout(0.1), nn.Linear(16, 1)
        )


def train(network, training, slope=2.0, before_batch=lambda: None, **options):
    def loss(rng):
        before_batch()
        inputs = torch.tensor(rng.normal(size=(32, 3)), dtype=torch.float32)
        return (network(inputs)[:, 0] - slope * inputs[:, 0]).square().mean()

    return fit(network, loss, training, **{"usual_steps": 40, "learning_rate": 0.03} | options)
