"""ProtoNet (Snell et al., NeurIPS 2017): the nearest class mean."""

import torch
from torch import Tensor

from radarmotion.methods.fewshot.base import FewShotMethod, class_means


class ProtoNet(FewShotMethod[Tensor]):
    name = "protonet"

    def fit_support(self, features: Tensor, labels: Tensor) -> Tensor:
        return class_means(features, labels)

    def score_queries(self, prototypes: Tensor, features: Tensor) -> Tensor:
        # The shortcut through a matrix product loses small distances to rounding.
        distances = torch.cdist(features, prototypes, compute_mode="donot_use_mm_for_euclid_dist")
        return -distances.square()
