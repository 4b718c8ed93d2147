"""The way from bytes to the default method's features, in plain NumPy, SciPy and PyTorch.

It is told where the person is, checks nothing, and stops before the heads and the decoder.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from map_peers import plain_map
from matrix_inputs import DISTANCE_M, STEP_S

from radarmotion import Waveform
from radarmotion.core.maps import Kind
from radarmotion.dsp.gate import REACH_M
from radarmotion.methods.default.encoders import shipped
from radarmotion.methods.default.layers import RECEPTIVE_FIELD, STRIDE
from radarmotion.methods.default.network import TrunkNetwork
from radarmotion.methods.default.planes import VELOCITY_BINS
from radarmotion.preprocess.preprocessing import Preprocessing

GRID_STEP_S = Preprocessing(inputs=(Kind.MICRO_DOPPLER,)).time_step_s
BLOCK_BYTES = 1 << 19
BLOCK_STEPS = 1024
"""Both keep a block in the processor's cache."""


def frames_of(path: Path, waveform: Waveform, count: int = 0) -> Iterator[np.ndarray]:
    """Blocks of (frame, word), straight from the page cache."""
    words = np.asarray(np.memmap(path, "<i2", "r")).reshape(-1, waveform.frame_bytes // 2)
    count = count or max(1, BLOCK_BYTES // waveform.frame_bytes)
    return (words[first : first + count] for first in range(0, len(words), count))


def maps_of(blocks: Iterable, waveform: Waveform, kind=Kind.MICRO_DOPPLER) -> Iterator[np.ndarray]:
    centre, reach = (round(m / waveform.range_resolution_m) for m in (DISTANCE_M, REACH_M))
    return map(plain_map(waveform, kind, slice(centre - reach, centre + reach + 1)), blocks)


def levels_of(power_db: np.ndarray, first: int = 0, floor_db: float | None = None) -> np.ndarray:
    """From 0 at the noise to 1, at the nearest cells of the network's grid."""
    on_grid = ((first + np.arange(len(power_db) + 1)) * STEP_S / GRID_STEP_S).round()
    centres = (np.arange(VELOCITY_BINS) + 0.5) * power_db.shape[1] / VELOCITY_BINS
    nearest = centres.round().astype(int) % power_db.shape[1]
    power_db = power_db[np.diff(on_grid) > 0][:, nearest]
    return np.clip((power_db - (floor_db or noise_db(power_db))) / 50, 0, 1)


def noise_db(power_db: np.ndarray) -> float:
    return float(np.partition(power_db, power_db.shape[1] // 4)[:, power_db.shape[1] // 4].min())


def stream_levels(maps: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    first, floor_db = 0, np.inf
    for power_db in maps:
        floor_db = min(floor_db, noise_db(power_db))
        yield levels_of(power_db, first, floor_db)
        first += len(power_db)


def network() -> TrunkNetwork:
    kind = Kind.MICRO_DOPPLER
    weights = {f"{kind}.{name}": data for name, data in shipped(kind).items()}
    return TrunkNetwork.from_weights(kind, weights).eval()


@torch.inference_mode()
def encode(encoder: TrunkNetwork, levels: np.ndarray) -> np.ndarray:
    """(clip, step, velocity) to the deepest features, as (clip, row, feature)."""
    return encoder.rows(torch.from_numpy(levels)).numpy()


def encode_clips(encoder: TrunkNetwork, levels: np.ndarray) -> np.ndarray:
    """The mean features of each clip."""
    batches = np.array_split(levels, -(-levels[..., 0].size // BLOCK_STEPS))
    return np.concatenate([encode(encoder, batch).mean(axis=1) for batch in batches])


def encode_stream(encoder: TrunkNetwork, levels: Iterable, steps: int = BLOCK_STEPS) -> Iterator:
    """Rows of features whenever `steps` have come. The network sees the last few again."""
    before, waiting = np.zeros((0, VELOCITY_BINS), np.float32), []
    for block in levels:
        waiting.append(block)
        if sum(map(len, waiting)) >= steps:
            joined = np.concatenate([before, *waiting])
            window, *waiting = np.split(joined, [len(joined) - len(joined) % STRIDE])
            yield encode(encoder, window[None])[0, len(before) // STRIDE :]
            before = window[-RECEPTIVE_FIELD:]
    if sum(map(len, waiting)) >= STRIDE:
        yield encode(encoder, np.concatenate([before, *waiting])[None])[0, len(before) // STRIDE :]


def watch(blocks: Iterable, waveform: Waveform, steps: int = BLOCK_STEPS) -> np.ndarray:
    """The whole way. Returns the first rows, to check."""
    kept = []
    for rows in encode_stream(network(), stream_levels(maps_of(blocks, waveform)), steps):
        kept += [*rows[: 150 - len(kept)]]
    return np.array(kept)


def ridge(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """By the smaller of the two systems."""
    targets = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    is_wide = len(features) < features.shape[1]
    gram = features @ features.T if is_wide else features.T @ features
    gram[np.diag_indices_from(gram)] += 1e-3 * gram.diagonal().mean()
    if is_wide:
        return features.T @ np.linalg.solve(gram, targets)
    return np.linalg.solve(gram, features.T @ targets)
