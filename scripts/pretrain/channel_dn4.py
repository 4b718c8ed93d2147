"""Pretrain channel-DN4 on episodes like those of train.py, to compare it on equal terms."""

import argparse
from pathlib import Path

import numpy as np
from episodes import VIEWS
from train import Studio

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
    parser.add_argument("bank", type=Path, help="the folder that bank.py wrote")
    parser.add_argument("work", type=Path, help="a folder for the models")
    parser.add_argument(
        "data", type=Path, nargs="+", help="writes WORK/dn4-NAME.safetensors for each"
    )
    parser.add_argument("--batches", type=int, default=250, help="of 36 classes each")
    parser.add_argument("--steps", type=int, default=4300)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    studio = Studio(args.bank, KIND, episodes=1, classes=36)
    examples, rng = [], np.random.default_rng(0)
    with seeded(0):
        for number in range(args.batches):
            levels, _, [(drawn, _)] = studio.batch(rng)
            # The last view of a class is from another aspect.
            for index in np.flatnonzero(np.arange(len(drawn)) % VIEWS < VIEWS - 1):
                start, stop = drawn.spans[index, 0].clip(0).int().tolist()
                own = levels[index, start:stop].float().cpu().numpy()
                clip = Clip({KIND: own}, float(drawn.step_s[index]))
                examples.append(Example(clip, f"{number}-{int(drawn.identity[index])}"))
    learner = ChannelDN4(ways=20, shots=1, queries=1)
    learner.train(examples, Training(steps=args.steps, checkpoint=args.work / "dn4.checkpoint"))
    method = ChannelDN4()
    method.restore(State(method.state().settings, learner.state().arrays))
    for data in args.data:
        recognizer = Recognizer(method, fit_preprocessing(Dataset.open(data), method.grid))
        recognizer.save(args.work / f"dn4-{data.name}.safetensors", force=True)


if __name__ == "__main__":
    main()
