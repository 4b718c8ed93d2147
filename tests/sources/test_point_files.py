import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.points import rows
from radarmotion.cli.inspection import DatasetOptions, inspect_path
from radarmotion.core.errors import DataError, RadarMotionError
from radarmotion.core.maps import Kind
from radarmotion.core.points import Z
from radarmotion.feature_files import plan_jobs, write_all
from radarmotion.preprocess.preprocessing import Preprocessing
from radarmotion.sources.point_files import open_point_file
from radarmotion.sources.readers import open_source
from tests.capture import board_files as files
from tests.capture.board_files import cloud, packet

POINT = (0.5, 2.0, 0.25, -1.0, 20.0)
HEADER = "frame,x,y,z,doppler,snr_db"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table(header, row, frames=range(4)):
    """Two points a frame, 0.1 s apart."""
    lines = [row.format(f=f, n=n, s=f / 10, ms=100 * f) for f in frames for n in range(2)]
    return "\n".join([header, *lines, ""])


def contents(take):
    blocks = list(take.read())
    return np.concatenate([b.values for b in blocks]), np.concatenate([b.counts for b in blocks])


def facts(path):
    return inspect_path(path, None, DatasetOptions(), False).to_json()


def features(path, kind, out, **scene):
    jobs = plan_jobs([path], [kind], out)
    assert [error for _, error in write_all(jobs, None, rm.Scene(**scene))] == [None]
    return jobs[0].out


@pytest.mark.parametrize(
    ("header", "row", "period_s"),
    [
        ("Frame #,# Obj,X,Y,Z,Doppler,Intensity", "{f},2,0.5,2,0.25,-1,100", None),
        ("frame,DetObj#,x,y,z,v,snr,noise", "{f},{n},0.5,2,0.25,-1,200,400", None),
        ("FrameIndex,PointIndex,X,Y,Z,Velocity,SNR", "{f},{n},0.5,2,0.25,-1,20", None),
        ("frame,timestamp_ms,x,y,z,doppler,power,zone", "{f},{ms},0.5,2,0.25,-1,100,bed", 0.1),
        ("timestamp_s,frame_id,x_m,y_m,z_m,doppler_mps,snr_db", "{s},{f},.5,2,.25,-1,20", 0.1),
        ("FrameID,Timestamp,X,Y,Z,Doppler", "{f},2026-01-08T10:30:4{s}+01:00,.5,2,.25,-1", 0.1),
        ("Timestamp,NumFrame,X,Y,Z,Doppler", "1734208812{f}00.2,{n},0.5,2,0.25,-1", 0.1),
        ("t\tx (cm)\ty (cm)\tz (cm)\tspeed (km/h)", "{s}\t50\t200\t25\t-3.6", 0.1),
        ("Take 3\n\nTime [s];X [m];Y [m];Z [m];Doppler [m/s]", "0,{f};0,5;2;0,25;-1\n;;;;", 0.1),
        ("fN,target_x,speed,sx,sy,sz,doppler", "{f},9,9,0.5,2,0.25,-1", None),
        ('"frame","x","y","z","v"', '"{f}","0,5","2","0,25","-1"', None),
        ("# frame x y z velocity", "  {f}  0.5 2 0.25 -1", None),
        ("fn,range,azimuth,elevation,doppler", "{f},2.076656,14.03624,6.91441,-1", None),
        ("fn,Range,Azimuth,Elevation,Doppler", "{f},2.076656,0.244979,0.120679,-1", None),
        (
            "%time,field.frame_id,field.point_id,field.x,field.y,field.z,field.velocity,"
            "field.doppler_bin,field.intensity",
            "1561686184{f}000{n}0000,ti_mmwave,{n},2,-0.5,0.25,-1,7,20.0001",
            0.1,
        ),
    ],
)
def test_tables_as_people_save_them(tmp_path, header, row, period_s):
    take = open_point_file(write(tmp_path / "a.csv", table(header, row, range(8))))
    values, counts = contents(take)
    assert values == approx(np.tile(POINT, (16, 1)), abs=1e-3)
    assert (counts.tolist(), take.frame_period_s, take.problems) == ([2] * 8, period_s, ())


