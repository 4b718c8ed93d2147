"""The HSI header that TI's SDK can put before each block of chirps."""

import struct
from dataclasses import replace
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from radarmotion.capture.settings import ANOTHER_CONFIG, RadarConfig
from radarmotion.core.errors import RecordingError

FIRST_WORD = 0x0ADC
_SOFTWARE_WORD = 0x0CC9
_REORDERED_ID = bytes.fromhex("dc0ada0c dc0ada0c")
_WIRE_ID = bytes.fromhex("dc0adc0a da0cda0c")
_SOFTWARE_IDS = (bytes.fromhex("c90ccc09 c90ccc09"), bytes.fromhex("c90cc90c cc09cc09"))
_FIELDS = struct.Struct("<8xHH6xH2xBBBBH4x")
_COMPLEX, _ADC_ONLY = 2, 1
_RECORD_WITHOUT = "Record with `lvdsStreamCfg -1 0 1 0`."


def with_headers(config: RadarConfig, head: bytes, name: str) -> RadarConfig:
    """The config with the headers that the first bytes of the stream show, if they show any."""

    def refuse(reason: str, fix: str = _RECORD_WITHOUT) -> NoReturn:
        raise RecordingError(f"{name} holds HSI headers, {reason}. {fix}")

    words = np.frombuffer(head, "<u2", len(head) // 2)
    if not any((words == word).any() for word in (FIRST_WORD, _SOFTWARE_WORD)):
        return replace(config, has_hsi_headers=False)  # Far quicker than a search for each ID.
    if any(software_id in head for software_id in _SOFTWARE_IDS):
        refuse("and the demo's own results (the software stream) lie among its samples")
    if not head.startswith((_REORDERED_ID, _WIRE_ID)) or len(head) < _FIELDS.size:
        if _WIRE_ID[:4] in head[:4] or _WIRE_ID in head or _REORDERED_ID in head:
            refuse(
                "but does not start with one as two lanes carry it. Either its start was lost, or "
                "the card was set to four lanes (a lane mismatch)",
                "Set the card to two lanes (lvdsMode 2), and start it before the radar.",
            )
        return replace(config, has_hsi_headers=False)
    reordered = head.startswith(_REORDERED_ID)
    words = np.frombuffer(head[: _FIELDS.size], "<u2").reshape(-1, 4)
    header = (words if reordered else words[:, [0, 2, 1, 3]]).tobytes()
    low, high, header_words, _, kind, rx_mask, content, chirps = _FIELDS.unpack(header)
    waveform = config.waveform
    if content != _ADC_ONLY:
        refuse(f"of content type {content}: other data, in an unknown layout, among the samples")
    if config.layout.lanes == 4:
        refuse("on four lanes, a layout that no source describes")
    found = config.with_layout(
        lanes=2, reordered=reordered, header_bytes=2 * header_words, chirps_per_block=max(chirps, 1)
    )
    record_bytes = 16 + ((high & 0xFFF) << 12 | low & 0xFFF)
    stated = (rx_mask.bit_count(), kind == _COMPLEX, record_bytes)
    expected = (waveform.rx, waveform.is_complex, found.layout.block_bytes(waveform))
    if stated != expected:
        refuse(
            f"which describe {_records(*stated)}, but {config.name} makes {_records(*expected)}",
            ANOTHER_CONFIG,
        )
    return replace(found, has_hsi_headers=True)


def check_headers(words: NDArray, config: RadarConfig, first_byte: int, name: str) -> None:
    """Refuse whole frames in which other data lies where a header is due."""
    step = config.layout.block_bytes(config.waveform) // 2
    firsts = words[::step]
    if len(misplaced := np.flatnonzero((firsts != FIRST_WORD) & (firsts != 0))):
        raise RecordingError(
            f"{name} has no HSI header at byte {first_byte + 2 * step * misplaced[0]:,}, where one "
            f"is due. Bytes were dropped there, or a software stream is mixed in. {_RECORD_WITHOUT}"
        )


def _records(rx: int, is_complex: bool, size: int) -> str:
    return f"{size:,}-byte blocks of {'complex' if is_complex else 'real'} samples from {rx} RX"
