"""How samples lie among the bytes of a stream: the one decoder for files and sockets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture import loss
from radarmotion.capture.byte_ranges import ByteRange, merge
from radarmotion.core.errors import ConfigError, RecordingError
from radarmotion.core.frames import Frames, WordMap
from radarmotion.waveform import Waveform

Bytes = bytes | bytearray | memoryview | NDArray


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The order and coding of 16-bit little-endian words. The default is mmWave Studio's."""

    lanes: int = 2
    """2: I0 I1 Q0 Q1. 4: I of four receivers, then their Q. 1: I0 Q0 I1 Q1."""
    q_first: bool = False
    reordered: bool = False
    """The capture tool put each Q beside its I (`reorderEnable`)."""
    interleaved: bool = False
    """Receivers alternate sample by sample, as they always do on four lanes."""
    lane_mask: int = 0b1111
    """The lanes, of four, that carry the receivers."""
    bits: int = 16
    offset_binary: bool = False
    """Zero is stored as half of full scale."""
    unsigned: bool = False
    """An array holds signed words that were read as unsigned."""
    scrambled: bool = False
    """The bit order of xWRL6432 parts."""
    chirps_per_block: int = 1
    """Chirps that are stored together, receiver by receiver (the chirp threshold)."""
    header_bytes: int = 0
    """Before each block of chirps."""
    leading_bytes: int = 0
    trailing_bytes: int = 0
    """Other subframes, before and after the one that is read."""
    axes: tuple[str, ...] = ()
    variable: str = ""
    """The axes and the name of a raw cube in an array file."""

    def __post_init__(self) -> None:
        gaps = (self.header_bytes, self.leading_bytes, self.trailing_bytes)
        _require(
            (self.lanes in (1, 2, 4), f"lanes must be 1, 2 or 4, not {self.lanes}"),
            (8 <= self.bits <= 16, f"bits must be from 8 to 16, not {self.bits}"),
            (self.chirps_per_block >= 1, "a block must hold at least one chirp"),
            (
                all(size >= 0 and size % 2 == 0 for size in gaps),
                "headers and skipped bytes must be whole 16-bit words",
            ),
        )

    @property
    def card_lanes(self) -> int:
        """The lanes that a DCA1000 must listen on. The xWRL6432 spreads each sample over four."""
        return 4 if self.lanes == 4 or self.scrambled else 2

    def check(self, waveform: Waveform) -> None:
        """Refuse a layout in which this waveform cannot be stored."""
        chirps = waveform.loops * waveform.slots
        pairs = self.lanes == 2 and waveform.is_complex and not self.reordered
        paired = waveform.rx if self.interleaved and waveform.rx > 1 else waveform.samples
        _require(
            (
                chirps % self.chirps_per_block == 0,
                f"blocks of {self.chirps_per_block} chirps do not divide a frame of {chirps}",
            ),
            (
                self.lanes != 4 or waveform.rx <= (self.lane_mask & 15).bit_count(),
                f"{waveform.rx} receivers do not fit the lanes {self.lane_mask:#b}",
            ),
            (not pairs or paired % 2 == 0, f"two lanes carry pairs, but {paired} is odd"),
            (
                waveform.is_complex
                or not self.reordered
                or (waveform.samples % 4 == 0 and not (self.interleaved and self.lanes == 2)),
                "real samples are reordered in fours, one receiver after another",
            ),
            (
                not self.scrambled or self.frame_bytes(waveform) % 8 == 0,
                "a scrambled frame must hold whole blocks of four words",
            ),
        )

    def block_bytes(self, waveform: Waveform) -> int:
        """The size of a block of chirps, with its header."""
        channels = 4 if self.lanes == 4 else waveform.rx
        chirp_bytes = channels * waveform.samples * (4 if waveform.is_complex else 2)
        return self.header_bytes + self.chirps_per_block * chirp_bytes

    def frame_bytes(self, waveform: Waveform) -> int:
        blocks = waveform.loops * waveform.slots // self.chirps_per_block
        return self.leading_bytes + blocks * self.block_bytes(waveform) + self.trailing_bytes

    def word_map(self, waveform: Waveform) -> WordMap:
        return _word_map(self, waveform)

    def extents(self, waveform: Waveform, frames: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each receiver's bytes of a chirp start and stop, as (frame, loop, slot, rx)."""
        words = self.word_map(waveform)
        last = int(words.real[-1] if words.imag is None else max(words.real[-1], words.imag[-1]))
        starts = np.add.outer(np.arange(frames) * self.frame_bytes(waveform), 2 * words.chirps)
        return starts, starts + 2 * (last + 1)

    def decode(
        self,
        raw: Bytes,
        waveform: Waveform,
        first_frame: int = 0,
        lost_bytes: Sequence[ByteRange] = (),
    ) -> Frames:
        """Whole frames of bytes as `Frames`. Plain 16-bit words are not copied."""
        word_map, size = self.word_map(waveform), self.frame_bytes(waveform)
        data = np.frombuffer(raw, np.uint8)
        if len(data) % size:
            raise RecordingError(f"Expected whole frames of {size:,} bytes, not {len(data):,}.")
        words = self.signed(data.view("<i2").reshape(-1, size // 2))
        if not (ranges := merge(lost_bytes)):
            return Frames(words, word_map, first_frame)
        lost = loss.overlap(ranges, *self.extents(waveform, len(words))).sum(axis=3) > 0
        return Frames(words, word_map, first_frame, lost if lost.any() else None)

    def signed(self, words: NDArray[np.int16]) -> NDArray[np.int16]:
        """The values that stored words stand for."""
        if self.scrambled:
            from radarmotion.capture.rdif import unscramble

            return unscramble(words)
        if self.offset_binary:
            return words + np.int16(-(1 << (self.bits - 1)))
        if spare_bits := 16 - self.bits:
            words = words * np.int16(1 << spare_bits)
            words >>= spare_bits
        return words

    def encode(self, cube_or_frames: NDArray | Frames, waveform: Waveform) -> bytes:
        """The bytes of (frame, loop, slot, rx, sample) samples, rounded and clipped as by an ADC.

        Headers, unused lanes and other subframes are left as zeros.
        """
        if not isinstance(cube_or_frames, Frames):
            words = self._place(cube_or_frames, waveform)
        elif cube_or_frames.words.dtype != np.int16:
            words = self._place(cube_or_frames.cube(), waveform)
        else:
            words = self._move(cube_or_frames, waveform)
        if self.scrambled:
            from radarmotion.capture.rdif import scramble

            return scramble(words.astype(np.int16)).tobytes()
        if self.offset_binary:
            words = words - np.int16(-(1 << (self.bits - 1)))
        return words.tobytes()

    def _move(self, frames: Frames, waveform: Waveform) -> NDArray:
        """As `_place`, for whole words, which need no detour through complex floats."""
        ours, theirs, limit = self.word_map(waveform), frames.word_map, 1 << (self.bits - 1)
        if ours is theirs:
            return frames.words
        sources = np.full(self.frame_bytes(waveform) // 2, -1)
        for places, origins in (ours.real, theirs.real), (ours.imag, theirs.imag):
            if places is not None and origins is not None:
                sources[ours.chirps[..., None] + places] = theirs.chirps[..., None] + origins
        words = frames.words.take(sources, axis=1, mode="wrap") * (sources >= 0)
        return words if self.bits == 16 else words.clip(-limit, limit - 1)

    def _place(self, cube: NDArray, waveform: Waveform) -> NDArray[np.int16]:
        word_map, limit = self.word_map(waveform), 1 << (self.bits - 1)
        cube = np.reshape(cube, (-1, *word_map.chirps.shape, waveform.samples))
        words = np.zeros((len(cube), self.frame_bytes(waveform) // 2), "<i2")
        for offsets, part in ((word_map.real, cube.real), (word_map.imag, cube.imag)):
            if offsets is not None:
                values = np.clip(np.rint(part), -limit, limit - 1).astype(np.int16)
                places = word_map.chirps[..., None] + offsets
                for frame_words, frame_values in zip(words, values, strict=True):
                    frame_words[places] = frame_values
        return words

    def describe(self, waveform: Waveform) -> str:
        """The layout in a few words."""
        notes = [
            (bool(self.axes), f"axes ({', '.join(self.axes)})"),
            (not self.axes, f"{self.lanes} lanes" if self.lanes > 1 else "plain words"),
            (True, f"{self.bits} bits"),
            (waveform.is_complex, "Q first" if self.q_first else "I first"),
            (self.reordered, "reordered"),
            (self.interleaved and self.lanes != 4, "receivers interleaved"),
            (self.offset_binary, "offset binary"),
            (self.unsigned, "unsigned"),
            (self.scrambled, "scrambled"),
            (self.chirps_per_block > 1, f"{self.chirps_per_block} chirps a block"),
            (self.header_bytes > 0, f"{self.header_bytes}-byte headers"),
        ]
        return ", ".join(note for applies, note in notes if applies)


def _require(*rules: tuple[bool, str]) -> None:
    for holds, complaint in rules:
        if not holds:
            raise ConfigError(f"The layout is impossible: {complaint}. Correct the config.")


@lru_cache(maxsize=32)
def _word_map(layout: Layout, waveform: Waveform) -> WordMap:
    layout.check(waveform)
    group = 1 if layout.reordered else layout.lanes
    samples, per_block = waveform.samples, layout.chirps_per_block

    def first_word(index: NDArray[np.intp]) -> NDArray[np.intp]:
        """Complex samples travel in groups: the first components, then the second ones."""
        if waveform.is_complex:
            return index // group * 2 * group + index % group
        # The capture tool reorders real words too, as if they were complex.
        lanes = layout.lanes if layout.reordered else 1
        return index - index % (2 * lanes) + 2 * (index % lanes) + index // lanes % 2

    channels, receivers = waveform.rx, np.arange(waveform.rx)
    if layout.lanes == 4:
        channels = 4
        receivers = np.flatnonzero((layout.lane_mask & 15) >> np.arange(4) & 1)[: waveform.rx]
    block, chirp = np.divmod(np.arange(waveform.loops * waveform.slots)[:, None], per_block)
    if layout.interleaved or layout.lanes == 4:
        in_block, stride = chirp * samples * channels + receivers, channels
    else:
        in_block, stride = (receivers * per_block + chirp) * samples, 1
    block_starts = layout.leading_bytes + layout.header_bytes + block * layout.block_bytes(waveform)
    chirps = (block_starts // 2 + first_word(in_block)).reshape(waveform.loops, waveform.slots, -1)
    first = first_word(np.arange(samples) * stride)
    if not waveform.is_complex:
        return WordMap(chirps, first, None)
    second = first + group
    return WordMap(chirps, second, first) if layout.q_first else WordMap(chirps, first, second)
