"""What the size of a stream says about the config that it is read with."""

from dataclasses import replace

from radarmotion.capture.packets import PAYLOAD_BYTES
from radarmotion.capture.settings import ANOTHER_CONFIG, RadarConfig
from radarmotion.core.errors import Problem, RecordingError


def count_frames(size: int, config: RadarConfig, name: str) -> tuple[int, list[Problem]]:
    """The whole frames in `size` bytes, and what is odd about that size."""
    frames, spare_bytes = divmod(size, config.frame_bytes)
    mismatch = (
        f"{name} holds {size:,} bytes, but {config.name} makes frames of "
        f"{config.frame_bytes:,} bytes."
    )
    if not frames:
        raise RecordingError(f"{mismatch}{_other_fit(size, config)} {ANOTHER_CONFIG}")
    problems = []
    # The card pads its last packet.
    if spare_bytes and not (spare_bytes < PAYLOAD_BYTES and size % PAYLOAD_BYTES == 0):
        message = f"{mismatch} The last {spare_bytes:,} are left out.{_other_fit(size, config)}"
        fix = f"That does no harm if the capture was stopped in mid-frame. {ANOTHER_CONFIG}"
        problems.append(Problem("partial-frame", message, fix))
    elif config.planned_frames not in (None, frames):
        message = (
            f"{name} holds {frames:,} frames, but {config.name} asks for {config.planned_frames:,}."
            f"{_other_fit(size, config, config.planned_frames)}"
        )
        fix = f"That does no harm if it was stopped early, or cut. {ANOTHER_CONFIG}"
        problems.append(Problem("frame-count", message, fix))
    return frames, problems


def _other_fit(size: int, config: RadarConfig, frames: int | None = None) -> str:
    """A sentence on the one change to the config that would explain the size, if there is one."""
    waveform = config.waveform
    changes = {
        f"{rx} receivers instead of {waveform.rx}": replace(waveform, rx=rx) for rx in (4, 3, 2, 1)
    }
    for slots in (3, 2, 1):
        other = replace(waveform, tx_masks=(1,) * slots)
        changes[f"{slots} transmit slots instead of {waveform.slots}"] = other
    changes["real samples instead of complex ones"] = replace(waveform, is_complex=False)
    for change, other in changes.items():
        frame_bytes = config.layout.frame_bytes(other)
        if frame_bytes and size % frame_bytes == 0 and frames in (None, size // frame_bytes):
            return f" The size fits {change}."
    return ""
