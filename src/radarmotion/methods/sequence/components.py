"""Principal components as a layer, so that they are stored like any other weights."""

import torch
from torch import Tensor, nn


class Components(nn.Linear):
    """Projects the last axis on its principal components. Training leaves them as they are."""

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
