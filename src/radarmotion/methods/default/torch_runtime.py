"""Running the default method's networks in PyTorch."""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from radarmotion._runtime.thread_pools import one_torch_thread
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.encoders import Arrays
from radarmotion.methods.default.network import CausalBlock, MotionEncoder, load_encoder
from radarmotion.methods.default.shapes import STRIDE, step_shape
from radarmotion.nn.devices import pick_device

STEPS_WORTH_THREADS = 512


class ResumingEncoder(nn.Module):
    """A trained encoder that takes a stream block by block, and encodes each step once.

    `past` is (clip, number): the last rows that each convolution has read. Zeros start a stream.
    """

    def __init__(self, encoder: MotionEncoder) -> None:
        super().__init__()
        self.encoder = encoder.eval()
        self._sizes: list[int] = []

        def freeze(block: CausalBlock, maps: Tensor) -> Tensor:
            self._sizes.append(block.past * maps[0, :, 0].numel())
            output: Tensor = block(maps)
            block.convolution = _frozen(block)
            return output

        with torch.no_grad(), one_torch_thread():
            encoder(torch.zeros(1, STRIDE, *step_shape(encoder.kind)), freeze)
        self.past_size = sum(self._sizes)

    def forward(self, levels: Tensor, past: Tensor) -> list[Tensor]:
        pasts, kept = iter(past.split(self._sizes, 1)), []

        def resume(block: CausalBlock, maps: Tensor) -> Tensor:
            rows, before = maps.permute(0, 2, 3, 1), next(pasts)
            if block.past:
                rows = torch.cat([before.unflatten(1, (block.past, *rows.shape[2:])), rows], 1)
                kept.append(rows[:, -block.past :].flatten(1))
            if block.dilation > 1:
                starts = range(0, block.past + 1, block.dilation)
                rows = torch.cat([rows[:, i : i + maps.shape[2]] for i in starts], 3)
            output: Tensor = block.convolution(rows.permute(0, 3, 1, 2))
            return output.relu_()

        return [*self.encoder(levels, resume), torch.cat(kept, 1)]


def _frozen(block: CausalBlock) -> nn.Conv2d:
    """Its convolution with the norm folded in, and no padding in time.

    PyTorch is ten times slower on a few rows with dilation, so such taps become channels.
    """
    convolution = fuse_conv_bn_eval(block.convolution, block.norm)
    convolution.padding = (0, convolution.kernel_size[1] // 2)
    if block.dilation > 1:
        taps = torch.cat(convolution.weight.split(1, dim=2), dim=1)
        convolution.weight = nn.Parameter(taps.contiguous(memory_format=torch.channels_last))
        convolution.dilation = (1, 1)
    return convolution


class TorchRuntime:
    def __init__(self, inputs: Sequence[Kind], weights: Arrays) -> None:
        self.device = pick_device()
        self.networks = [ResumingEncoder(load_encoder(k, weights)).to(self.device) for k in inputs]
        self.past_sizes: Sequence[int] = [network.past_size for network in self.networks]

    @torch.inference_mode()
    def run(self, levels: Sequence[Floats], pasts: Sequence[Floats]) -> list[list[Floats]]:
        clips, steps = levels[0].shape[:2]
        outputs = []
        with one_torch_thread() if clips * steps < STEPS_WORTH_THREADS else nullcontext():
            for network, *given in zip(self.networks, levels, pasts, strict=True):
                tensors = (torch.from_numpy(array).to(self.device) for array in given)
                outputs.append([tensor.numpy(force=True) for tensor in network(*tensors)])
        return outputs

    def export(self) -> bytes:
        from radarmotion.methods.default.onnx_export import export_graph

        return export_graph(self.networks)
