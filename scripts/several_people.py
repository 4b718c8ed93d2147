"""How well several people are told apart. Nothing here was recorded with several labelled people.

python scripts/several_people.py [falls three crossing hour] [--trials N] [--minutes M]
python scripts/several_people.py alone superposed --data DATA
python scripts/several_people.py tracker --data DATA --picture tracks.png

DATA holds mhomeges and points-as-found. All other parts are simulated.
"""

import argparse
import logging
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import radarmotion as rm
from radarmotion.capture.config import read_config
from radarmotion.capture.points.replay import ReplayParser
from radarmotion.capture.take import write_take
from radarmotion.core.examples import Example
from radarmotion.core.maps import Kind
from radarmotion.core.points import Points
from radarmotion.core.timeline import by_track
from radarmotion.dsp.point_maps import over_floor
from radarmotion.events.metrics import Tally, compare
from radarmotion.simulate.daily import DailyLife
from radarmotion.simulate.takes import simulate_room
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from radarmotion.sources.readers import open_source

SMALL = replace(PAPER2_WAVEFORM, samples=64, slope_hz_per_s=100e12, frame_period_s=0.05)
CLASSES = ["walk", "run", "jump", "squat", "stand_up", "sit_down", "fall", "wave_right_hand"]
ON_THE_SPOT = [["walk"], ["run"], ["jump"], ["squat", "stand_up"], ["sit_down", "stand_up"]]
ON_THE_SPOT += [["wave_right_hand"]]
RESTLESS = ["wave_right_hand", "walk", "circle_both_hands", "run", "repeat_squats"]


def radar(name):
    return SMALL if name == "small" else read_config(name)


@cache
def enrolled(config):
    """Five takes a class of one person, alone in the room."""
    rng, labels = np.random.default_rng(0), CLASSES * 5
    person, distances_m = rm.Person.random(rng), np.repeat([2, 2.5, 3, 3.5, 2.5], len(CLASSES))
    takes = [
        rm.simulate_take(label, radar(config), person=person, distance_m=distance_m, seed=[0, n])
        for n, (label, distance_m) in enumerate(zip(labels, distances_m, strict=True))
    ]
    recognizer = rm.Recognizer.blank(takes)
    clips = [recognizer.preprocessing.clip(open_source(take)) for take in takes]
    recognizer.add_examples([Example(*pair) for pair in zip(clips, labels, strict=True)])
    return recognizer


def paths(take):
    """Where each track was, tick by tick."""
    source, found = open_source(take), {}
    for tracked in source.tracks([Kind.MICRO_DOPPLER]):
        for block in tracked.tracks:
            seen = [(s.time_s, *s.position_m) for s in block.sightings if s.is_person]
            found.setdefault(block.track, []).extend(seen)
    return {track: np.array(seen).reshape(-1, 3) for track, seen in found.items()}


