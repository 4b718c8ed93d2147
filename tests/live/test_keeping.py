"""The event log, and the takes that are saved around events."""

import json
import os
import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import radarmotion as rm
from radarmotion.core.errors import DataError
from radarmotion.devices.device import Delivery
from radarmotion.devices.replay import Replay
from radarmotion.events.labels import read_labels
from radarmotion.live.history import RecentFrames
from radarmotion.live.messages import FinalEvent, now
from radarmotion.live.outputs import Outputs
from radarmotion.live.watch import Watcher
from tests.live.rig import FRAME_BYTES, command_line, emulating, recognizer
from tests.live.test_watch import PATIENT_LIVE, live


def seen(label="walk", start_s=2.0, end_s=3.0, **more):
    times = {"start_time": now() - timedelta(seconds=1), "end_time": now()}
    return FinalEvent(
        start_s=start_s, end_s=end_s, label=label, score=0.9, several_people=False, **times, **more
    )


def lines_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def history(take):
    """The take, with frame 60 damaged and frames 100 to 109 missing."""
    history = RecentFrames(Replay([take]), keep_s=60)
    for frame in take.blocks(1):
        if (number := frame.first_frame) == 60:
            frame = replace(frame, lost=np.ones((1, *frame.word_map.chirps.shape[:2]), bool))
        if not 100 <= number < 110:
            history.add(number * 0.04, Delivery(frame))
    return history


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_after_a_kill_the_log_and_the_takes_are_whole_and_can_be_enrolled(take, model, tmp_path):
    log, folder, events = tmp_path / "events.jsonl", tmp_path / "takes", []
    keeping = ("--log", log, "--save-takes", folder, "--name", "hall", *PATIENT_LIVE)
    with (
        emulating(take, loop=True) as emulator,
        command_line(*live(model, emulator, *keeping)) as process,
    ):
        while len(events) < 4:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            events += [message] if (message := json.loads(line))["type"] == "event" else []
        process.kill()
        assert process.wait() == -9
    assert lines_in(log)[:4] == [event | {"radar": "hall"} for event in events]
    saved = {entry.path.name: entry for entry in rm.Dataset.open(folder)}
    stream = np.tile(take.read(0, take.frames).cube(), (3, 1, 1, 1, 1))
    for event in events:
        [marked], recording = saved[event["take"]].events, rm.open(folder / event["take"])
        assert marked.label == event["label"] and marked.end_s <= recording.duration_s + 1e-6
        assert marked.duration_s == pytest.approx(event["end_s"] - event["start_s"])
        first = round((event["start_s"] - marked.start_s) / 0.04)
        whole = recording.read(0, recording.frames).cube()
        np.testing.assert_array_equal(whole, stream[first : first + len(whole)])
    assert rm.Recognizer.enroll(folder).classes == sorted({event["label"] for event in events})
    with Outputs(log, folder) as outputs:  # Nothing stays locked, and nothing is lost.
        assert outputs.failed == {"log": 0, "takes": 0} and len(rm.Dataset.open(folder)) >= 4


def test_a_take_stops_at_a_gap_and_at_the_motion_before(history, tmp_path):
    with Outputs(save_takes=tmp_path) as outputs:
        events = seen("a", 1.0, 1.6), seen("../=b", 2.0, 3.9), seen("c", 4.6, 5.0)
        paths = [tmp_path / outputs.report(event, history).take for event in events]
    assert [rm.open(path).duration_s for path in paths] == pytest.approx([1.92, 2.4, 0.92])
    [middle] = read_labels(paths[1].with_suffix(".csv")).events
    assert (middle.start_s, middle.end_s, middle.label) == (0.4, 2.3, "../=b")
    assert rm.open(paths[1]).read(0, 60).lost.all(axis=(1, 2)).nonzero()[0].tolist() == [20]


