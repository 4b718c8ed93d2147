"""The simulator against real time, and against a plain sum of exponentials in NumPy.

python benchmarks/simulator.py
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best_seconds

from radarmotion.simulate.body import Body
from radarmotion.simulate.echoes import ReceiverModel
from radarmotion.simulate.people import Person
from radarmotion.simulate.room import Room, place
from radarmotion.simulate.scripts import perform
from radarmotion.simulate.takes import simulate_take
from radarmotion.simulate.waveforms import PAPER1_WAVEFORM, PAPER2_WAVEFORM

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.simulate.scenes import direct_frame

SECONDS = 9.0
WAVEFORMS = {
    "second paper": PAPER2_WAVEFORM,
    "second paper, 4 RX": replace(PAPER2_WAVEFORM, rx=4),
    "first paper": PAPER1_WAVEFORM,
    "32 samples, 64 loops, 40 ms": replace(
        PAPER2_WAVEFORM, samples=32, loops=64, frame_period_s=0.04
    ),
}


def whole_take(waveform):
    """Poses, echoes and ADC words of a take in a furnished room."""
    for _ in simulate_take(["walk", "jump"], waveform, duration_s=SECONDS).blocks():
        pass


def map_db(samples):
    window = np.outer(*map(np.hanning, samples.shape))
    return 20 * np.log10(np.abs(np.fft.fft2(samples * window)))


def against_plain_sum(waveform):
    rng, room = np.random.default_rng(0), Room(furniture=0, leakage=0, snr_db=115)
    walker = Body(place(perform("walk_across", Person(), rng).joints, 2, 0), Person(), rng)
    receiver, frames = ReceiverModel(waveform, room, [walker], rng), range(64, 96)
    fast = receiver.words(frames).astype(np.float32).view(np.complex64)
    fast = fast.reshape(len(frames), waveform.loops, -1)[16]
    plain = direct_frame(walker, waveform, room, frames[16])
    error = np.linalg.norm(fast - plain) / np.linalg.norm(plain)
    if error > 0.03:
        raise SystemExit(f"The samples differ from the plain sum by {error:.1%}.")
    exact_db = map_db(direct_frame(walker, waveform, room, frames[16], migrates=True))
    gaps_db = np.abs(map_db(fast) - exact_db)[exact_db > exact_db.max() - 40]
    seconds = best_seconds(
        {
            "ours": lambda: receiver.words(frames),
            "plain": lambda: direct_frame(walker, waveform, room, frames[16], migrates=True),
        },
        rounds=3,
    )
    print(f"{seconds['plain'] * len(frames) / seconds['ours']:.0f}x the plain sum;", end=" ")
    print(f"samples agree to {error:.1%} with beat frequencies held for a frame.")
    print(f"Holding them moves the top 40 dB of a map by a median {np.median(gaps_db):.2f} dB.")


def main():
    with threadpool_limits(1):
        contenders = {
            name: lambda w=waveform: whole_take(w) for name, waveform in WAVEFORMS.items()
        }
        for name, seconds in best_seconds(contenders, rounds=3).items():
            print(f"{name:30}{SECONDS / seconds:6.0f}x real time on one core")
        against_plain_sum(PAPER2_WAVEFORM)


if __name__ == "__main__":
    main()
