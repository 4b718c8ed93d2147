"""What each part of the default method adds, on the people set aside for tuning.

python scripts/ablation.py FOLDER_WITH_ci4r-77ghz_AND_har60
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from radarmotion import Dataset
from radarmotion.data.loading import fit_preprocessing, load_examples
from radarmotion.methods.default import head, support_set
from radarmotion.methods.default.encoders import Encoder
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.method import DefaultMethod
from radarmotion.methods.default.network import MotionEncoder
from radarmotion.model.method import Episode, Training
from radarmotion.nn.weights import seeded

TUNING_PEOPLE = {"ci4r-77ghz": ["p10", "p14"], "har60": ["A", "B", "C", "D"]}
EMBEDDINGS, PLAIN = ("facing", "turned", "family"), ("stage1", "stage2", "stage3", "halves")


def accuracies(method, examples, person, episodes):
    """Adapt and cross, at 1 and 5 shots."""
    rng = np.random.default_rng(0)
    labels = np.array([example.label for example in examples])
    own = np.array([example.columns["person"] == person for example in examples])
    drawn = []
    for side in own, ~own:
        for shots in [1] * episodes + [5] * episodes:
            choices = [np.flatnonzero(side & (labels == c)) for c in np.unique(labels[own])]
            support = np.concatenate([rng.permutation(takes)[:shots] for takes in choices])
            drawn.append(Episode(support, np.setdiff1d(np.flatnonzero(own), support)))
    right = [
        np.mean(np.array(method.classes)[scores.logits.argmax(1)] == labels[episode.query])
        for episode, scores in zip(drawn, method.run_episodes(examples, drawn), strict=True)
    ]
    return 100 * np.reshape(right, (4, -1)).mean(1)


def enrolled_only(source):
    return DefaultMethod()


def with_random_weights(source):
    method = DefaultMethod()
    (kind,) = method.inputs
    with seeded(0), torch.no_grad():
        network = MotionEncoder(kind)
        for batch in torch.randint(len(source), (30, 16)).tolist():  # For batch norm's statistics.
            levels = torch.from_numpy(np.stack([source[i].clip.levels[kind] for i in batch]))
            spans = torch.tensor([0, levels.shape[1]]).expand(len(levels), 1, 2)
            network.embed(*network(levels), spans)
    encoder = Encoder(kind, Encoder.pretrained(kind).weights | network.weights())
    method.support = support_set.SupportCache(FeatureExtractor((encoder,)))
    return method


def with_base_classifier(source):
    method = DefaultMethod()
    method.train(source, Training(steps=0))
    return method


def without(*groups):
    return patch.dict(head.GROUP_WEIGHTS, dict.fromkeys(groups, 0))


ROWS = {
    "enrolment only": (enrolled_only, nullcontext()),
    "  random weights": (with_random_weights, nullcontext()),
    "  no augmented copies": (enrolled_only, patch.object(support_set, "STRENGTH", 0)),
    "  no embeddings": (enrolled_only, without(*EMBEDDINGS)),
    "  no plain features": (enrolled_only, without(*PLAIN, "levels")),
    "trained, encoder frozen": (with_base_classifier, nullcontext()),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=20)
    args = parser.parse_args()
    data = {}
    for name in TUNING_PEOPLE:
        dataset = Dataset.open(args.folder / name)
        data[name] = load_examples(dataset, fit_preprocessing(dataset, enrolled_only([]).grid))
    print(f"{'':26} {' and '.join(data)}: adapt 1, 5, cross 1, 5; mean")
    for row, (build, changes) in ROWS.items():
        cells = []
        with changes:
            for name, examples in data.items():
                scores = []
                for person in TUNING_PEOPLE[name]:
                    method = build([e for e in examples if e.columns["person"] != person])
                    scores.append(accuracies(method, examples, person, args.episodes))
                cells += [*np.mean(scores, axis=0)]
        print(f"{row:26}", *(f"{cell:5.1f}" for cell in [*cells, np.mean(cells)]), flush=True)


if __name__ == "__main__":
    main()
