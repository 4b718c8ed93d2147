"""How enrolling, teaching and evaluating grow, beside another installed release. Linux only.

    python benchmarks/enrolment.py OTHER/bin/python [enroll] [teach] [evaluate] [recognize]

Each figure is the CPU time of one call, in a process of its own with an empty feature cache and its
libraries loaded. The memory is that whole process's. The takes are spectrograms of 3 s.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import matrix_inputs as made

EPISODES = 20
MEASURE = """
import json, re, sys, time
import radarmotion as rm
small, data, own, ready, work = sys.argv[1:]
rm.Recognizer.enroll(small).recognize(small + "/0.npy")
exec(ready)
start = time.process_time()
exec(work)
seconds = time.process_time() - start
peak_kb = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([seconds, int(peak_kb) / 1e3]))
"""


def measure(python: str, inputs: Path, data: Path, work: str, ready: str = "") -> list[float]:
    """The seconds of `work` and the peak in MB. Both codes may use `small`, `data` and `own`."""
    with tempfile.TemporaryDirectory() as own:
        command = [python, "-c", MEASURE, made.clips(inputs, 2, 2), data, own, ready, work]
        return json.loads(
            subprocess.check_output(command, env=os.environ | {"RADARMOTION_CACHE": own})
        )


def beside(title: str, other: str, *job) -> float:
    ours, theirs = (measure(python, *job)[0] for python in (sys.executable, other))
    print(f"{title}: {ours:.2f} s to {theirs:.2f} s, {theirs / ours:.1f}x as fast")
    return ours


def enroll(_: str, inputs: Path) -> None:
    work = "rm.Recognizer.enroll(data).save(own + '/m.safetensors')"
    for shapes in [(10, 25), (10, 250)], [(50, 5), (500, 5)]:
        few, many = (measure(sys.executable, inputs, made.clips(inputs, *s), work) for s in shapes)
        print(
            f"Enrolling 250 takes of {shapes[0][0]} classes: {few[0]:.1f} s and {few[1]:.0f} MB; "
            f"2,500 of {shapes[1][0]}: {many[0]:.1f} s and {many[1]:.0f} MB, "
            f"{many[0] / few[0]:.1f}x the time"
        )


def teach(other: str, inputs: Path) -> None:
    ready = "rm.Recognizer.enroll(data).save(path := own + '/m.safetensors')"
    ready += "; model = rm.Recognizer.load(path)"
    job = made.clips(inputs, 100, 5), "model.add('new', small + '/3.npy')", ready
    beside("Teaching one example to a loaded model of 100 classes", other, inputs, *job)


def evaluate(other: str, inputs: Path) -> None:
    work = f"rm.evaluate_methods(data, steps=0, shots=5, episodes={EPISODES}).to_json()"
    ready = "rm.evaluate_methods"
    few, many = (made.clips(inputs, classes, 6, 2) for classes in (5, 50))
    few_s = beside(f"Evaluating 5 classes, {EPISODES} episodes", other, inputs, few, work, ready)
    many_s = beside("Evaluating 50 classes", other, inputs, many, work, ready)
    print(f"Ten times the classes take {many_s / few_s:.1f}x the time")


def recognize(other: str, inputs: Path) -> None:
    made.model(inputs)
    ready = f"model = rm.Recognizer.enroll({str(inputs / 'examples')!r})"
    take = made.raw_take(inputs, "small", made.SMALL, 9000)
    beside("Recognising 6 min of motion", other, inputs, take, "model.recognize(data)", ready)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (enroll, teach, evaluate, recognize)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or jobs:
            jobs[name](sys.argv[1], Path(folder))
