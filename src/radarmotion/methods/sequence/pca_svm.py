"""Principal components of the picture into a support vector machine: the paper's [10]."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radarmotion._runtime.progress import track
from radarmotion.core.examples import Example
from radarmotion.methods.sequence.single_action import BATCH_SIZE, SingleActionMethod, augmenting
from radarmotion.model.method import Training

SAMPLES = 64 * BATCH_SIZE
"""Augmented clips to fit on, in the `small` preset. Any of them may become a support vector."""
PENALTY = 10.0
INVERSE_TEMPERATURE = 2.5
"""Turns margins, which are 1 and -1 for a clear case, into rough logits."""


class PCAProjection(nn.Linear):
    """Projects on principal components. As a frozen layer, they are stored like other weights."""

    def __init__(self, features: int, components: int) -> None:
        super().__init__(features, components)
        self.requires_grad_(False)

    def fit(self, samples: Tensor, seed: int) -> None:
        """Find the components of (sample, feature) data that has no fewer samples than those."""
        from sklearn.decomposition import PCA

        pca = PCA(self.out_features, svd_solver="randomized", random_state=seed % 2**32)
        pca.fit(samples.cpu().numpy())
        self.weight.copy_(torch.from_numpy(pca.components_))
        self.bias.copy_(torch.from_numpy(-pca.components_ @ pca.mean_))


class OneVsRestSVM(nn.Module):
    """For each class, a support vector machine with a Gaussian kernel against all the others."""

    supports: Tensor
    gamma: Tensor

    def __init__(self, features: int, components: int, samples: int, classes: int) -> None:
        super().__init__()
        self.components = PCAProjection(features, components)
        self.votes = nn.Linear(samples, classes).requires_grad_(False)
        self.register_buffer("supports", torch.zeros(samples, components))
        self.register_buffer("gamma", torch.ones(()))

    def forward(self, pictures: Tensor) -> Tensor:
        return INVERSE_TEMPERATURE * self.votes(self._kernel(self.components(pictures.flatten(1))))

    def fit(self, pictures: Tensor, labels: Tensor, seed: int) -> None:
        from sklearn.svm import SVC

        self.components.fit(pictures.flatten(1), seed)
        self.supports.copy_(self.components(pictures.flatten(1)))
        self.gamma.copy_(1 / self.supports.var(dim=0).sum().clamp(min=1e-9))
        kernel = self._kernel(self.supports).cpu().double().numpy()
        weights = np.zeros(self.votes.weight.shape, np.float32)
        for label in track(range(len(weights)), "Fitting support vector machines"):
            is_own = labels.numpy() == label
            if is_own.any() and not is_own.all():
                machine = SVC(C=PENALTY, kernel="precomputed").fit(kernel, is_own)
                weights[label, machine.support_] = machine.dual_coef_[0]
                self.votes.bias[label] = float(machine.intercept_[0])
        self.votes.weight.copy_(torch.from_numpy(weights))

    def _kernel(self, points: Tensor) -> Tensor:
        return torch.exp(-self.gamma * torch.cdist(points, self.supports) ** 2)


class PCASVM(SingleActionMethod):
    """It is solved outright in seconds, so limits on steps and minutes do not apply."""

    name = "pca-svm"
    columns = 32
    network: OneVsRestSVM

    def make_network(self) -> OneVsRestSVM:
        features = self.channels * self.rows * self.columns * self.scale
        return OneVsRestSVM(features, 48 * self.scale, SAMPLES * self.scale, len(self.classes))

    def learn(self, examples: Sequence[Example], training: Training, share: float = 1.0) -> None:
        rng = np.random.default_rng(training.seed)
        pictures, labels = self.draw(augmenting(examples), rng, len(self.network.supports))
        self.network.fit(pictures, labels, training.seed)
