"""MAML (Finn et al., ICML 2017): weights that a few gradient steps adapt to new classes.

It is the first-order form, as in Chen et al. (ICLR 2019). The head starts from zero in every
task, so that one model serves any number of classes.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call

from radarmotion.methods.fewshot.base import EpisodeBatch, FewShotMethod
from radarmotion.nn.devices import send

INNER_STEPS = 5
INNER_RATE = 0.01
MAX_SUPPORTS = 256
"""Each inner step sees one chunk of at most this many supports, to bound memory."""


class MetaLearner(NamedTuple):
    """The network after it has adapted to one task."""

    weights: dict[str, Tensor]
    head: Tensor
    centre: Tensor
    """The supports' mean features. Left in, they would make the head's steps overshoot."""


class MAML(FewShotMethod[MetaLearner]):
    name = "maml"
    step_cost = 3.0

    def make_encoder(self) -> nn.Module:
        encoder = super().make_encoder()
        # The norms keep the last batch alone, the supports, so no query depends on another.
        for module in encoder.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 1.0
        return encoder

    def embed(self, pictures: Tensor) -> Tensor:
        """The pictures themselves, since the encoder changes with each task."""
        return pictures

    def fit_support(self, features: Tensor, labels: Tensor) -> MetaLearner:
        encoder = self.network["encoder"]
        weights = {name: p.detach().requires_grad_() for name, p in encoder.named_parameters()}
        statistics = {name: buffer.clone() for name, buffer in encoder.named_buffers()}
        head = features.new_zeros(int(labels.max()) + 1, self.feature_count, requires_grad=True)
        chunks, labels = -(-len(labels) // MAX_SUPPORTS), send(labels, features.device)
        for step in range(INNER_STEPS):
            chunk = slice(step % chunks, None, chunks)
            with torch.enable_grad():
                encoded = self._encode(weights | statistics, features[chunk], training=True)
                scores = (encoded - encoded.mean(0)) @ head.T
                loss = nn.functional.cross_entropy(scores, labels[chunk])
                *grads, head_grad = torch.autograd.grad(loss, [*weights.values(), head])
            weights = {n: _descend(w, g) for (n, w), g in zip(weights.items(), grads, strict=True)}
            head = _descend(head, head_grad)
        with torch.no_grad():
            centre = self._encode(weights | statistics, features[::chunks], training=True).mean(0)
        return MetaLearner(weights | statistics, head.detach(), centre)

    def score_queries(self, learner: MetaLearner, features: Tensor) -> Tensor:
        encoded = self._encode(learner.weights, features, training=False)
        return (encoded - learner.centre) @ learner.head.T

    def episode_loss(self, episode: EpisodeBatch) -> Tensor:
        supports, queries = episode.split(episode.pictures)
        learner = self.fit_support(supports, episode.support_labels)
        # The adapted values, with the gradient passed straight to the starting weights.
        weights = learner.weights | {
            name: learner.weights[name].detach() + (start - start.detach())
            for name, start in self.network["encoder"].named_parameters()
        }
        encoded = self._encode(weights, queries, training=True)
        scores = (encoded - encoded.mean(0)) @ learner.head.T
        return nn.functional.cross_entropy(scores, episode.query_labels)

    def _encode(self, weights: dict[str, Tensor], pictures: Tensor, training: bool) -> Tensor:
        encoder = self.network["encoder"].train(training)
        return functional_call(encoder, weights, pictures).flatten(1).float()


def _descend(weight: Tensor, gradient: Tensor) -> Tensor:
    return (weight - INNER_RATE * gradient).detach().requires_grad_()
