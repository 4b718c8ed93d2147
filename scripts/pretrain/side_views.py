"""Learn how a motion seen from the front looks from the side. Uses the shipped encoder."""

import argparse
import logging
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from corpus import STEP_S, draw_waveform
from improvise import improvise
from safetensors.numpy import load_file, save_file

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Dataset
from radarmotion.methods.default.aspects import SideViewMap
from radarmotion.methods.default.clip_head import DesignMatrix
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.layers import VELOCITY_BINS
from radarmotion.methods.default.pooling import PooledFeatures
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.simulate.mocap import CapturedMotion, headed_along_x, read_motion
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_take
from radarmotion.sources.readers import open_source

KIND = Kind.MICRO_DOPPLER
RANK = 128
PENALTY = 3e-4

_read_motion = cache(read_motion)


def simulate_pair(number: int, captured: Sequence[Path] = ()) -> list[np.ndarray]:
    """A made-up or captured motion from the front and, by someone else, from the side."""
    logging.disable()
    rng = np.random.default_rng([4, number])
    motion, top_speed_m_s = improvise(rng), rng.uniform(3.5, 6)
    if captured:
        whole = _read_motion(captured[number % len(captured)])
        length_s = min(rng.uniform(1.5, 4), whole.duration_s - 0.1)
        start_s = rng.uniform(0, whole.duration_s - length_s)
        first, last = (round(time_s * whole.rate_hz) for time_s in (start_s, start_s + length_s))
        joints = headed_along_x(whole.joints[first : last + 1])
        motion = CapturedMotion(f"piece {number}", joints, whole.rate_hz)
    grid = {"velocity_bins": VELOCITY_BINS, "max_velocity_m_s": 0.97 * top_speed_m_s}
    preprocessing = Preprocessing(inputs=(KIND,), time_step_s=STEP_S, **grid)
    scene = {
        "waveform": draw_waveform(rng, top_speed_m_s, fine_range=False),
        "distance_m": rng.uniform(1.5, 3),
        "room": Room(radar_height_m=rng.uniform(0.8, 1.3), snr_db=rng.uniform(60, 70)),
    }
    pair = []
    for aspect_deg in rng.normal(0, 10), rng.choice([-1, 1]) * rng.normal(90, 6):
        person, seed = Person.random(rng), int(rng.integers(2**31))
        take = simulate_take(motion, person=person, aspect_deg=aspect_deg, seed=seed, **scene)
        pair.append(preprocessing.clip(open_source(take)).levels[KIND].astype(np.float16))
    return pair


def simulated_pairs(path: Path, count: int, captured: Sequence[Path] = ()) -> list[Clip]:
    """Front, side, front, side and so on."""
    if not path.exists():
        with ProcessPoolExecutor() as workers:
            pairs = workers.map(
                partial(simulate_pair, captured=captured), range(count), chunksize=25
            )
            levels = [np.ascontiguousarray(view) for pair in pairs for view in pair]
        save_file({str(index): view for index, view in enumerate(levels)}, path)
    arrays = load_file(path)
    return [Clip({KIND: arrays[str(i)].astype(np.float32)}, STEP_S) for i in range(len(arrays))]


def fit_side_view_map(front: list[PooledFeatures], side: list[PooledFeatures]) -> SideViewMap:
    """Ridge regression onto the main directions in which side views differ."""
    seen, wanted = DesignMatrix.of([front]), DesignMatrix.of([side])
    variances, axes = np.linalg.eigh(wanted.gram)
    directions = (axes[:, -RANK:] / np.sqrt(variances[-RANK:])).T @ wanted.rows
    to_code = seen.regress(wanted.rows @ directions.T, np.ones(len(front)), PENALTY)
    from_code = np.vstack([directions / wanted.scales, wanted.centre])
    return SideViewMap(*(np.ascontiguousarray(part, np.float16) for part in (to_code, from_code)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="writes WORK/turn.safetensors")
    parser.add_argument("--pairs", type=int, default=1500)
    parser.add_argument("--pool", type=Path, help="index.csv of BVH files, for as many pairs again")
    args = parser.parse_args()
    clips = simulated_pairs(args.work / f"pairs-{args.pairs}.safetensors", args.pairs)
    if args.pool:
        captured = [entry.path for entry in Dataset.open(args.pool)]
        clips += simulated_pairs(args.work / f"pool-{args.pairs}.safetensors", args.pairs, captured)
    features = FeatureExtractor(Encoders.pretrained([KIND])).extract(clips)
    save_file(
        vars(fit_side_view_map(features[::2], features[1::2])), args.work / "turn.safetensors"
    )


if __name__ == "__main__":
    main()
