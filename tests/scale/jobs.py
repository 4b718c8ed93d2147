"""Jobs that a worker can import."""

import logging
import os


def warn(number):
    logging.getLogger("radarmotion.test").warning("Job %d lost chirps.", number)
    return os.getpid()


def die_at_one(number):
    return os._exit(1) if number == 1 else number