def test_ros_text_is_turned_to_our_axes(tmp_path):
    take = open_point_file(write(tmp_path / "a.txt", files.ros_text(10)))
    assert (take.frames, take.points, take.frame_period_s) == (10, 20, 0.04)
    assert contents(take)[0][0] == approx([-0.5, 2, 0.25, -0.6, 21.5])


def test_strengths_that_only_their_size_tells_must_agree_or_be_stated(tmp_path):
    texts = (table("frame,x,y,v,snr", f"{{f}},1,2,1,{snr}") for snr in (99.5, 100.5))
    paths = [write(tmp_path / f"{n}.csv", text) for n, text in enumerate(texts)]
    with pytest.raises(DataError, match=r"looks like db, but .* looks like power"):
        Preprocessing(inputs=(Kind.POINTS,)).fit(map(open_source, paths))
    write(tmp_path / "axes.json", '{"scale": "power"}')
    assert [rm.points(path).snr_db[0] for path in paths] == approx([20, 20], abs=0.03)


@pytest.mark.parametrize("chunk", [30, 1 << 20])
def test_garbled_rows_are_counted_and_empty_frames_are_silence(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(rows, "_CHUNK_CHARACTERS", chunk)
    good = ",0.5,2,0.25,-1,20"
    lines = [HEADER, f"7{good}", f"7{good}", f"9999{good}", f"7{good}", "8,0,0,0,0,0", "9,,,,,"]
    lines += ["9,0.5,2", "9,1,2,0,4000,20", "9,1,x\0,0,1,20", f"9{good}9{good}", HEADER]
    lines += [f"12{good}", f"12{good}", f"1{good}", f"1{good}", "2,0.5"]
    take = open_point_file(write(tmp_path / "a.csv", "\r\n".join(lines)))
    assert contents(take)[1].tolist() == [3, 0, 0, 0, 0, 2, 2]
    assert [problem.code for problem in take.problems] == ["garbled-rows", "frames-restart"]
    assert take.problems[0].message.startswith("6 garbled")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (HEADER, "found 0"),
        (table(HEADER, "{f},500,2000,250,-1,20"), "name the unit"),
        (table(HEADER, "{f},1,2,0,1,20", [n * 37 % 100 for n in range(200)]), "Sort"),
        (table(HEADER, "{f},1,2,0,1,20", range(0, 10**8, 10**6)), "the limit is 50,000,000"),
        (table("frame,x,y,z", "{f},1,2,0"), "lacks a column"),
    ],
    ids=["empty", "millimetres", "unsorted", "endless", "no-speed"],
)
def test_tables_that_cannot_be_takes_say_why(tmp_path, text, complaint):
    with pytest.raises(DataError, match=complaint):
        open_source(write(tmp_path / "a.csv", text))


@pytest.mark.parametrize("period_s", [0.1, 0.055, 1 / 30])
@pytest.mark.parametrize("counts_silence", [True, False])
def test_jittering_clocks_give_one_period_and_keep_pauses(tmp_path, period_s, counts_silence):
    rng = np.random.default_rng(0)
    for length in (40, 3000):
        frames = np.flatnonzero(np.arange(length) % 30 < 22)
        times = 1.7e9 + (frames + rng.uniform(0, 0.2, len(frames))) * period_s
        numbers = frames if counts_silence else np.arange(len(frames))
        lines = (f"\n{n},{time:.6f},1,2,1" for n, time in zip(numbers, times, strict=True))
        take = open_point_file(
            write(tmp_path / f"{length}.csv", "frame,time,x,y,v" + "".join(lines))
        )
        assert take.frame_period_s == approx(period_s, abs=1e-8)
        assert np.array_equal(np.flatnonzero(contents(take)[1]), frames)