def test_the_limit_deletes_only_what_it_wrote_and_nobody_changed(history, tmp_path):
    def save(count):
        with Outputs(save_takes=tmp_path, disk_limit_mb=4.5 * 33 * FRAME_BYTES / 1e6) as outputs:
            for _ in range(count):
                yield tmp_path / outputs.report(seen(start_s=0, end_s=1), history).take
            assert outputs.report(seen(start_s=0, end_s=3.9), history).take

    plain, corrected, tracked, copied = [next(save(1)) for _ in range(4)]
    corrected.with_suffix(".csv").write_text("start_s,end_s,label\n0,1,jump\n")
    tracked.with_suffix(".txt").write_text("0\t1\tjump\n")
    twin = copied.with_stem("20200101-000000-walk")
    for suffix in ".json", ".csv", ".bin":
        shutil.copy2(copied.with_suffix(suffix), twin.with_suffix(suffix))
    (outside := tmp_path.parent / f"{tmp_path.name}.txt").write_text("mine")
    with (tmp_path / ".saved-takes.jsonl").open("a") as ledger:
        stamp = [4, outside.stat().st_mtime_ns]
        ledger.write(f'{json.dumps({f"../{outside.name}": stamp})}\n[]\n{{"torn')
    list(save(6))
    assert all(path.exists() for path in (corrected, tracked, twin, outside))
    ours = [path for path in tmp_path.glob("*.bin") if path not in (corrected, tracked, twin)]
    assert ours and sum(path.stat().st_size for path in ours) < 4.5 * 33 * FRAME_BYTES
    assert len([*tmp_path.glob("*.json")]) == len([*tmp_path.glob("*.csv")]) == len(ours) + 3
    assert plain not in ours or rm.open(plain).frames > 33


def test_what_cannot_be_written_is_counted_and_said_once(history, tmp_path, caplog):
    with Outputs(log := tmp_path / "log", tmp_path / "takes", disk_limit_mb=0.01) as outputs:
        log.unlink()
        log.mkdir()
        assert [outputs.report(seen(), history).take for _ in range(2)] == [None, None]
        log.rmdir()
        outputs.report(seen(track=2, position_m=(0.5, 3.0), zone="bed"), history)
    assert outputs.failed == {"log": 2, "takes": 3} and caplog.text.count("Cannot") == 2
    assert lines_in(log)[0].items() >= {"track": 2, "position_m": [0.5, 3], "zone": "bed"}.items()
    assert not [*(tmp_path / "takes").glob("[!.]*")]


def test_a_log_goes_on_after_a_torn_line_and_no_other_file_is_added_to(history, model, tmp_path):
    (log := tmp_path / "log").write_text('{"type": "ev')
    with Outputs(log) as outputs:
        outputs.report(seen(), history)
    assert json.loads(log.read_text().splitlines()[1])["label"] == "walk"
    (tmp_path / "index.csv").write_text("path\n")
    with Outputs(save_takes=tmp_path / "busy"):
        for options, cause in [
            ({"log": model}, "no event log"),
            ({"log": tmp_path}, "no event log"),
            ({"log": tmp_path / "no/log"}, "Cannot write"),
            ({"save_takes": model}, "Cannot make"),
            ({"save_takes": tmp_path}, "folder of its own"),
            ({"save_takes": tmp_path / "busy"}, "Another run"),
            ({"save_takes": tmp_path / "new", "disk_limit_mb": float("nan")}, "above 0"),
            ({"name": "a/#"}, "name="),
        ]:
            with pytest.raises(rm.RadarMotionError, match=cause), Outputs(**options):
                pass


def test_a_marked_stretch_is_saved_while_it_is_kept(take, tmp_path):
    watcher = Watcher(recognizer(), Replay([take], speed=1000), seconds=4, keep_s=2)
    list(watcher.messages())
    paths = [watcher.save(2.5, 3.5, "walk", tmp_path) for _ in range(2)]
    assert len(set(paths)) == 2 and rm.Dataset.open(tmp_path)[0].events[0].duration_s == 1
    for start_s, end_s in (0.5, 1.5), (1.0, 3.0), (3.0, 2.5):
        with pytest.raises(DataError, match="no longer kept"):
            watcher.save(start_s, end_s, "walk", tmp_path)


def test_memory_is_bounded(take, monkeypatch):
    monkeypatch.setattr("radarmotion.live.history.MAX_KEPT_BYTES", 10 * FRAME_BYTES)
    history = RecentFrames(Replay([take]), keep_s=60)
    for frame in take.blocks(1):
        history.add(frame.first_frame * 0.04, Delivery(frame))
    assert len(history.around(rm.Event(0, 60, "a"), 0, 0).deliveries) == 10


def test_unknown_motion_that_is_only_shown_stays_out_of_the_outputs(take, tmp_path):
    strict = {"thresholds": {"walk": 1.0}, "show_unknown": True, "seconds": take.duration_s}
    with Outputs(log := tmp_path / "log") as outputs:
        watcher = Watcher(recognizer(), Replay([take], speed=1000), outputs=outputs, **strict)
        shown = [message.label for message in watcher.messages() if message.type == "event"]
    *events, end = lines_in(log)
    assert "unknown" in shown and end["failed"] == {"log": 0}
    assert [event["label"] for event in events] == [x for x in shown if x != "unknown"]
