"""The no-motion control: how far the first frames of a take give its class away."""

from collections.abc import Sequence

import numpy as np

from radarmotion.core.examples import Clip, Example
from radarmotion.core.maps import Floats, Kind
from radarmotion.methods.default.ridge import fit_ridge, predict
from radarmotion.model.method import Method
from radarmotion.preprocess.preprocessing import Preprocessing

FRAMES = 4


class NoMotionControl(Method):
    """Ridge regression on the mean of the first four frames, before any motion has begun.

    Well above chance, it shows that the room or the sitting tells the classes apart.
    """

    name = "no-motion control"
    input_choices = (Kind.RANGE_DOPPLER, Kind.MICRO_DOPPLER, Kind.RANGE_TIME)
    needs_training = False
    learns_sequences = True  # So that takes arrive whole, with their start.

    @property
    def grid(self) -> Preprocessing:
        return Preprocessing(inputs=self.inputs, velocity_bins=32, time_step_s=0.03)

    def enroll(self, examples: Sequence[Example]) -> None:
        singles = [example for example in examples if len(set(example.labels)) == 1]
        classes, indices = np.unique([e.labels[0] for e in singles], return_inverse=True)
        self.classes = classes.tolist()
        starts = _starts([example.clip for example in singles])
        targets = np.eye(len(classes), dtype=np.float32)[indices]
        gram = starts.astype(float) @ starts.T
        self._ridge = fit_ridge(starts, targets, np.ones(len(starts)), 0.1 / len(starts), gram)

    def score(self, clips: Sequence[Clip]) -> Floats:
        return predict(self._ridge, _starts(clips))


def _starts(clips: Sequence[Clip]) -> Floats:
    return np.array([next(iter(c.levels.values()))[:FRAMES].mean(axis=0).ravel() for c in clips])