@pytest.mark.parametrize(
    "stamp",
    [lambda n: 0.1 * max(n, 34 * (n > 30)), lambda n: (n + 7) // 10, lambda n: 0.3 * (n // 3)],
    ids=["hiccup", "whole-seconds", "bursts"],
)
def test_a_late_clock_puts_no_pause_between_numbered_frames(tmp_path, stamp):
    lines = "".join(f"\n{n},{stamp(n)},1,2,1" for n in range(200))
    take = open_point_file(write(tmp_path / "a.csv", "frame,time,x,y,v" + lines))
    assert (take.steps, take.frame_period_s) == (200, 0.1)


def test_a_stream_has_its_period_from_its_clock_if_no_config_fits(tmp_path):
    data = b"".join(packet(n, cloud(POINT), cycles=n * 20_000_000) for n in range(200, 230))
    path = write(tmp_path / "a.dat", data)
    assert open_point_file(path).frame_period_s == 0.1
    config = write(tmp_path / "a.cfg", files.CONFIG)
    assert [problem["code"] for problem in facts(path)["problems"]] == ["other-config"]
    with pytest.raises(RadarMotionError, match="holds a board's points"):
        rm.open(path)
    assert [open_point_file(path, c).frame_period_s for c in (None, config)] == [0.1, 0.05]


def test_doppler_bins_are_never_taken_for_speeds(tmp_path):
    data = packet(1, files.OLD_POINTS, files.SDK_1, 0xA1642)
    path = write(tmp_path / "a.bin", data)
    assert rm.points(path).doppler_index[0] == -3
    with pytest.raises(DataError, match="only its config"):
        rm.micro_doppler(path)
    write(tmp_path / "a.cfg", files.CONFIG)
    wavelength_m = 3e8 / 61.16e9
    assert rm.points(path).velocity_m_s[0] == approx(-3 * wavelength_m / (32 * 387e-6), rel=0.01)


def test_heat_maps_have_physical_axes_and_lost_frames(tmp_path):
    cells = np.full((32, 16), 1920, "<u2")
    cells[10, 2] += 192  # Twice the magnitude, as 12 antennas are summed and divided by 16.
    data = b"".join(packet(n, {5: cells.tobytes()}) for n in (1, 2, 4))
    path = write(tmp_path / "a.dat", data)
    with pytest.raises(DataError, match="no config with that many"):
        open_source(path)
    write(tmp_path / "a.cfg", files.CONFIG)
    maps = rm.range_doppler(path)
    peak = maps[0][maps[0].argmax(...)]
    assert float(peak - maps[0].min()) == approx(6.02, abs=0.01)
    assert float(peak.range_m) == approx(10 * 3e8 * 2e6 / (2 * 80e12 * 32), rel=0.01)
    assert float(peak.velocity_m_s) == approx(2 * 0.396, rel=0.01)
    assert np.isnan(maps[2]).all() and rm.micro_doppler(path).shape == (4, 16)


@pytest.mark.parametrize("second", [range(1, 21), range(11, 21)], ids=["cumulative", "apart"])
def test_a_folder_of_replays_is_one_take(tmp_path, second):
    write(tmp_path / "replay_9.json", files.replay(range(1, 11)))
    write(tmp_path / "replay_10.json", files.replay(second))
    take = open_point_file(tmp_path)
    assert contents(take)[0][:, 1] == approx(2 + np.arange(1, 21) / 1000)
    assert (take.frame_period_s, take.problems) == (0.05, ())


def test_a_damaged_replay_keeps_its_other_frames(tmp_path):
    text = files.replay(range(1, 11), config="").replace("2.003", "2.0?3")[:-120]
    take = open_point_file(write(tmp_path / "a.json", text))
    assert (take.frames, take.steps, take.frame_period_s) == (8, 9, 0.04)
    assert [problem.code for problem in take.problems] == ["damaged-packets", "lost-frames"]


def test_every_kind_of_file_is_a_take_in_class_folders(tmp_path):
    write(tmp_path / "wave/a.csv", table(HEADER, "{f},1,2,0,1,20"))
    write(tmp_path / "wave/a.labels.csv", "start_s,end_s,label\n0,0.2,wave\n")
    write(tmp_path / "wave/b.dat", packet(1, cloud(POINT)))
    write(tmp_path / "wave/b.points.csv", table(HEADER, "{f},1,2,0,1,20"))
    for number in (1, 2):  # Both begin at frame 1, and differ.
        write(tmp_path / f"push/replay_{number}.json", files.replay([1, 2], y_m=number))
        write(tmp_path / f"push/monday/pHistBytes_{number}.bin", packet(number, cloud(POINT)))
    data = rm.Dataset.open(tmp_path)
    assert [(entry.label, entry.path.name, bool(entry.events)) for entry in data] == [
        ("push", "replay_1.json", False),
        ("push", "replay_2.json", False),
        ("push", "monday", False),
        ("wave", "a.csv", True),
        ("wave", "b.dat", False),
    ]
    assert data.kinds == (Kind.MICRO_DOPPLER, Kind.RANGE_TIME, Kind.POINTS)


def test_a_model_from_tables_names_a_stream_of_the_same_motion(tmp_path):
    rng = np.random.default_rng(0)

    def gesture(sign):
        speeds = sign * np.sin(np.linspace(0, np.pi, 30)) * rng.uniform(1.2, 1.6)
        return [[(0, 2, 0, v * share, 25) for share in rng.uniform(0.3, 1, 6)] for v in speeds]

    for label, sign in [("pull", 1), ("push", -1)]:
        for take in range(3):
            points = [(n, n / 20, *p) for n, frame in enumerate(gesture(sign)) for p in frame]
            text = "".join(f"\n{','.join(map(str, point))}" for point in points)
            write(tmp_path / f"data/{label}/{take}.csv", "frame,time,x,y,z,v,snr_db" + text)
    rm.Recognizer.enroll(tmp_path / "data").save(tmp_path / "m.safetensors")
    packets = (packet(n, cloud(*f), cycles=n * 10_000_000) for n, f in enumerate(gesture(-1)))
    take = write(tmp_path / "a.dat", b"".join(packets))
    answer = rm.Recognizer.load(tmp_path / "m.safetensors").classify(take, closed_set=True)
    assert answer.label == "push"


def test_raw_samples_and_their_table_show_a_model_the_same_points(run, tmp_path):
    options = ["jump", "--config", "room-60ghz", "--seconds", "1", "--people", "1", "--takes", "1"]
    run("simulate", *options, "--out", tmp_path / "raw")
    run("simulate", *options, "--out", tmp_path / "table", "--features", "points")
    (raw,), (saved,) = (rm.Dataset.open(tmp_path / name) for name in ("raw", "table"))
    expected, found = (take.source.whole(Kind.POINTS) for take in (raw, saved))
    assert (found.axes, saved.events) == (expected.axes, raw.events)
    assert found.power_db.any() and found.power_db == approx(expected.power_db, abs=1e-4)


def test_the_nearest_statement_of_the_radars_height_wins(tmp_path):
    path = write(tmp_path / "a.csv", table(f"{HEADER},radar_height_m", "{f},0,2,0,1,20,1.5"))

    def height_m(**scenes):
        return open_source(path, **scenes).whole(Kind.POINTS).power_db[0, 0, Z] + 1

    assert (height_m(), height_m(kept=rm.Scene(height_m=2))) == (1.5, 2)
    write(tmp_path / "axes.json", '{"height_m": 2.5}')
    assert height_m(kept=rm.Scene(height_m=2)) == 2.5
    assert height_m(scene=rm.Scene(height_m=3)) == 3


def test_what_features_writes_opens_as_the_same_take(tmp_path):
    frames = [cloud(*[(0.1, 2, 0.3, n / 7, 20.1)] * (n % 4 > 0)) for n in range(13)]
    path = write(tmp_path / "in/a.dat", b"".join(map(packet, range(13), frames)))
    write(tmp_path / "in/a.cfg", files.CONFIG)
    scene = {"height_m": 2, "tilt_deg": 10}
    source = open_source(path, scene=rm.Scene(**scene))
    for kind, name in [(Kind.POINTS, "a.csv"), (Kind.MICRO_DOPPLER, "a.nc")]:
        grid = Preprocessing(inputs=(kind,)).fit([source])
        saved = open_source(features(path, kind, tmp_path / name, **scene))
        found, expected = (rm.Clip.join([*grid.blocks(each)]) for each in (saved, source))
        assert found.levels[kind] == approx(expected.levels[kind], abs=1e-6)
    assert open_source(tmp_path / "a.csv").fingerprint() == source.fingerprint()
    assert features(path, Kind.POINTS, tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert features(path, Kind.POINTS, tmp_path / "folder").name == "a.points.csv"
    with pytest.raises(RadarMotionError, match=r"not as \.nc"):
        features(path, Kind.POINTS, tmp_path / "b.nc")


@pytest.mark.parametrize("suffix", [".csv", ".dat"])
def test_memory_does_not_grow_with_the_take(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(rows, "_CHUNK_CHARACTERS", 1 << 14)
    peaks, points = [], cloud(*[POINT] * 20)
    for frames in (2100, 6300):
        if suffix == ".csv":
            content = table(HEADER, "\n".join(["{f},1,2,0,1,20"] * 2), range(frames))
        else:
            content = b"".join(packet(n, points) for n in range(frames))
        source = open_source(write(tmp_path / f"{frames}{suffix}", content))
        tracemalloc.start()
        assert sum(len(block) for block in source.points()) == frames
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("name", "frames", "points", "period_s", "problems"),
    [
        ("xwr18xx-visualizer/stream.dat", 117, 15_789, 0.1, []),
        ("xwr68xx-heat-map/radar_data.dat", 39, 0, 0.25, []),
        ("xwr16xx-sdk1/oob_output_data.bin", 347, 8763, 0.1, ["no-speed-scale"]),
        ("xwrl6432/pHistBytes_1.bin", 100, 404, None, ["no-time-scale"]),
        ("xwr68xx-replay/replay_1.json", 100, 144, 0.1, ["frames-restart"]),
        ("xwr68xx-replay", 200, 359, 0.1, ["frames-restart"]),
        ("xwr68xx-tracker/replay_18.json", 100, 4005, 0.055, []),
        ("xwr68xx-tracker", 200, 7825, 0.055, ["lost-frames"]),
        (
            "tables/mhomeges-garbled-end.csv",
            1459,
            24_267 - 52,
            None,
            ["garbled-rows", "frames-restart", "no-time-scale"],
        ),
        ("tables/assembly.csv", 174, 1499, 0.1, []),
    ],
)
def test_real_files_give_their_figures(real_data, name, frames, points, period_s, problems):
    found = facts(real_data / "points-as-found" / name)
    assert (found["frames"], found["points"], found["frame_period_s"]) == (frames, points, period_s)
    assert [problem["code"] for problem in found["problems"]] == problems


def test_real_files_give_their_values(real_data):
    folder = real_data / "points-as-found"
    first = rm.points(folder / "xwr18xx-visualizer/stream.dat").query("frame == 0")
    assert len(first) == 136
    assert first.iloc[0].tolist() == approx([0, 0, -0.015, 0.041, 0, 0, 41.9], abs=1e-4)
    for name, crowded in [("replay_18.json", 55), ("replay_21.json", 100)]:
        tracks = open_point_file(folder / "xwr68xx-tracker" / name).frames_by_tracks
        assert sum(frames for count, frames in tracks.items() if count > 1) == crowded
    maps = rm.range_doppler(folder / "xwr68xx-heat-map/radar_data.dat")
    assert maps.shape == (39, 16, 512)
    # A Hann window leaks a static echo into the next Doppler bins at about half its size.
    assert float((maps[:, 8, 2] - maps[:, 9, 2]).mean()) == approx(5.5, abs=0.6)
    stored = pd.read_csv(folder / "tables/assembly.csv")
    assert rm.points(folder / "tables/assembly.csv").snr_db.tolist() == approx(stored.snr / 10)
