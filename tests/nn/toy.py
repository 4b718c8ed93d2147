"""A small regression to train. As a script, it is one process of a shared run."""

import sys

import numpy as np
import torch
from torch import nn

from radarmotion.model.method import Training
from radarmotion.nn.loop import fit
from radarmotion.nn.weights import seeded, to_arrays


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


if __name__ == "__main__":
    network = make_network()
    losses = train(network, Training(steps=10, device="cpu"))
    np.savez(sys.argv[1], losses=losses, **to_arrays(network))
    torch.distributed.destroy_process_group()
