"""A tiny study whose classes differ in velocity, and methods that need no PyTorch."""

import json
from typing import ClassVar

import numpy as np
from scipy.special import log_softmax

from radarmotion.data.dataset import write_index
from radarmotion.model.method import Method, Scores, State
from radarmotion.preprocess.preprocessing import Preprocessing

CLASSES = ("jump", "run", "squat", "walk")
STEP_S = 0.1
BINS = 32
PROFILE = "tests.evaluate.toy:Profile"


def spectrogram(events, duration_s, rng, classes=CLASSES):
    power_db = rng.normal(0, 0.5, (round(duration_s / STEP_S), BINS)).astype(np.float32)
    for start_s, end_s, label in events:
        first = (2, 8, 21, 27)[classes.index(label)]
        power_db[round(start_s / STEP_S) : round(end_s / STEP_S), first : first + 3] += 40
    return power_db


def write_study(folder, people="AB", takes=3, classes=CLASSES, timed=False, scripts=(), extra=None):
    """Single motions, and for each person the sequences in `scripts`. Returns the index's rows."""
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    axes = {"dims": ["time", "velocity"], "time_step_s": STEP_S, "scale": "db"}
    (folder / "axes.json").write_text(json.dumps(axes))
    rows = []
    for person in people:
        for script in [*([label] for label in classes for _ in range(takes)), *scripts]:
            name = f"take{len(rows)}"
            events = [(1 + 3 * n, 3 + 3 * n, label) for n, label in enumerate(script)]
            np.save(folder / f"{name}.npy", spectrogram(events, 3 * len(script) + 1, rng, classes))
            row = {"path": f"{name}.npy", "person": person, **(extra(len(rows)) if extra else {})}
            if timed or len(script) > 1:
                lines = ["start_s,end_s,label", *(",".join(map(str, event)) for event in events)]
                (folder / f"{name}.csv").write_text("\n".join(lines))
                row["events"] = f"{name}.csv"
            else:
                row["label"] = script[0]
            rows.append(row)
    write_index(folder / "index.csv", rows)
    return rows


def profile(clip):
    return next(iter(clip.levels.values())).max(axis=0)


class Profile(Method):
    """The nearest class mean of each velocity's peak. It notes what it is trained on."""

    trainings: ClassVar[list] = []
    gain = None

    @property
    def grid(self):
        return Preprocessing(inputs=self.inputs, velocity_bins=BINS)

    @property
    def parameter_count(self):
        return 7

    def train(self, examples, training):
        self.trainings.append([example.columns for example in examples])
        self.gain, self.losses = np.ones(1), {"toy": [2.0, 1.0]}

    def enroll(self, examples):
        self.classes = sorted({example.label for example in examples})
        own = ([profile(e.clip) for e in examples if e.label == label] for label in self.classes)
        self.means = np.array([np.mean(profiles, axis=0) for profiles in own])

    def score(self, clips):
        profiles = np.array([profile(clip) for clip in clips])
        return -np.square(profiles[:, None] - self.means).sum(axis=2)

    def predict(self, clips):
        logits = self.score(clips)
        return Scores(logits, np.exp(logits.max(axis=1)))

    def watch(self, step_s):
        return _Evidence(np.vstack([self.means, np.zeros(BINS)]), step_s)

    def state(self):
        return State(arrays={k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)})

    def restore(self, state):
        vars(self).update(state.arrays)


class _Evidence:
    def __init__(self, means, step_s):
        self.means, self.step_s = means, step_s

    def push(self, block):
        levels = next(iter(block.levels.values()))
        distances = np.square(levels[:, None] - self.means).sum(axis=2)
        logits = np.pad(-10 * distances, [(0, 0), (0, 1)], constant_values=-50)
        return log_softmax(logits, axis=1).astype(np.float32)

    def flush(self):
        return np.empty((0, len(self.means) + 1), np.float32)


class Confused(Profile):
    """Takes every squat for a walk."""

    def score(self, clips):
        logits = super().score(clips)
        if {"squat", "walk"} <= set(self.classes):
            squat, walk = self.classes.index("squat"), self.classes.index("walk")
            logits[:, walk] = np.maximum(logits[:, walk], logits[:, squat] + 1e-3)
        return logits


class Fixed(Method):
    """Cannot enrol, and cannot save what it has learnt."""

    grid = Profile.grid
    score = Profile.score

    def train(self, examples, training):
        Profile.enroll(self, examples)
