"""Build the motion bank: streams of skeletons with their events, to render radar from.

It writes, in OUT:
  joints.npy  (frame, Joint, 3) float16 metres at 40 Hz; z is up, x and y are from the pelvis
  root.npy    (frame, 2) float32, the pelvis over the floor
  events.npy  (event, 7) int32: first frame, stop frame, the same of its stream, class, family
              (-1 for none) and source; sorted by first frame
  names.json  the names of the classes, families and sources, in order
"""

import argparse
import json
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from captured import RATE_HZ, cut, family, read_trials
from improvise import improvise
from numpy.random import Generator, default_rng

from radarmotion.core.timeline import Event
from radarmotion.simulate.acting import Actor, Motion, Movement
from radarmotion.simulate.activities import Activity
from radarmotion.simulate.curves import interpolate, smooth_noise
from radarmotion.simulate.daily import carry_on
from radarmotion.simulate.flow import Flow, add_fidgets
from radarmotion.simulate.mocap import CapturedMotion
from radarmotion.simulate.people import Person
from radarmotion.simulate.scripts import add_micro_motion
from radarmotion.simulate.skeleton import Array, Joint, Z

SOURCES = MADE_UP, DAILY, CMU, CMU_RESERVED = "made-up", "daily", "cmu", "cmu-reserved"
PERFORMANCES = 6
"""Of each made-up class, and at least of each captured one."""
CLASSES_A_JOB, JOBS_AN_HOUR = 40, 1.5
DAILY_SHARE, CMU_SHARE = 0.27, 0.22
RADIUS_M = 2.5


class Stream(NamedTuple):
    joints: Array
    root: Array
    events: list[tuple[int, int, str]]
    """Each label is the class, the family and the source, with slashes between."""


def sampled(movement: Movement, rng: Generator, waver_s: float = 0) -> Stream:
    # The spline would brake at the very ends.
    times_s = np.arange(1, int(movement.duration_s * RATE_HZ)) / RATE_HZ
    if waver_s:
        edges = np.tanh(np.minimum(times_s - times_s[0], times_s[-1] - times_s))
        times_s += waver_s * edges * smooth_noise(rng, times_s, 0.9)[:, 0]
    joints = interpolate(movement.joints, times_s)
    root = joints[:, Joint.PELVIS, :Z].copy()
    joints[..., :Z] -= root[:, None]
    joints[..., Z] = np.maximum(joints[..., Z], 0)
    events = [
        (round(e.start_s * RATE_HZ), min(round(e.end_s * RATE_HZ), len(root)), e.label)
        for e in movement.events or ()
    ]
    return Stream(joints.astype(np.float16), root, events)


def finished(flow: Flow) -> Stream:
    rng = flow.actor.rng
    movement = flow.finish(rng.uniform(0.5, 3))
    add_fidgets(movement.joints, rng)
    add_micro_motion(movement.joints, flow.actor.person, rng)
    return sampled(movement, rng)


def pooled_style(hours: float, rng: Generator, activity: Activity, posture: str) -> Motion:
    """One of so few styles that each is performed several times in the bank."""
    visits = {"standing": 1, "seated": 0.6}.get(posture, 0.3)
    count = max(2, round(0.3 * hours * visits * activity.odds[posture]))
    name = f"{activity.name} {posture} {rng.integers(count)}/{activity.name}/{DAILY}"
    return activity.draw(default_rng(crc32(name.encode())), name, posture)


def daily_streams(hours: float, rng: Generator) -> list[Stream]:
    streams: list[Stream] = []
    while sum(len(s.root) for s in streams) < DAILY_SHARE / JOBS_AN_HOUR * 3600 * RATE_HZ:
        flow = Flow(Actor(Person.random(rng), rng))
        while flow.duration_s < 60:
            carry_on(flow, RADIUS_M, partial(pooled_style, hours))
        streams.append(finished(flow))
    return streams


