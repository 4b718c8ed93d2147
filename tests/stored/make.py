"""How the stored files were made: `python -m tests.stored.make NEW_FOLDER`.

Run it only to add the files of a new format version. Those that are here must never change.
"""

import json
import lzma
import sys
from dataclasses import astuple, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from radarmotion.methods.default.aspects import SideViewMap

import radarmotion as rm
from radarmotion.capture.take import TakeWriter
from radarmotion.core.maps import Kind
from radarmotion.events.labels import write_labels
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.model.method import Training
from radarmotion.model.registry import create_method
from radarmotion.sources.readers import open_source
from radarmotion.sources.saving import write_map
from tests.live.rig import CONFIG
from tests.simulate.scenes import simulate_point

GRAMMAR = "walk <-> jump\nwalk: at least 1 s\n"


def make_take(folder):
    point = simulate_point(2.0, 1.0, CONFIG, frames=2)
    raw = bytearray(CONFIG.layout.encode(point.read(0, 2), CONFIG.waveform))
    raw[1000:1100] = bytes(100)
    with TakeWriter(folder / "point.bin", CONFIG, {"person": "Zoë", "aspect_deg": 30}) as writer:
        writer.write(raw, [(1000, 1100)])
    frames = open_source(folder / "point.bin").blocks([Kind.RANGE_DOPPLER])
    write_map(folder / "point.nc", (maps[Kind.RANGE_DOPPLER] for maps in frames))


def make_motions(folder):
    take = rm.simulate_take([("walk", 2.0), "jump"], CONFIG, pause_s=(0.8, 1), seed=9)
    write_map(folder / "motions.nc", [open_source(take).whole(Kind.MICRO_DOPPLER)])
    events = [rm.Event(0.5, 2.25, "sit, slowly", 0.75), rm.Event(3, 4.125, "=wave ü", 0.5)]
    write_labels(folder / "found.csv", events)
    write_labels(folder / "true.csv", events, scores=False)
    write_labels(folder / "true.txt", events, scores=False)


def repetitive(arrays):
    """Weights of the same shapes that compress well, also once ONNX folds batch norm into them."""

    def repeated(name, array):
        is_scale = name.endswith(("norm.weight", "running_var"))
        return np.resize(array.mean() if is_scale else array.ravel()[:997], array.shape)

    return {name: repeated(name, array) for name, array in arrays.items()}


def make_models(folder):
    samples = {
        label: open_source(rm.simulate_take([(label, 1.5)], CONFIG, margin_s=(0.3, 0.3)))
        for label in ("walk", "jump")
    }

    def start(name):
        method = create_method(name, [Kind.MICRO_DOPPLER])
        preprocessing = method.grid.fit([*samples.values()])
        examples = [rm.Example(preprocessing.clip(s), label) for label, s in samples.items()]
        return rm.Recognizer(method, preprocessing, rm.Grammar(GRAMMAR)), method, examples

    model, method, examples = start("default")
    weights = repetitive(Encoders.pretrained(method.inputs).weights)
    method.extractor = FeatureExtractor(Encoders(method.inputs, weights))
    method.to_side = SideViewMap(**repetitive(vars(method.to_side)))
    model.add_examples(examples)
    expected = keep(model, folder, "enrolled.onnx")
    model.fit(examples, Training(steps=0))
    model.adopt(examples)
    expected |= keep(model, folder, "trained.safetensors")

    model, method, examples = start("channel-dn4")
    model.fit(examples * 2, Training(steps=1))
    state = method.state()
    method.restore(replace(state, arrays=repetitive(state.arrays)))
    model.adopt(examples)
    expected |= keep(model, folder, "channel-dn4.safetensors")
    (folder / "answers.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")


def keep(model, folder, name):
    """Store the model, and give what it answered before it was ever saved."""
    with TemporaryDirectory() as scratch:
        model.save(Path(scratch, name))
        (folder / f"{name}.xz").write_bytes(lzma.compress(Path(scratch, name).read_bytes()))
    return {name: answers(model, rm.micro_doppler(folder / "motions.nc"))}


def answers(model, motions):
    halves = motions[: len(motions) // 2], motions[len(motions) // 2 :]
    return {
        "halves": [list(astuple(model.classify(half))[1:3]) for half in halves],
        "events": [list(astuple(event)[:4]) for event in model.recognize(motions)],
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    make_take(folder)
    make_motions(folder)
    make_models(folder)
