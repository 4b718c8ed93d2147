"""How the newest stored models were made: `python -m tests.stored.make NEW_FOLDER`.

Run it only to add the files of a new format version. Those that are here must never change.
"""

import json
import lzma
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import radarmotion as rm
from radarmotion.capture.config import read_config
from radarmotion.core.maps import Kind
from radarmotion.methods.default.encoders import Encoder, Trunk
from radarmotion.methods.default.extractor import FeatureExtractor
from radarmotion.methods.default.support_set import SupportCache
from radarmotion.model.method import Training
from radarmotion.model.registry import create_method
from radarmotion.sources.readers import open_source

GRAMMAR = "walk <-> jump\nwalk: at least 1 s\n"


def repetitive(arrays):
    """Weights of the same shapes that compress well, also once ONNX folds batch norm into them."""

    def repeated(name, array):
        is_scale = name.endswith(("norm.weight", "running_var"))
        return np.resize(array.mean() if is_scale else array.ravel()[:997], array.shape)

    return {name: repeated(name, array) for name, array in arrays.items()}


def start(name, *inputs):
    """A model with no classes, and an example of each of two."""
    config = read_config("room-60ghz")
    samples = {
        label: open_source(rm.simulate_take([(label, 1.5)], config, margin_s=(0.3, 0.3)))
        for label in ("walk", "jump")
    }
    method = create_method(name, [Kind.MICRO_DOPPLER, *inputs])
    if name == "default":
        encoders = (Encoder(e.kind, repetitive(e.weights)) for e in method.extractor.encoders)
        method.support = SupportCache(FeatureExtractor(tuple(encoders)))
    preprocessing = method.grid.fit([*samples.values()])
    examples = [rm.Example(preprocessing.clip(s), label) for label, s in samples.items()]
    return rm.Recognizer(method, preprocessing, rm.Grammar(GRAMMAR)), examples


def make_models(folder):
    model, examples = start("default", Kind.POINTS)
    model.add_examples(examples)
    expected = keep(model, folder, "points.safetensors")

    model, examples = start("default")
    model.add_examples(examples)
    model.add("unknown", examples[0].clip[::-1])
    model.add_background(examples[1].clip[20:8:-1])
    model.thresholds = {"jump": 0.25}
    expected |= keep(model, folder, "enrolled.onnx")

    model, examples = start("default")
    trunks = model.method.extractor.encoders
    tuned = tuple(Trunk(trunk.kind, trunk.weights) for trunk in trunks)
    model.method.support = SupportCache(FeatureExtractor(trunks, tuned))
    model.fit(examples, Training(steps=0))
    model.adopt(examples)
    expected |= keep(model, folder, "trained.safetensors")

    model, examples = start("channel-dn4")
    model.fit(examples * 2, Training(steps=1))
    state = model.method.state()
    model.method.restore(replace(state, arrays=repetitive(state.arrays)))
    model.adopt(examples)
    expected |= keep(model, folder, "channel-dn4.safetensors")
    (folder / "answers.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")


def keep(model, folder, name):
    """Store the model, and give what it answered before it was ever saved."""
    with TemporaryDirectory() as scratch:
        model.save(Path(scratch, name))
        (folder / f"{name}.xz").write_bytes(lzma.compress(Path(scratch, name).read_bytes()))
    return {name: answers(model)}


def answers(model):
    """For the start of each example. Of the default method, what its own arrays alone decide."""
    clips, method = [example.clip[:-9] for example in model.examples[:2]], model.method
    if method.name == "default":
        return method.head.classifier(method.extractor.extract(clips).features).tolist()
    return model.predict(clips).logits.tolist()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    make_models(folder)