def made_up_streams(hours: float, rng: Generator) -> list[Stream]:
    """Some new classes. Everyday activities come between them, and lead from posture to posture."""
    left = {
        motion.name: [motion] * PERFORMANCES for motion in map(improvise, [rng] * CLASSES_A_JOB)
    }
    streams = []
    while waiting := [motion for motions in left.values() for motion in motions]:
        flow = Flow(Actor(Person.random(rng), rng))
        flow.actor.posture = waiting[rng.integers(len(waiting))].starts[0]
        names, detours = [str(n) for n in rng.permutation(list(left)) if left[n]], 0
        while names and flow.duration_s < 60 and detours < 2:
            name = next((n for n in names if flow.actor.posture in left[n][0].starts), None)
            if name is None or (flow.events and rng.random() < 0.06):
                carry_on(flow, RADIUS_M, partial(pooled_style, hours))
                detours += name is None
                continue
            names.remove(name)
            label = f"{name}/{MADE_UP} {name.rpartition('_')[0]}/{MADE_UP}"
            flow.add(left[name].pop().perform(flow.actor, None), label, flow.draw_pause_s())
        streams.append(finished(flow))
    return streams


@cache
def captured_motions(path: Path) -> list[CapturedMotion]:
    motions = []
    for index, trial in enumerate(read_trials(path)):
        source, events = CMU_RESERVED if trial.is_reserved else CMU, []
        for first, stop in cut(trial.joints):
            named = family(trial.description, trial.joints[first:stop]) or ""
            label = f"{trial.name} {index}.{first}/{named}/{source}"
            events.append(Event(first / RATE_HZ, stop / RATE_HZ, label))
        if events:
            motions.append(CapturedMotion(trial.name, trial.joints, RATE_HZ, tuple(events)))
    return motions


def captured_streams(path: Path, indices: np.ndarray, repeats: int, rng: Generator) -> list[Stream]:
    streams = []
    for index in np.repeat(indices, repeats):
        movement = captured_motions(path)[index].perform(Actor(Person.random(rng), rng), None)
        add_fidgets(movement.joints, rng)
        streams.append(sampled(movement, rng, waver_s=0.06))
    return streams


def plan(hours: float, cmu: Path | None) -> list[partial[list[Stream]]]:
    count = max(1, round(JOBS_AN_HOUR * hours))
    jobs = [partial(make, hours) for make in (made_up_streams, daily_streams) for _ in range(count)]
    if cmu:
        seconds = np.array([motion.duration_s for motion in captured_motions(cmu)])
        repeats = max(PERFORMANCES, round(CMU_SHARE * hours * 3600 / seconds.sum()))
        order = default_rng(0).permutation(len(seconds))
        order = order[repeats * seconds[order].cumsum() < 1.2 * CMU_SHARE * hours * 3600]
        jobs += [partial(captured_streams, cmu, order[i::count], repeats) for i in range(count)]
    return jobs


def run(job: partial[list[Stream]], seed: tuple[int, int]) -> list[Stream]:
    return job(default_rng(seed))


def write(folder: Path, streams: list[Stream]) -> None:
    classes: dict[str, int] = {}
    rows, families, start = [], {"": -1}, 0
    for stream in streams:
        for first, stop, label in stream.events:
            name, named, source = label.split("/")
            spans = start + first, start + stop, start, start + len(stream.root)
            kinds = classes.setdefault(name, len(classes))
            rows.append(
                (
                    *spans,
                    kinds,
                    families.setdefault(named, len(families) - 1),
                    SOURCES.index(source),
                )
            )
        start += len(stream.root)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "joints.npy", np.concatenate([stream.joints for stream in streams]))
    np.save(folder / "root.npy", np.concatenate([stream.root for stream in streams]))
    np.save(folder / "events.npy", np.array(rows, np.int32))
    names = {"classes": list(classes), "families": list(families)[1:], "sources": SOURCES}
    (folder / "names.json").write_text(json.dumps(names, indent=0))
    print(f"{start / RATE_HZ / 3600:.1f} hours, {len(rows)} events, {len(classes)} classes")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--cmu", type=Path, help="What pack_cmu.py wrote.")
    parser.add_argument("--hours", type=float, default=40)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    jobs = [(job, (args.seed, i)) for i, job in enumerate(plan(args.hours, args.cmu))]
    with get_context("fork").Pool(args.workers) as pool:
        write(args.out, [stream for made in pool.starmap(run, jobs, 1) for stream in made])


if __name__ == "__main__":
    main()
