"""Jobs that a worker can import."""

import logging
import os
import signal
import sys
from contextlib import suppress

from tests.evaluate.toy import Profile


def warn(number):
    logging.getLogger("radarmotion.test").warning("Job %d lost chirps.", number)
    return os.getpid()


def die_at(event, text, folder, deaths):
    """Have this process killed when it does `event` with `text`, until so many have been."""

    def hook(name, arguments):
        for death in range(deaths if name == event and text in str(arguments) else 0):
            with suppress(FileExistsError, FileNotFoundError):
                (folder / str(death)).mkdir()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    sys.addaudithook(hook)


def allow_failures(dask_scheduler, count):
    dask_scheduler.allowed_failures = count


class Announcing(Profile):
    def train(self, examples, training):
        sys.audit("train", "".join(sorted({example.columns["person"] for example in examples})))
        super().train(examples, training)
