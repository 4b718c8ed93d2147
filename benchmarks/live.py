"""Live capture against the emulator on loopback: throughput, latency and memory.

The emulator runs in a process of its own, so use two idle cores. A duration of 0 skips a part.
"""

import argparse
import multiprocessing
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from radarmotion.capture.config import RadarConfig, read_notes
from radarmotion.capture.opening import open_recording
from radarmotion.capture.take import TakeWriter, write_take
from radarmotion.devices.dca1000 import wire
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.emulator import Emulator
from radarmotion.devices.device import choose_config

RATE_BIT_S = 325e6
WHOLE_BODY = choose_config("whole-body-77ghz")
SCRIPT = [("walk", 2.5), "squat", "stand_up", "jump"]


class TimedEmulator(Emulator):
    """Notes when each frame began, and when its last byte went out."""

    def __init__(self, take, *args, **options):
        super().__init__(take, *args, **options)
        self.frame_bytes, self.began, self.completed = take.config.frame_bytes, [], []

    def _send(self, datagrams):
        now = time.time()
        self.began += [now] * (self.frames_played - len(self.began))
        _, low, high = wire.DATA_HEADER.unpack_from(datagrams[-1])
        end = (low | high << 32) + len(datagrams[-1]) - wire.DATA_HEADER.size
        self.completed += [now] * (end // self.frame_bytes - len(self.completed))
        super()._send(datagrams)


def emulate(path, address, speed, stop, pipe):
    rng = np.random.default_rng(0)
    with TimedEmulator(open_recording(path), address, rng, speed=speed, loop=True) as emulator:
        pipe.send("ready")
        emulator.run(stop)
    pipe.send({"began": np.array(emulator.began), "completed": np.array(emulator.completed)})


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def card_playing(path, speed=1.0):
    """The card's address, and a dict that holds the times of its frames afterwards."""
    context = multiprocessing.get_context("spawn")
    address, times = CardAddress("127.0.0.1", free_port(), free_port()), {}
    stop, (ours, theirs) = context.Event(), context.Pipe()
    process = context.Process(target=emulate, args=(path, address, speed, stop, theirs))
    process.start()
    theirs.close()
    ours.recv()
    try:
        yield address, times
    finally:
        stop.set()
        times |= ours.recv()
        process.join()


def throughput(folder, seconds):
    waveform = replace(WHOLE_BODY.waveform, samples=256, sample_rate_hz=5e6, loop_period_s=1e-4)
    waveform = replace(waveform, frame_period_s=8 * waveform.frame_bytes / RATE_BIT_S)
    source, out = folder / "noise.bin", folder / "recorded.bin"
    sent = np.random.default_rng(0).bytes(17 * waveform.frame_bytes)
    with TakeWriter(source, RadarConfig.for_waveform(waveform)) as writer:
        writer.write(sent)
    with card_playing(source) as (address, times):
        options = ["--card", address, "--config", source, "--out", out, "--seconds", seconds]
        before = psutil.Process().cpu_times()
        command = [sys.executable, "-m", "radarmotion", "record", *map(str, options)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        cpu_s = sum(psutil.Process().cpu_times()[2:4]) - sum(before[2:4])
    frames = out.stat().st_size // waveform.frame_bytes
    elapsed_s = times["completed"][frames - 1] - times["completed"][0]
    with out.open("rb") as file:
        is_equal = all(map(sent.startswith, iter(lambda: file.read(len(sent)), b"")))
    print(
        f"record: {8 * (frames - 1) * waveform.frame_bytes / elapsed_s / 1e6:.1f} Mbit/s for "
        f"{elapsed_s:.1f} s; {sum(b - a for a, b in read_notes(out).lost_bytes):,} bytes lost; "
        f"bytes equal: {is_equal}; {cpu_s:.1f} CPU-seconds"
    )
    out.unlink()


def taught_and_performed(config, path):
    from radarmotion.recognizer import Recognizer
    from radarmotion.simulate.takes import simulate_take

    take = simulate_take(SCRIPT, config, pause_s=(0.6, 1.0), seed=100)
    write_take(path, take)
    recognizer = Recognizer.blank([take])
    for label in dict.fromkeys(event.label for event in take.events):
        recognizer.add(label, [simulate_take([label], config, seed=seed) for seed in range(5)])
    return recognizer, take


def latency(folder, seconds):
    from radarmotion.live.watch import watch

    recognizer, take = taught_and_performed(WHOLE_BODY, folder / "motions.bin")
    period_s, labelled, events = take.waveform.frame_period_s, [], []
    with card_playing(folder / "motions.bin") as (address, times):
        for message in watch(recognizer, address, WHOLE_BODY, seconds=seconds, with_steps=True):
            # `steps` follows `provisional`, and comes for every block, whether the label changed.
            if message.type == "steps":
                labelled += [time.time()] * (round(message.time_s / period_s) - len(labelled))
            elif message.type == "event" and len(labelled) < round(seconds / period_s) - 1:
                events.append(message)
    frames = len(labelled)
    for name, since in (("its last packet", "completed"), ("its first chirp", "began")):
        low, high, worst = np.percentile(labelled - times[since][:frames], [50, 99, 100]) * 1e3
        print(
            f"provisional label after {name}: median {low:.1f} ms, 99th percentile {high:.1f} ms, "
            f"worst {worst:.1f} ms ({frames} frames)"
        )
    _report_final_events(events, take, times["began"])


def _report_final_events(events, take, began):
    starts_s = np.arange(len(began)) * take.waveform.frame_period_s
    own_ends, true_ends = [], []
    for event in events:
        reported = event.time.timestamp()
        own_ends.append(reported - np.interp(event.end_s, starts_s, began))
        lap, middle_s = divmod((event.start_s + event.end_s) / 2, take.duration_s)
        for true in take.events:
            if true.label == event.label and true.start_s <= middle_s <= true.end_s:
                end_s = lap * take.duration_s + true.end_s
                true_ends.append(reported - np.interp(end_s, starts_s, began))
    for name, delays_s in (("its reported end", own_ends), ("the motion's true end", true_ends)):
        figures = delays_s and f"median {np.median(delays_s):.2f} s, worst {max(delays_s):.2f} s"
        print(f"final event after {name}: {figures or 'none'} ({len(delays_s)} simulated events)")


def memory(folder, seconds, speed):
    from radarmotion.live.watch import watch

    small = replace(WHOLE_BODY.waveform, samples=32, sample_rate_hz=1e6, loops=64, rx=1)
    config = RadarConfig.for_waveform(small)
    recognizer, _ = taught_and_performed(config, folder / "small.bin")
    sizes_mb, counts, me = [], Counter(), psutil.Process()
    with card_playing(folder / "small.bin", speed) as (address, _):
        others = me.children()
        for message in watch(recognizer, address, config, seconds=seconds):
            counts[message.type] += 1
            if message.type == "heartbeat":
                ours = [me, *(child for child in me.children() if child not in others)]
                sizes_mb.append(sum(each.memory_info().rss for each in ours) / 1e6)
    tenths = ", ".join(f"{part.max():.1f}" for part in np.array_split(np.array(sizes_mb), 10))
    print(
        f"memory over {seconds:g} s of stream at {speed:g}x, most MB in each tenth: {tenths} "
        f"({message.frames:,} frames, {counts['event']} events, {counts['gap']} gaps)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record-s", type=float, default=60, help="writes 41 MB a second")
    parser.add_argument("--latency-s", type=float, default=120)
    parser.add_argument("--memory-s", type=float, default=3600, help="seconds of stream")
    parser.add_argument("--speed", type=float, default=30, help="of the stream for --memory-s")
    parser.add_argument("--folder", help="for scratch files; choose the disk to be measured")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        if args.record_s:
            throughput(Path(folder), args.record_s)
        if args.latency_s:
            latency(Path(folder), args.latency_s)
        if args.memory_s:
            memory(Path(folder), args.memory_s, args.speed)


if __name__ == "__main__":
    main()
