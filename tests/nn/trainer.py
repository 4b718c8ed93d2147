"""Trains methods through the command line, as one process of a launcher or until it is killed.

python -m tests.nn.trainer STUDY FOLDER METHOD,... [UPDATES_BEFORE_THE_KILL]
"""

import itertools
import os
import signal
import sys

from radarmotion.cli import main
from radarmotion.nn import loop


def arguments(study, out, method):
    return ["train", study, "--method", method, "--steps", 5, "--device", "cpu", "--out", out]


def kill_after(updates):
    count, update = itertools.count(1), loop._Run._update

    def update_and_die(*given):
        update(*given)
        if next(count) == updates:
            os.kill(os.getpid(), signal.SIGKILL)

    loop._Run._update, loop.CHECKPOINT_EVERY_S = update_and_die, 0


if __name__ == "__main__":
    study, folder, methods, *updates = sys.argv[1:]
    if updates:
        kill_after(int(updates[0]))
    for method in methods.split(","):
        try:
            main([str(part) for part in arguments(study, f"{folder}/{method}.safetensors", method)])
        except SystemExit as stop:
            if stop.code:
                raise
