"""Jordan's Muon, for kernels too: PyTorch's takes only matrices. It learns more from each step."""

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.1
MOMENTUM = 0.9
MIN_SIDE = 16


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the hidden layers, and AdamW for the rest."""

    def __init__(self, network: nn.Module) -> None:
        every = list(network.parameters())
        self._momenta = {p: None for p in every if p.ndim > 1 and min(p.shape[:2]) >= MIN_SIDE}
        super().__init__(every, weight_decay=0, foreach=True)

    @torch.no_grad()
    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for weights, earlier in self._momenta.items():
            gradient, weights.grad = weights.grad, None
            momentum = gradient if earlier is None else earlier.lerp_(gradient, 1 - MOMENTUM)
            self._momenta[weights] = momentum
            update = orthogonalised(gradient.lerp(momentum, MOMENTUM).flatten(1))
            # At this scale the same learning rate suits both.
            scale = 0.3 * rate * max(update.shape) ** 0.5
            weights.mul_(1 - rate * WEIGHT_DECAY).sub_(update.reshape(weights.shape), alpha=scale)
        super().step()


def orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-7)).bfloat16()
    for _ in range(5):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix
