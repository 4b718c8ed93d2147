"""Files of format version 1 open as they always did, and those of a later version are refused."""

import json
import lzma
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from pytest import approx

import radarmotion as rm
from radarmotion.events.labels import read_labels

STORED = Path(__file__).with_name("version-1")
ANSWERS = json.loads((STORED / "answers.json").read_text(encoding="utf-8"))
NEWER = r"format (version )?2\b.*Upgrade radarmotion"


def unpack(name, folder, stored=STORED):
    (folder / name).write_bytes(lzma.decompress((stored / f"{name}.xz").read_bytes()))
    return folder / name


def assert_shows_the_point(power):
    assert power.shape == (2, 64, 32)
    assert power.time_s.diff("time_s").item() == approx(0.04)
    peak = power.isel(power.argmax(...))
    assert (peak.range_m.item(), peak.velocity_m_s.item()) == approx((2.0, 1.0), abs=0.12)


def test_a_take_gives_its_waveform_samples_losses_and_details(run):
    take = rm.open(STORED / "point.bin")
    waveform = take.waveform
    assert (waveform.start_frequency_hz, waveform.slope_hz_per_s) == approx((77e9, 20e12), rel=1e-3)
    assert (waveform.loop_period_s, waveform.adc_start_s) == approx((200e-6, 6e-6))
    [frames] = take.blocks()
    assert frames.cube().shape == (2, 64, 1, 2, 32)
    assert frames.cube()[1, 63, 0, 1, 30:].tolist() == [-156 + 141j, -115 - 173j]
    assert np.argwhere(frames.lost).tolist() == [[0, 3, 0], [0, 4, 0]]
    assert_shows_the_point(rm.range_doppler(take))
    described = run("inspect", STORED / "point.bin", "--json").json
    assert described["details"] == {"person": "Zoë", "aspect_deg": 30}


def test_maps_give_their_values_and_axes():
    assert_shows_the_point(rm.range_doppler(STORED / "point.nc"))
    motions = rm.micro_doppler(STORED / "motions.nc")
    assert motions.shape == (206, 64)
    assert (motions.mean().item(), motions[40, 30].item()) == approx((-1.389, 22.341), abs=1e-3)
    plain = xarray.load_dataarray(STORED / "motions.nc")
    np.testing.assert_allclose(motions.velocity_m_s, plain.velocity_m_s)
    np.testing.assert_allclose(motions.time_s, plain.time_s)


@pytest.mark.parametrize("name", ["true.csv", "true.txt", "found.csv"])
def test_labels_give_their_events(name):
    events = read_labels(STORED / name).events
    assert [(e.start_s, e.end_s, e.label) for e in events] == [
        (0.5, 2.25, "sit, slowly"),
        (3, 4.125, "=wave ü"),
    ]
    assert [e.score for e in events] == ([0.75, 0.5] if name == "found.csv" else [1, 1])


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_answers_as_it_did_before_it_was_saved(name, tmp_path):
    """The default method is fitted to its examples again, so only its scores may differ."""
    model = rm.Recognizer.load(unpack(name, tmp_path))
    assert model.classes == ["jump", "walk"]
    assert sorted(example.label for example in model.examples) == ["jump", "walk"]
    assert model.grammar == rm.Grammar("walk <-> jump\nwalk: at least 1 s\n")

    motions, expected = rm.micro_doppler(STORED / "motions.nc"), ANSWERS[name]
    halves = motions[: len(motions) // 2], motions[len(motions) // 2 :]
    answers, events = [*map(model.classify, halves)], model.recognize(motions)
    is_refitted = model.method.name == "default"
    assert [a.best_label for a in answers] == [label for label, _ in expected["halves"]]
    for event, (*times, label, _) in zip(events, expected["events"], strict=True):
        assert event.label == label
        assert [event.start_s, event.end_s] == approx(times, abs=0.4 if is_refitted else 0.11)
    if not is_refitted:
        assert [a.score for a in answers] == approx([a[1] for a in expected["halves"]], abs=2e-3)
        assert [e.score for e in events] == approx([e[3] for e in expected["events"]], abs=0.02)


def test_a_trained_trunk_gives_the_features_that_it_gave_at_the_release(tmp_path):
    rm.Recognizer.load(unpack("trained.safetensors", tmp_path)).save(tmp_path / "2.safetensors")
    levels = np.random.default_rng(60).random((60, 96), np.float32) ** 8
    for name in "trained.safetensors", "2.safetensors":
        extractor = rm.Recognizer.load(tmp_path / name).method.extractor
        [trunk] = extractor.tuned
        stages = trunk(levels, {})
        assert [s.mean() for s in stages] == approx([0.216833, 0.128564, 1.3086], rel=1e-4)
        assert [s[-1].std() for s in stages] == approx([0.426219, 0.218792, 0.951525], rel=1e-4)
        assert extractor.base.classes == ("jump", "walk")


def test_a_stored_model_still_takes_new_classes(tmp_path):
    model = rm.Recognizer.load(unpack("trained.safetensors", tmp_path))
    model.add("both", [STORED / "motions.nc"])
    assert model.classes == ["both", "jump", "walk"]
    assert model.classify(STORED / "motions.nc").best_label == "both"


def replace_once(content, old, new):
    assert content.count(old) == 1
    return content.replace(old, new)


def test_a_newer_model_is_refused(tmp_path):
    path = unpack("trained.safetensors", tmp_path)
    path.write_bytes(replace_once(path.read_bytes(), b'"version":"1"', b'"version":"3"'))
    with pytest.raises(rm.RadarMotionError, match=NEWER.replace("2", "3")):
        rm.Recognizer.load(path)


def test_a_newer_take_is_refused(tmp_path):
    notes = replace_once((STORED / "point.json").read_bytes(), b'"version": 1', b'"version": 2')
    (tmp_path / "point.json").write_bytes(notes)
    with pytest.raises(rm.RadarMotionError, match=NEWER):
        rm.open(shutil.copy(STORED / "point.bin", tmp_path))


def test_a_newer_map_is_refused(tmp_path):
    path = shutil.copy(STORED / "motions.nc", tmp_path)
    with h5py.File(path, "r+") as file:
        attributes = file["power_db"].attrs
        attributes["axes"] = json.dumps(json.loads(attributes["axes"]) | {"version": 2})
    with pytest.raises(rm.RadarMotionError, match=NEWER):
        rm.micro_doppler(path)


def test_newer_labels_are_refused(tmp_path):
    header, *rows = (STORED / "true.csv").read_bytes().splitlines()
    lines = [header + b",format_version", *(row + b",2" for row in rows)]
    (tmp_path / "true.csv").write_bytes(b"\n".join(lines))
    with pytest.raises(rm.RadarMotionError, match=NEWER):
        read_labels(tmp_path / "true.csv")


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_saved_again_in_the_present_format_answers_the_same(run, name, tmp_path):
    old = rm.Recognizer.load(path := unpack(name, tmp_path))
    old.save(again := tmp_path / f"again-{name}")
    assert [run("inspect", p, "--json").json["format_version"] for p in (path, again)] == [1, 2]
    motions = rm.micro_doppler(STORED / "motions.nc")
    # Version 1 enrolled long takes whole. Unless fitted again, it must go on getting them whole.
    long = old.preprocessing.clip(old.open(motions))
    long = rm.Clip.join([long, *[long[:2]] * 150])
    whole = (old if old.method.name == "default" else old.method).predict([long]).logits
    np.testing.assert_allclose(rm.Recognizer.load(again).predict([long]).logits, whole, atol=1e-5)
