"""Pretrain an encoder of the default method on simulated motions. See docs/model-card.md."""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from batches import MIRRORINGS, draw_batch
from corpus import list_sources, read_takes, simulate
from safetensors.numpy import load_file, save_file

from radarmotion.core.maps import Kind
from radarmotion.methods.default.network import Learner, MotionEncoder
from radarmotion.model.method import Training
from radarmotion.nn.loop import fit
from radarmotion.nn.weights import load_arrays, seeded, to_arrays

CLASSES_PER_BATCH = 36


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="folder for simulated takes and checkpoints")
    parser.add_argument("name", help="writes WORK/NAME.safetensors, the encoder's weights")
    parser.add_argument("--kind", type=Kind, default=Kind.MICRO_DOPPLER)
    parser.add_argument("--pool", type=Path, help="index.csv of BVH files to learn from too")
    parser.add_argument("--improvised", type=int, default=2000, help="made-up motions")
    parser.add_argument(
        "--leave-out",
        nargs="*",
        default=[],
        metavar="NAME",
        help="motions, performers or BVH stems; `built-in` stands for every built-in motion",
    )
    parser.add_argument("--start", metavar="NAME", help="go on from an earlier run in WORK")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--learning-rate", type=float, default=4e-3)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def take_up(learner: Learner, path: Path) -> None:
    """Load an earlier run. Of a first layer for another kind of map, the shared channel is kept."""
    arrays = to_arrays(learner)
    for name, earlier in load_file(path).items():
        if earlier.shape == arrays[name].shape:
            arrays[name] = earlier
        else:
            arrays[name] *= 0.1
            arrays[name][:, :1] = earlier[:, :1]
    load_arrays(learner, arrays)


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    args = parse_arguments()
    sources = list_sources(args.improvised, args.pool)
    if unknown := set(args.leave_out).difference(*(source.names for source in sources)):
        raise SystemExit(f"Nothing to leave out is called {', '.join(sorted(unknown))}.")
    takes = args.work / "takes"
    takes.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as workers:
        list(workers.map(partial(simulate, folder=takes), sources, chunksize=16))
    corpus = [
        [] if set(args.leave_out) & set(source.names) else read_takes(source, args.kind, takes)
        for source in sources
    ]
    print(f"{sum(map(bool, corpus))} motions, {sum(map(len, corpus))} takes", flush=True)

    with seeded(args.seed):
        learner = Learner(MotionEncoder(args.kind), len(sources) * MIRRORINGS)
    if args.start:
        take_up(learner, args.work / f"{args.start}.learner")
    losses = fit(
        learner,
        lambda rng: learner(draw_batch(corpus, args.kind, CLASSES_PER_BATCH, rng), rng),
        Training(seed=args.seed, checkpoint=args.work / f"{args.name}.checkpoint"),
        usual_steps=args.steps,
        learning_rate=args.learning_rate,
        weight_decay=0.03,
        mixed_precision=True,
    )
    save_file(to_arrays(learner), args.work / f"{args.name}.learner")
    weights = {name.partition(".")[2]: data for name, data in learner.encoder.weights().items()}
    save_file(weights, args.work / f"{args.name}.safetensors")
    print("Loss by tenths:", *(f"{np.mean(part):.2f}" for part in np.array_split(losses, 10)))


if __name__ == "__main__":
    main()