def falls(args, rng):
    """The other person keeps 1.2 to 2 m from wherever the faller's pelvis goes, in range."""
    recognizer, tallies = enrolled("whole-body-60ghz"), Counter()
    for trial in range(2 * args.trials):
        distance_m, gap_m, aspect_deg = rng.uniform([2.9, 1.2, -20], [3.4, 2, 20])
        side = "farther" if trial % 2 else "nearer"
        other = rm.Participant(
            script=[(RESTLESS[trial // 2 % len(RESTLESS)], 7.0)],
            distance_m=distance_m + (1.1 + gap_m if trial % 2 else -gap_m),
            azimuth_deg=rng.uniform(-25, 25),
        )
        people = [
            rm.Participant(script="fall", distance_m=distance_m, aspect_deg=aspect_deg),
            other,
        ]
        options = {"duration_s": 6, "seed": rng.integers(2**31)}
        for name, only in (side, None), ("alone", 0):
            take = rm.simulate_people(people, radar("whole-body-60ghz"), only=only, **options)
            true, found = (
                [e for e in each if e.label == "fall"]
                for each in (take.events, recognizer.recognize(take))
            )
            hits = compare(true, found, take.duration_s).hits(0.1)
            tallies.update(
                {(name, "all"): 1, (name, "hit"): hits, (name, "false"): len(found) - hits}
            )
    for name in "alone", "nearer", "farther":
        hits, total, false = (tallies[name, what] for what in ("hit", "all", "false"))
        yield f"falls, {name}: {hits} of {total} found, and {false} false ones"


def three(args, rng):
    """Side by side at one range, or anywhere; in both, 1 to 1.5 m from the nearest neighbour."""
    recognizer, config = enrolled("room-60ghz"), radar("room-60ghz")
    for layout in "at one range", "scattered":
        together, apart, speeds = [Tally()] * 3, [Tally()] * 3, []
        for _ in range(max(args.trials // 3, 1)):
            gap_m, middle = rng.uniform(1, 1.5), rng.uniform(2.6, 3.2)
            turn = np.exp(2j * np.arcsin(gap_m / 2 / middle))
            places = [middle * turn, middle, middle / turn]
            if layout == "scattered":
                places[::2] = middle + gap_m * np.exp(1j * rng.uniform([0.5, -2.6], [1.5, -1.6]))
            people = [
                rm.Participant(
                    script=[name for n in rng.permutation(6)[:4] for name in ON_THE_SPOT[n]],
                    distance_m=abs(place),
                    azimuth_deg=np.angle(place, deg=True),
                )
                for place in places
            ]
            options = {"seed": rng.integers(2**31), "pause_s": (0.3, 1.5)}
            with TemporaryDirectory() as folder:
                take = rm.simulate_people(people, config, **options)
                write_take(path := Path(folder) / "take.bin", take)
                start_s, timeline = time.process_time(), recognizer.recognize(path)
                speeds.append(take.duration_s / (time.process_time() - start_s))
            # A track counts for one person throughout, so that a swap costs events.
            owned = [[], [], []]
            for events in by_track(timeline).values():
                x_m, y_m = np.median([event.position_m for event in events], axis=0)
                owned[np.argmin(np.abs(np.array(places) - complex(y_m, -x_m)))] += events
            for n in range(3):
                own = rm.simulate_people(people, config, only=n, **options)
                apart[n] += compare(own.events, recognizer.recognize(own), own.duration_s)
                together[n] += compare(own.events, sorted(owned[n]), own.duration_s)
        scores = (f"{a.f1():.2f} ({b.f1():.2f})" for a, b in zip(together, apart, strict=True))
        yield f"three {layout}: F1 (alone) {', '.join(scores)}; {np.median(speeds):.0f}x real time"


def crossing(args, rng):
    """A pair is kept if there are two tracks, and each goes the whole way of one walker."""
    ways = {
        "across the beam": lambda: [(2.4, 0, 90), (2.4 + rng.uniform(0.5, 1), 0, -90)],
        "along the beam": lambda: [(1.4, 8, -8), (1.4, -8, 188)],
        "at a right angle": lambda: [(1.8, 0, 45), (1.8, 0, -45)],
    }
    for way, draw in ways.items():
        kept = 0
        for _ in range(args.trials):
            people = [
                rm.Participant(
                    script=[("walk_across", 3.6)], distance_m=d, azimuth_deg=z, aspect_deg=a
                )
                for d, z, a in draw()
            ]
            found = paths(rm.simulate_people(people, radar("room-60ghz"), seed=rng.integers(2**31)))
            moves = [complex(*(p[-1] - p[0])[1:]) for p in found.values() if len(p)]
            headings = [-1j * np.exp(1j * np.radians(p.aspect_deg + p.azimuth_deg)) for p in people]
            errors = np.abs(np.angle(np.divide.outer(moves, headings), deg=True))
            kept += len(moves) == 2 and (errors.min(axis=0) < 25).all()
        yield f"crossing {way}: {kept} of {args.trials} pairs keep their tracks"


def hour(args, rng):
    """One person's daily life beside a fan, and the fan alone."""
    room = rm.Room(fan=rm.Fan(distance_m=3))
    for config, minutes in ("small", args.minutes), ("room-60ghz", args.minutes / 6):
        script, seed = [(DailyLife(radius_m=1.5), 60 * minutes)], rng.integers(2**31)
        take = rm.simulate_take(script, radar(config), distance_m=1, room=room, seed=seed)
        yield f"one person and a fan, {config}, {minutes:g} minutes: {len(paths(take))} track(s)"
    empty = simulate_room(room, SMALL, duration_s=60 * args.minutes, seed=args.seed)
    timeline = enrolled("small").recognize(empty)
    yield f"the fan alone, {args.minutes:g} minutes: {len(timeline)} events"


def alone(args, rng):
    """Real takes of one person each, with their ghosts."""
    for index in "index.csv", "everyday.csv":
        takes = [entry.path for entry in rm.Dataset.open(args.data / "mhomeges" / index)]
        more = [f"{path.parent.name}/{path.name}" for path in takes if len(paths(path)) > 1]
        yield f"{index}: {len(more)} of {len(takes)} takes have a second track: {' '.join(more)}"


def superposed(args, rng):
    """Real takes of two people, moved 0.75 m to each side. Their first five are enrolled."""
    dataset = rm.Dataset.open(args.data / "mhomeges", [f"person={args.people}"])
    nearest = {}
    for entry in sorted(dataset, key=lambda e: float(e.columns["distance_m"]), reverse=True):
        nearest[entry.columns["person"], entry.path.stem.split("-")[0]] = entry
    recognizer, examples, later = rm.Recognizer.blank([e.path for e in nearest.values()]), [], {}
    for (_, gesture), entry in nearest.items():
        events = [event for event in entry.events if event.label == gesture]
        clip = recognizer.preprocessing.clip(entry.open())
        examples += [
            Example(clip.crop(e.start_s - 0.3, e.end_s + 0.3), gesture) for e in events[:5]
        ]
        later[entry.path] = events[5:]
    recognizer.add_examples(examples)
    counts, takes = Counter(), list(later)
    for _ in range(args.trials):
        pair = [takes[n] for n in rng.choice(len(takes), 2, replace=False)]
        with TemporaryDirectory() as folder:
            both = recognizer.recognize(_superpose(pair, Path(folder) / "both.csv"))
        counts["tracks"] += len(both.paths)
        for path, side in zip(pair, (-1, 1), strict=True):
            own = [event for event in both if event.position_m and side * event.position_m[0] > 0]
            counts["all"] += len(later[path])
            for name, found in ("alone", recognizer.recognize(path)), ("together", own):
                counts[name] += compare(later[path], found, both.duration_s).hits(0.25)
    yield (
        f"superposed: of {counts['all']} gestures, {counts['together']} are found on their side, "
        f"and {counts['alone']} alone; {counts['tracks'] / args.trials:.1f} tracks a pair"
    )


def _superpose(pair, path):
    tables = [np.loadtxt(each, delimiter=",", skiprows=1) for each in pair]
    tables = [table[table[:, 2:5].any(axis=1)] for table in tables]
    for table, shift_m in zip(tables, (-0.75, 0.75), strict=True):
        table[:, 2] += shift_m
    rows = np.concatenate([np.zeros((1, 7)), *tables])
    header = "Frame #,# Obj,X,Y,Z,Doppler,Intensity"
    np.savetxt(path, rows[rows[:, 0].argsort(kind="stable")], "%g", ",", header=header, comments="")
    path.with_name("axes.json").write_text((pair[0].parents[1] / "axes.json").read_text())
    return path


def tracker(args, rng):
    """Our tracks beside those that TI's people tracker made of the same points."""
    files = sorted((args.data / "points-as-found/xwr68xx-tracker").glob("*.json"))
    figure = Figure((11, 4 * len(files)), layout="constrained")
    for path, panels in zip(files, figure.subplots(len(files), 3, squeeze=False), strict=True):
        source, parser, theirs = open_source(path), ReplayParser(), {}
        step_s = source.axes(Kind.POINTS).time_step_s
        for frame, packet in enumerate(parser.push(path.read_bytes()) + parser.flush()):
            for number, x_m, y_m in packet.tracks[:, :3].tolist():
                theirs.setdefault(int(number), []).append((frame * step_s, x_m, y_m))
        points, ours = Points.join(list(source.points())), paths(path)
        cloud = np.c_[
            points.frame_of_point * step_s, over_floor(points.values, source.scene)[:, :2]
        ]
        for panel, axes in zip(panels, ([1, 2], [0, 1], [0, 2]), strict=True):
            panel.scatter(*cloud[:, axes].T, s=2, c="0.75", rasterized=True)
            for name, tracks, style in ("TI", theirs, ":"), ("ours", ours, "-"):
                for number, seen in tracks.items():
                    panel.plot(*np.array(seen)[:, axes].T, style, lw=2, label=f"{name} {number}")
            names = np.array(["Time (s)", "Right (m)", "Ahead (m)"])[axes]
            panel.set(xlabel=names[0], ylabel=names[1], title=path.name)
        panels[0].legend(fontsize=8)
        yield f"{path.name}: TI has {len(theirs)} tracks, and we have {len(ours)}"
    figure.savefig(args.picture, dpi=130)


PARTS = {part.__name__: part for part in (falls, three, crossing, hour, alone, superposed, tracker)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all that can run")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--people", default="p807,p810,p812", help="of mhomeges")
    parser.add_argument("--picture", type=Path, default=Path("tracks.png"))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.disable()
    for name in args.parts or list(PARTS)[: None if args.data else -3]:
        for line in PARTS[name](args, np.random.default_rng([args.seed, 1])):
            print(line, flush=True)


if __name__ == "__main__":
    main()
