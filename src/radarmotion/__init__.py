"""Human motion recognition with FMCW radar, from raw bytes to time-stamped motions."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts quickly and reading a
# recording never imports PyTorch.
_HOMES = {
    "Dataset": "data.dataset",
    "Event": "events.timeline",
    "Grammar": "events.grammar",
    "Method": "model.method",
    "RadarMotionError": "errors",
    "Recognizer": "recognizer",
    "Recording": "capture.recording",
    "Timeline": "events.timeline",
    "Waveform": "waveform",
    "micro_doppler": "data.labelled",
    "open": "checks.opening",
    "range_doppler": "data.labelled",
    "range_time": "data.labelled",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radarmotion' has no attribute {name!r}")
    return getattr(import_module(f"radarmotion.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
