"""This process's place in a run that `torchrun` or `accelerate launch` started."""

import os


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_first_process() -> bool:
    """Every process ends with the same weights, so only this one saves and reports."""
    return process_count() == 1 or int(os.environ.get("RANK", "0")) == 0
