"""False events in an empty room, and falls against false alarms. All of it is simulated.

python scripts/rooms.py [--base MODEL]
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from radarmotion import Recognizer
from radarmotion.core.examples import Example
from radarmotion.dsp.scene import EmptyRoom, Scene
from radarmotion.events.metrics import Tally, compare
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Bystander, Fan, Room
from radarmotion.simulate.takes import simulate_room, simulate_take
from radarmotion.simulate.waveforms import PAPER2_WAVEFORM
from radarmotion.sources.readers import open_source

WAVEFORM = replace(PAPER2_WAVEFORM, samples=64, slope_hz_per_s=100e12)
CLASSES = ["walk", "run", "jump", "squat", "stand_up", "sit_down", "fall"]
DAILY = [["walk"], ["jump"], ["squat", "stand_up"], ["sit_down", "stand_up"], ["wave_right_hand"]]
ROOMS = {
    "plain": Room(),
    "fan": Room(fan=Fan()),
    "second person": Room(second_person=Bystander()),
}


def enrol(base, rng):
    """Five takes a class of one person, in a room with nothing else in it."""
    person, labels = Person.random(rng), CLASSES * 5
    takes = [simulate_take(c, WAVEFORM, person=person, seed=rng.integers(2**31)) for c in labels]
    recognizer = Recognizer.load(base) if base else Recognizer.blank(takes)
    clips = [recognizer.preprocessing.clip(open_source(take)) for take in takes]
    recognizer.add_examples([Example(*pair) for pair in zip(clips, labels, strict=True)])
    return recognizer


def falls(recognizer, room, scene, takes, seed):
    """Each take is another person's: four daily motions, then a fall."""
    rng, tally = np.random.default_rng(seed), Tally()
    for _ in range(takes):
        script = [name for index in rng.permutation(len(DAILY))[:4] for name in DAILY[index]]
        take = simulate_take(
            [*script, "fall"],
            WAVEFORM,
            person=Person.random(rng),
            distance_m=rng.uniform(1.6, 2.6),
            room=room,
            pause_s=(0.5, 3),
            seed=rng.integers(2**31),
        )
        timeline = recognizer.recognize(take, scene=scene)
        true, found = (
            [e for e in events if e.label == "fall"] for events in (take.events, timeline)
        )
        tally += compare(true, found, take.duration_s)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", type=Path, help="an encoder that has not seen these motions")
    parser.add_argument("--takes", type=int, default=40)
    parser.add_argument("--minutes", type=float, default=60, help="of each empty room")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.disable()
    recognizer = enrol(args.base, np.random.default_rng([args.seed, 0]))
    for name in "plain", "fan":
        empty = simulate_room(ROOMS[name], WAVEFORM, duration_s=60 * args.minutes, seed=args.seed)
        print(f"empty room, {name}: {len(recognizer.recognize(empty))} events", flush=True)
    alone = EmptyRoom.measure(simulate_room(ROOMS["fan"], WAVEFORM, duration_s=10, seed=99))
    settings = [(name, room, Scene()) for name, room in ROOMS.items()]
    settings += [("fan, --empty-room", ROOMS["fan"], Scene(empty_room=alone))]
    settings += [
        ("second person, --zone 0.5,3.5", ROOMS["second person"], Scene(zone_m=(0.5, 3.5)))
    ]
    for name, room, scene in settings:
        tally = falls(recognizer, room, scene, args.takes, [args.seed, 1])
        print(
            f"falls, {name}: {tally.hits(0.1)} of {tally.true_events} found; "
            f"{tally.false_events} false alarms in {tally.duration_s / 60:.0f} minutes",
            flush=True,
        )


if __name__ == "__main__":
    main()
