"""Give an encoder the clusters of everyday movement against which examples are fitted."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from sklearn.cluster import KMeans

from radarmotion import Clip, Example, Recognizer
from radarmotion.core.maps import Kind
from radarmotion.core.points import SNR, Y, Z
from radarmotion.methods.default.encoders import Encoder
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.support_set import SupportCache

SIMULATED_BATCHES = 24
CLUSTERS = {"simulated": 96, "recorded": 384}
PART_STEPS, MOUNTS, STRETCHES_A_PART = 500, 8, 40
WEAKEST_LEVEL = 0.13
"""Of the points that the recorded boards send."""


def simulated(encoder: Encoder, bank: Path) -> NDArray:
    """The features of motions of every kind, for radars of every kind."""
    # These bring PyTorch, which `fit_score.py` does not need for the rest of this file.
    from train import Studio

    from radarmotion.nn.weights import seeded

    studio, rng = Studio(bank, encoder.kind, episodes=6, classes=8), np.random.default_rng(0)
    extractor, found = FeatureExtractor((encoder,)), []
    for seed in range(SIMULATED_BATCHES):
        with seeded(seed):
            levels, _, [(drawn, _)] = studio.batch(rng)
        spans = drawn.spans[:, 0].round().int().tolist()
        clips = [
            Clip({encoder.kind: own[start:stop]}, step_s)
            for own, (start, stop), step_s in zip(
                levels.cpu().numpy(), spans, drawn.step_s.tolist(), strict=True
            )
        ]
        found.append(extractor.extract(clips[::2]).features)
    return np.vstack(found)[:, extractor.columns_of(encoder)]


def recorded(encoder: Encoder, path: Path, rng: np.random.Generator) -> NDArray:
    """The features of stretches of all lengths in a real take, each part seen from many mounts."""
    model, extractor = Recognizer.blank([path]), FeatureExtractor((encoder,))
    clip = model.preprocessing.clip(model.open(path))
    parts = [clip[first : first + PART_STEPS] for first in range(0, len(clip), PART_STEPS)]
    takes = [Example(remounted(part, rng), events=()) for part in parts * MOUNTS]
    found = [
        rng.permutation(own.rest)[:STRETCHES_A_PART]
        for own in SupportCache(extractor).features(takes)
    ]
    return np.vstack(found)[:, extractor.columns_of(encoder)]


def remounted(clip: Clip, rng: np.random.Generator) -> Clip:
    """For a board at another tilt, height and distance. Else its place would tell it apart."""
    clip = weakened(clip, rng.uniform(0, 0.12) * (rng.random() < 0.7), rng)
    return moved(clip, rng.uniform(-35, 35), rng.uniform(0, 1.2), rng.uniform(-0.5, 0.5))


def weakened(clip: Clip, loss: float, rng: np.random.Generator) -> Clip:
    points = clip.levels[Kind.POINTS].copy()
    is_kept = points[..., SNR] + rng.normal(0, 0.03, points.shape[:2]) > WEAKEST_LEVEL + loss
    is_kept = (is_kept | (loss == 0)) & (points[..., SNR] > 0)
    points[..., SNR] -= 0.7 * loss
    return Clip({**clip.levels, Kind.POINTS: points * is_kept[..., None]}, clip.step_s)


def moved(clip: Clip, tilt_deg: float, ahead_m: float = 0, up_m: float = 0) -> Clip:
    points = clip.levels[Kind.POINTS].copy()
    side = (points[..., Y] + 1j * points[..., Z]) * np.exp(1j * np.radians(tilt_deg))
    points[..., Y], points[..., Z] = side.real + ahead_m, side.imag + up_m
    return Clip({**clip.levels, Kind.POINTS: points * (points[..., [SNR]] != 0)}, clip.step_s)


def centres(**features: NDArray) -> NDArray:
    """Of the clusters in the `simulated` features and in the `recorded` ones."""
    found = [
        KMeans(CLUSTERS[source], max_iter=10, random_state=0)
        .fit(own.astype(np.float32))
        .cluster_centers_
        for source, own in features.items()
    ]
    return np.vstack(found, dtype=np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bank", type=Path, help="the folder that bank.py wrote")
    parser.add_argument("encoder", type=Path, help="what train.py wrote; it is written again")
    parser.add_argument("--kind", type=Kind, default=Kind.MICRO_DOPPLER)
    parser.add_argument("--takes", type=Path, nargs="+", help="of real everyday movement")
    args = parser.parse_args()
    weights = load_file(args.encoder)
    encoder = Encoder(args.kind, {f"{args.kind}.{name}": data for name, data in weights.items()})
    features = {"simulated": simulated(encoder, args.bank)}
    if args.takes:
        rng = np.random.default_rng(0)
        features["recorded"] = np.vstack([recorded(encoder, path, rng) for path in args.takes])
    save_file(weights | {"everyday": centres(**features)}, args.encoder)


if __name__ == "__main__":
    main()
