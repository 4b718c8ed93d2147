"""Fit the weights of the default method's score and the gains of its search, on the tuning people.

    python scripts/fit_score.py DATA [--minutes M]

Run it whenever an encoder changes, and paste what it prints into `head.py` and `proposals.py`.
Its figures are those of the cases that it fitted, so report those of `real_streams.py` instead.
"""

import argparse
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from real_streams import error_of, marked
from replay import Answers, Constants, Replay
from scipy.optimize import differential_evolution
from tuning_cases import SOURCES

from radarmotion.events.metrics import Tally, compare
from radarmotion.methods.default.proposals import Gains


class Aim(NamedTuple):
    """The weights of a set of cases: of its figure, its calibration error and its log loss."""

    figure: float
    calibration: float
    log_loss: float
    measure: str = "F1"
    overlap: float = 0.5


AIMS = {
    "parrad": Aim(4, 0.5, 2),
    "kaiku": Aim(2, 0.5, 1.5),
    "falls": Aim(0.7, 0.15, 1, "takes"),
    "one class": Aim(0, 0, 0.3, "takes"),
    "spliced": Aim(0.5, 0, 0.5, overlap=0),
    "same distance": Aim(0.5, 0.5, 0.5, "recall", 0.25),
    "other distance": Aim(2, 0.5, 0.7, "recall", 0.25),
    "everyday": Aim(0.01, 0, 1, "rate"),
    "inras": Aim(0.15, 0, 0.1),
    "simulated script": Aim(0.7, 0, 0.7),
    "simulated maps": Aim(0.5, 0, 0.7),
    "simulated points": Aim(0.4, 0, 0.5),
    "har60 adapt": Aim(0, 0.5, 0.35, "clips"),
    "har60 cross": Aim(0, 0.5, 0.35, "clips"),
    "ci4r-77ghz adapt": Aim(0, 0.5, 0.35, "clips"),
    "ci4r-77ghz cross": Aim(0, 0.5, 0.35, "clips"),
    "other clips": Aim(0, 0, 1.5, "clips"),
}
FREE_EVENTS_AN_HOUR, FREE_FALSE_TAKES, FALSE_TAKE_COST = 4, 0.012, 4.3
LOG_LOSS_COST, DRIFT_COST = 2, 0.003
FIXED_CUES = [7, 8]
"""The user's background and corrections, of which the cases have too little."""
LOGIT_STEP, MIN_CUE_SPREAD, TEMPERATURE_STEP = 0.25, 0.15, 0.7
GAIN_STEPS = Gains(
    step=0.3, whole=0.15, unknown=0.2, idle=0, lull_cost=0.2, event_cost=0.04, odd_cost=0.04
)
POPULATION, FIRST_SPREAD, MAX_STEPS = 24, 0.5, 6


class Objective:
    """What the search minimises, over offsets from `start` that count in steps of a useful size."""

    def __init__(self, cases: Mapping[str, Sequence[Replay | Answers]], start: Constants) -> None:
        self.cases, self.start = cases, start
        # The log loss stays with the stretches that `start` chose, so that it is smooth.
        self.answers = {
            name: [c if isinstance(c, Answers) else c.answers(start) for c in own if has_cues(c)]
            for name, own in cases.items()
        }
        self.cues = np.vstack([each.cues for own in self.answers.values() for each in own])
        self.steps = LOGIT_STEP / self.cues.std(0).clip(MIN_CUE_SPREAD) * (self.cues.std(0) > 1e-4)
        self.steps[FIXED_CUES] = 0
        self.size = len(self.steps) + 2 + len(GAIN_STEPS)

    def constants(self, offsets: NDArray) -> Constants:
        """Rounded as they are printed. The bias makes up for what the weights add on average."""
        weights, (bias, temperature), gains = np.split(offsets, len(self.steps) + np.array([0, 2]))
        start, weights = self.start, weights * self.steps
        return Constants(
            (start.weights + weights).round(2).astype(np.float32),
            round(float(start.bias + LOGIT_STEP * bias - weights @ self.cues.mean(0)), 2),
            round(float(start.inverse_temperature + TEMPERATURE_STEP * temperature), 1),
            Gains(*(start.gains + gains * GAIN_STEPS).clip(0).round(2).tolist()),
        )

    def __call__(self, offsets: NDArray) -> float:
        return self.assess(self.constants(offsets))[0] + DRIFT_COST * offsets @ offsets

    def assess(self, constants: Constants) -> tuple[float, list[str]]:
        """The loss, and a line of figures for each set of cases."""
        loss, lines, total = 0.0, [], sum(AIMS[name].log_loss for name in self.cases)
        for name, cases in self.cases.items():
            aim, answers = AIMS[name], np.hstack([a.scored(constants) for a in self.answers[name]])
            if aim.measure == "clips":
                merit, text, scored = 0.0, f"{answers[1].mean():.1%} right", answers[:2].T
            else:
                merit, text, scored = replayed(cases, aim, constants)
            error = error_of(scored) if len(scored) else 0
            surprise = log_loss(*answers[:2]) + log_loss(*answers[2:])
            loss += aim.calibration * error - aim.figure * merit
            loss += LOG_LOSS_COST * aim.log_loss / total * surprise
            lines.append(f"{name}: {text}; calibration error {error:.3f}, log loss {surprise:.3f}")
        return loss, lines


