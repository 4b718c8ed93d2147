"""Baseline and Baseline++ (Chen et al., ICLR 2019): plain training, then a new head."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from radarmotion.methods.fewshot.base import FewShotMethod, Objective, class_means
from radarmotion.nn.devices import send
from radarmotion.nn.sampling import BalancedSampler
from radarmotion.nn.weights import seeded

BATCH_SIZE = 64
HEAD_STEPS = 100
COSINE_SCALE = 10.0

Head = tuple[Tensor, Tensor]
"""(class, feature) weights and (class,) biases."""


class Baseline(FewShotMethod[Head]):
    name = "baseline"
    step_cost = 1.2

    def objective(self, classes: int, seed: int) -> tuple[nn.Module, Objective]:
        with seeded(seed):
            head = nn.Linear(self.feature_count, classes).to(self.device)

        def loss(sampler: BalancedSampler[Tensor], rng: np.random.Generator) -> Tensor:
            pictures, labels = sampler.batch(BATCH_SIZE, rng)
            features = self.embed(torch.stack(pictures))
            scores = self.score_queries((head.weight, head.bias), features)
            return nn.functional.cross_entropy(scores, send(labels, self.device))

        return nn.ModuleList([self.network, head]), loss

    def fit_support(self, features: Tensor, labels: Tensor) -> Head:
        features = features.cpu()  # Steps this small are quicker than a GPU can be given them.
        weights = self.initial_weights(features, labels).requires_grad_()
        head = weights, weights.new_zeros(len(weights), requires_grad=True)
        optimizer = torch.optim.SGD(head, lr=0.01, momentum=0.9, dampening=0.9, weight_decay=1e-3)
        with torch.enable_grad():
            for _ in range(HEAD_STEPS):
                optimizer.zero_grad()
                nn.functional.cross_entropy(self.score_queries(head, features), labels).backward()
                optimizer.step()
        return send(head[0].detach(), self.device), send(head[1].detach(), self.device)

    def initial_weights(self, features: Tensor, labels: Tensor) -> Tensor:
        """Where a new head starts. Nothing is drawn, so the same examples give the same head."""
        return torch.zeros_like(class_means(features, labels))

    def score_queries(self, head: Head, features: Tensor) -> Tensor:
        return nn.functional.linear(features, *head)


class BaselinePlusPlus(Baseline):
    """The head compares by cosine."""

    name = "baseline++"

    def initial_weights(self, features: Tensor, labels: Tensor) -> Tensor:
        return normalize(class_means(features, labels))

    def score_queries(self, head: Head, features: Tensor) -> Tensor:
        return COSINE_SCALE * normalize(features) @ normalize(head[0]).T
