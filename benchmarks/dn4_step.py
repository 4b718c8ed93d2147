"""One channel-DN4 training step, as the paper sets it, beside the dense version in plain PyTorch.

    python benchmarks/dn4_step.py [--device cuda]

9 ways, 5 shots, 15 queries a class, 21 x 21 descriptors: encoder, matching, gradients and Adam.
Each version runs in a process of its own, for its peak memory. The dense one needs about 8 GB.
Peak memory is a CUDA GPU's own, or else the process's as Linux and macOS report it.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from radarmotion.methods.fewshot.base import EpisodeBatch
from radarmotion.methods.fewshot.dn4 import ChannelDN4
from radarmotion.nn.devices import is_quicker_in_bfloat16, pick_device, precision

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.methods.fewshot.dense import DenseEncoder, dense_scores

WAYS, SHOTS, QUERIES = 9, 5, 15


def peak_gb(device):
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 1e9
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(version, repeats, device):
    """The best time, the peak memory, and the first step's loss and gradients."""
    torch.backends.cudnn.allow_tf32 = False  # Or float32 would round like half precision.
    shape = (WAYS * (SHOTS + QUERIES), 1, 84, 84)
    pictures = torch.rand(shape, generator=torch.Generator().manual_seed(0)).to(device)
    ways = torch.arange(WAYS, device=device)
    episode = EpisodeBatch(pictures, ways.repeat_interleave(SHOTS), ways.repeat_interleave(QUERIES))
    method = ChannelDN4("paper")
    network = DenseEncoder.like(method) if version == "dense" else method.network
    network.to(device).train()
    optimizer = torch.optim.Adam(network.parameters())

    def loss():
        if version == "dense":
            scores = dense_scores(network, pictures, WAYS, SHOTS)
            return torch.nn.functional.cross_entropy(scores, episode.query_labels)
        with precision(device, mixed=version == "bfloat16"):
            return method.episode_loss(episode)

    times_s, outputs = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        torch.get_device_module(device).synchronize()
        times_s.append(time.perf_counter() - start)
        gradients = torch.cat([p.grad.flatten() for p in network.parameters()])
        outputs.append((value.item(), gradients.cpu().numpy()))
    return min(times_s), peak_gb(device), *outputs[0]


def in_new_process(version, repeats, device):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, version, repeats, device).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    device = pick_device(parser.parse_args().device)
    is_cpu = device.type == "cpu"
    repeats, place = (2, f"{torch.get_num_threads()} threads") if is_cpu else (20, device)
    dense_s, dense_gb, dense_loss, dense_gradients = in_new_process("dense", repeats, device)
    print(f"dense     {dense_s:6.3f} s  {dense_gb:4.1f} GB  ({place})")
    for version in ["float32"] + ["bfloat16"] * is_quicker_in_bfloat16(device):
        seconds, gigabytes, loss, gradients = in_new_process(version, repeats + 1, device)
        loss_error = abs(loss / dense_loss - 1)
        error = np.linalg.norm(gradients - dense_gradients) / np.linalg.norm(dense_gradients)
        print(
            f"{version:9} {seconds:6.3f} s  {gigabytes:4.1f} GB  {dense_s / seconds:4.1f}x  "
            f"(relative error: loss {loss_error:.0e}, gradients {error:.0e})"
        )
        # bfloat16 picks other neighbours among near ties, so only its loss is held to the dense.
        if loss_error > 0.02 or (version == "float32" and max(loss_error, error) > 0.01):
            sys.exit("The outputs do not agree.")


if __name__ == "__main__":
    main()
