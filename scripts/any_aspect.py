"""Five examples from other actors at 0 degrees, tested at every aspect. The radar is simulated.

    python scripts/any_aspect.py mocap/clips/index.csv

Raw samples of `room-60ghz` are read as points and a spectrogram, with no training.
"""

import argparse
import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import radarmotion as rm
from radarmotion.devices.device import choose_config
from radarmotion.model.method import Episode
from radarmotion.simulate.mocap import read_motion

ASPECTS_DEG = range(0, 181, 30)
SHOTS, DRAWS = 5, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("--clips", type=int, default=2, help="of each actor and class")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    config, rng, clips = (
        choose_config(Path("room-60ghz")),
        np.random.default_rng(0),
        defaultdict(list),
    )
    for entry in rm.Dataset.open(args.index):
        if (actor := entry.columns["person"]).startswith("hdm"):
            clips[actor, entry.label].append(entry.path)
    # The capture already has its performer's tempo and amplitude.
    people = {actor: replace(rm.Person.random(rng), tempo=1, amplitude=1) for actor, _ in clips}
    model, examples, rows = rm.Recognizer.blank([rm.simulate_take(["walk"], config)]), [], []
    for (actor, label), paths in clips.items():
        for motion in map(read_motion, paths[: args.clips]):
            for aspect in ASPECTS_DEG:
                options = {"person": people[actor], "aspect_deg": aspect, "seed": len(rows)}
                take = model.open(rm.simulate_take(motion, config, **options))
                examples.append(rm.Example(model.preprocessing.clip(take), label))
                rows.append((actor, label, aspect))
    actors, labels, aspects = map(np.array, zip(*rows, strict=True))
    episodes = []
    for actor in [*people] * DRAWS:
        shown = rng.permutation(np.flatnonzero((actors != actor) & (aspects == 0)))
        support = [i for label in np.unique(labels) for i in shown[labels[shown] == label][:SHOTS]]
        episodes.append(Episode(support, [*np.flatnonzero(actors == actor)]))
    right = defaultdict(list)
    for episode, scores in zip(episodes, model.predict_episodes(examples, episodes), strict=True):
        for index, best in zip(episode.query, scores.logits.argmax(1), strict=True):
            right[aspects[index]].append(scores.classes[best] == labels[index])
    print(f"{len(set(labels))} classes, {len(rows) // len(ASPECTS_DEG)} performances; simulated")
    print(*(f"{aspect}°: {np.mean(own):.1%}" for aspect, own in right.items()), sep="\n")


if __name__ == "__main__":
    main()
