"""Keeping the C allocator from giving back memory that the next block of work needs again."""

from functools import cache

import numpy as np

_MAX_THRESHOLD_BYTES = 31 << 20


@cache
def keep_freed_memory() -> None:
    """glibc returns free memory beyond twice the largest block that it has yet been given back.

    Arrays of a few megabytes, made and freed in turn, would then be zeroed and faulted in each
    time. This block is never touched, so it takes no memory, and other allocators ignore it.
    """
    np.empty(_MAX_THRESHOLD_BYTES, np.uint8)
