"""Human motion recognition with FMCW radar, from raw bytes to time-stamped motions."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use, so that the command line starts quickly and reading a recording never
# imports PyTorch. Type checkers read the imports, and a test holds them to the table.
if TYPE_CHECKING:
    from radarmotion.capture.recording import Recording as Recording
    from radarmotion.core.errors import DeviceError as DeviceError
    from radarmotion.core.errors import RadarMotionError as RadarMotionError
    from radarmotion.core.examples import Clip as Clip
    from radarmotion.core.examples import Example as Example
    from radarmotion.core.timeline import Event as Event
    from radarmotion.core.timeline import Timeline as Timeline
    from radarmotion.data.dataset import Dataset as Dataset
    from radarmotion.dsp.scene import Scene as Scene
    from radarmotion.evaluate.evaluation import Evaluation as Evaluation
    from radarmotion.evaluate.report.outputs import save_evaluation as save_evaluation
    from radarmotion.evaluate.run import evaluate_methods as evaluate_methods
    from radarmotion.evaluate.score import score_model as score_model
    from radarmotion.events.grammar import Grammar as Grammar
    from radarmotion.live.watch import watch as watch
    from radarmotion.model.classifying import Answer as Answer
    from radarmotion.model.method import Method as Method
    from radarmotion.model.method import State as State
    from radarmotion.recognizer import Recognizer as Recognizer
    from radarmotion.simulate.people import Person as Person
    from radarmotion.simulate.room import Bystander as Bystander
    from radarmotion.simulate.room import Fan as Fan
    from radarmotion.simulate.room import Room as Room
    from radarmotion.simulate.takes import simulate_take as simulate_take
    from radarmotion.sources.recordings import open as open
    from radarmotion.sources.xarray_maps import micro_doppler as micro_doppler
    from radarmotion.sources.xarray_maps import range_doppler as range_doppler
    from radarmotion.sources.xarray_maps import range_time as range_time
    from radarmotion.waveform import Waveform as Waveform
else:
    _HOMES = {
        "Answer": "model.classifying",
        "Bystander": "simulate.room",
        "Clip": "core.examples",
        "Dataset": "data.dataset",
        "DeviceError": "core.errors",
        "Evaluation": "evaluate.evaluation",
        "Event": "core.timeline",
        "Example": "core.examples",
        "Fan": "simulate.room",
        "Grammar": "events.grammar",
        "Method": "model.method",
        "Person": "simulate.people",
        "RadarMotionError": "core.errors",
        "Recognizer": "recognizer",
        "Recording": "capture.recording",
        "Room": "simulate.room",
        "Scene": "dsp.scene",
        "State": "model.method",
        "Timeline": "core.timeline",
        "Waveform": "waveform",
        "evaluate_methods": "evaluate.run",
        "micro_doppler": "sources.xarray_maps",
        "open": "sources.recordings",
        "range_doppler": "sources.xarray_maps",
        "range_time": "sources.xarray_maps",
        "save_evaluation": "evaluate.report.outputs",
        "score_model": "evaluate.score",
        "simulate_take": "simulate.takes",
        "watch": "live.watch",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'radarmotion' has no attribute {name!r}")
        return getattr(import_module(f"radarmotion.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
