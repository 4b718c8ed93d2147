"""Ranges of bytes in a stream."""

from collections.abc import Iterable

ByteRange = tuple[int, int]
"""From the first byte to one past the last."""


def merge(ranges: Iterable[ByteRange]) -> list[ByteRange]:
    """The same bytes as sorted ranges that do not touch."""
    merged: list[ByteRange] = []
    for start, stop in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        elif stop > start:
            merged.append((start, stop))
    return merged


def gaps(covered: Iterable[ByteRange], size: int) -> list[ByteRange]:
    """The ranges from 0 to `size` that are not covered."""
    edges = [0, *(edge for piece in merge(covered) for edge in piece), size]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a]