def has_cues(case: Replay | Answers) -> bool:
    return isinstance(case, Answers) or case.found is not None


def replayed(cases: Sequence[Replay], aim: Aim, constants: Constants) -> tuple[float, str, list]:
    """The figure that is to be high, the same in words, and each event's score and rightness."""
    tallies, scored = [], []
    for case in cases:
        events = case.events(constants)
        tallies.append(compare(case.truth, events, case.duration_s))
        scored += marked(case.truth, events)
    total = sum(tallies, Tally())
    if aim.measure == "takes":
        false, found = (
            np.mean([t.found_events > 0 for t in tallies if bool(t.true_events) is is_true])
            for is_true in (False, True)
        )
        merit = found - FALSE_TAKE_COST * max(false - FREE_FALSE_TAKES, 0)
        return merit, f"an event in {found:.1%} of its takes and {false:.1%} of the others", scored
    rate = total.false_events_per_hour
    if aim.measure == "rate":
        return -max(rate - FREE_EVENTS_AN_HOUR, 0), f"{rate:.0f} events an hour", scored
    recall = total.hits(aim.overlap) / total.true_events
    merit = total.f1(aim.overlap) if aim.measure == "F1" else recall
    return merit, f"{aim.measure} {merit:.3f}, {rate:.0f} false events an hour", scored


def log_loss(scores: NDArray, truth: NDArray) -> float:
    return -np.log(np.where(truth, scores, 1 - scores).clip(1e-4)).sum() / max(len(scores), 1)


def search(objective: Objective, minutes: float, generations: int = 10**6) -> Constants:
    """The start is in the first generation, so the result is never worse than it."""
    end_s, rng = time.monotonic() + 60 * minutes, np.random.default_rng(0)
    found = differential_evolution(
        objective,
        [(-MAX_STEPS, MAX_STEPS)] * objective.size,
        x0=np.zeros(objective.size),
        init=rng.normal(0, FIRST_SPREAD, (POPULATION, objective.size)),
        strategy="currenttobest1bin",
        mutation=(0.3, 0.9),
        maxiter=generations,
        callback=lambda intermediate_result: time.monotonic() > end_s,
        tol=0,
        polish=False,
        seed=rng,
    )
    return objective.constants(found.x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=30, help="of search, after the recording")
    parser.add_argument("--only", nargs="+", choices=[*SOURCES], default=[*SOURCES])
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    cases = defaultdict(list)
    for source in args.only:
        print(f"Recording {source}", flush=True)
        for name, case in SOURCES[source](args.data, np.random.default_rng(0)):
            cases[name].append(case)
    objective = Objective(cases, Constants())
    loss, lines = objective.assess(objective.start)
    print(f"\nBefore: loss {loss:.3f}", *lines, sep="\n  ", flush=True)
    loss, lines = objective.assess(best := search(objective, args.minutes))
    print(f"\nAfter: loss {loss:.3f}", *lines, sep="\n  ")
    print(f"\nINVERSE_TEMPERATURE = {best.inverse_temperature}")
    print(f"KNOWN_WEIGHTS = {best.weights.astype(float).round(2).tolist()}")
    print(f"KNOWN_BIAS = {best.bias}\nGAINS = {best.gains}")


if __name__ == "__main__":
    main()
