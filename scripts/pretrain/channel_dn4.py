"""Pretrain channel-DN4 on the takes that train.py simulated, to compare it on equal terms."""

import argparse
from pathlib import Path

import numpy as np
from batches import draw_batch
from corpus import STEP_S, list_sources, read_takes

from radarmotion import Dataset, Recognizer
from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Kind
from radarmotion.data.loading import fit_preprocessing
from radarmotion.methods.fewshot.dn4 import ChannelDN4
from radarmotion.model.method import State, Training
from radarmotion.nn.weights import seeded

KIND = Kind.MICRO_DOPPLER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="train.py's folder")
    parser.add_argument(
        "data", type=Path, nargs="+", help="writes WORK/dn4-NAME.safetensors for each"
    )
    parser.add_argument("--pool", type=Path)
    parser.add_argument("--improvised", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=4300)
    args = parser.parse_args()
    sources = list_sources(args.improvised, args.pool)
    corpus = [read_takes(source, KIND, args.work / "takes") for source in sources]
    examples, rng = [], np.random.default_rng(0)
    with seeded(0):
        for number in range(250):
            batch = draw_batch(corpus, KIND, 36, rng)
            for levels, pair in zip(batch.levels, batch.groups.tolist(), strict=True):
                examples.append(Example(Clip({KIND: levels}, STEP_S), f"{number}-{pair}"))
    learner = ChannelDN4(ways=20, shots=1, queries=1)
    learner.train(examples, Training(steps=args.steps, checkpoint=args.work / "dn4.checkpoint"))
    method = ChannelDN4()
    method.restore(State(method.state().settings, learner.state().arrays))
    for data in args.data:
        recognizer = Recognizer(method, fit_preprocessing(Dataset.open(data), method.grid))
        recognizer.save(args.work / f"dn4-{data.name}.safetensors", force=True)


if __name__ == "__main__":
    main()
