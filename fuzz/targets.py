"""A target for each parser. Any input must end in a result, or in one of our own errors."""

import io
import json
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageOps
from scipy.io import wavfile

from radarmotion._runtime.tables import read_table
from radarmotion.capture.config import RadarConfig
from radarmotion.capture.config_files import parse_file, parse_text
from radarmotion.capture.dialects.take_json import TakeNotes
from radarmotion.capture.opening import open_recording
from radarmotion.capture.packets import Assembler
from radarmotion.capture.points.uart import PacketParser
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.checks.config import check_config
from radarmotion.checks.description import describe_config
from radarmotion.checks.recording import check_recording
from radarmotion.core.errors import RadarMotionError
from radarmotion.core.maps import Kind
from radarmotion.data.dataset import Dataset
from radarmotion.devices.dca1000 import wire
from radarmotion.devices.dca1000.collector import Collector
from radarmotion.devices.ti.console import check_reply, complaints_in
from radarmotion.events.grammar import Grammar
from radarmotion.events.labels import read_labels
from radarmotion.events.zone_files import read_zones
from radarmotion.live.webhook import Webhook
from radarmotion.simulate.bvh import read_bvh
from radarmotion.sources.point_files import is_point_file
from radarmotion.sources.readers import open_source
from tests.capture import board_files, files

CUBE = files.scene((2, 8, 1, 2, 8))
CONFIG = parse_text(files.cfg_for(CUBE))
assert isinstance(CONFIG, RadarConfig)

BVH = """\
HIERARCHY
ROOT Hips
{
OFFSET 0 0 0
CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
JOINT Spine
{
OFFSET 0 10 0
CHANNELS 3 Zrotation Xrotation Yrotation
End Site
{
OFFSET 0 5 0
}
}
}
MOTION
Frames: 4
Frame Time: 0.01
0 90 0 0 0 0 0 0 0
1 90 0 0 5 0 0 9 0
2 90 0 0 6 0 0 9 0
3 90 0 0 7 0 0 9 0
"""


@dataclass(frozen=True)
class Target:
    file_name: str
    read: Callable[[Path], object]
    seeds: list[str | bytes]
    """Inputs that are read without an error."""

    @property
    def seed_bytes(self) -> list[bytes]:
        return [seed.encode() if isinstance(seed, str) else seed for seed in self.seeds]

    def parse(self, data: bytes, folder: Path) -> None:
        if not (folder / "take.npy").exists():
            np.save(folder / "take.npy", np.arange(96.0).reshape(8, 12))
        (folder / self.file_name).write_bytes(data)
        self.read(folder / self.file_name)

    def run(self, data: bytes, folder: Path) -> None:
        with suppress(RadarMotionError):
            self.parse(data, folder)


def read_config(path: Path) -> None:
    parsed = parse_file(path)
    config = parsed.config if isinstance(parsed, TakeNotes) else parsed
    if isinstance(config, RadarConfig):
        check_config(config)
        json.dumps(describe_config(config), allow_nan=False)
        config.require_decodable()
        if config.frame_bytes <= 1 << 18:
            config.layout.decode(bytes(config.frame_bytes), config.waveform).cube()


def read_recording(path: Path, config: RadarConfig | None = CONFIG) -> None:
    recording = open_recording(path, config)
    check_recording(recording)
    for block in recording.blocks(stop=64):
        assert np.isfinite(block.cube()).all()


def read_points(path: Path) -> None:
    if not is_point_file(path):
        return
    source = open_source(path)
    for maps in islice(source.blocks(source.kinds), 3):
        assert not any(np.isinf(each.power_db).any() for each in maps.values())
    if source.points and (steps := source.steps(Kind.POINTS)) < 5000:
        blocks = list(source.points())
        assert sum(map(len, blocks)) == steps
        assert all(len(block.values) == block.counts.clip(0).sum() for block in blocks)


def read_packets(path: Path) -> None:
    """A replay if it begins as one, and else a serial stream, whose cuts must not matter."""
    if (data := path.read_bytes()).startswith(b"{"):
        return read_points(path.replace(path.with_suffix(".json")))
    path.with_suffix(".json").unlink(missing_ok=True)
    (path.parent / "axes.json").write_text('{"velocity_step_m_s": 0.1}')
    whole, cut = PacketParser(), PacketParser()
    pieces = [p for at in range(0, len(data), 61) for p in cut.push(data[at : at + 61])]
    expected = whole.push(data) + whole.flush()
    assert [p.data for p in pieces + cut.flush()] == [p.data for p in expected]
    return read_points(path)


def assemble(path: Path) -> None:
    data, assembler, frames = path.read_bytes(), Assembler(100, patience_bytes=300), []
    for offset, length in struct.iter_unpack("<HB", data[: len(data) // 3 * 3]):
        frames += assembler.push(offset, b"\1" * length)
    frames += assembler.flush()
    assert [frame.number for frame in frames] == list(range(len(frames)))
    assert assembler.lost_bytes == sum(frame.data.count(0) for frame in frames)


def read_address(path: Path) -> None:
    """Only reads it: a sender connects once it is entered."""
    Webhook(path.read_bytes().decode(errors="surrogateescape"))


def hear_card(path: Path) -> None:
    """Datagrams, parted by line feeds, as replies and as samples."""
    collector = Collector(1 << 16, rest_s=0.02, period_s=0.04)
    for datagram in path.read_bytes().split(b"\n")[:64]:
        if reply := wire.parse(datagram):
            code, status, body = reply
            assert wire.reply(code, status, body) == datagram
            wire.parse_cue(body)
        elif len(datagram) > wire.DATA_HEADER.size:
            length, low, high = wire.DATA_HEADER.unpack_from(datagram)
            with collector.changed:
                collector.note_pause(datagram[-1] / 1000)
                collector.push(low | high << 32, b"\1" * (1 + length % 60_000))
    with collector.changed:
        collector.drain()
    fields, frames = collector.take()
    lost_bytes = sum(stop - start for start, stop in fields.get("lost", ()))
    assert lost_bytes == sum(frame.count(0) for frame in frames)


def hear_console(path: Path) -> None:
    assert all(line.isprintable() for line in complaints_in(path.read_bytes()))
    check_reply("sensorStart", path.read_bytes())


def read_take(path: Path) -> None:
    source = open_source(path)
    for kind in source.kinds:
        assert len(source.whole(kind).power_db) == source.steps(kind)


def read_axes(path: Path) -> None:
    read_take(path.with_name("take.npy"))


def read_series(path: Path) -> None:
    path.with_name("axes.json").write_text('{"sample_rate_hz": 200, "carrier_hz": 24e9}')
    read_take(path)


def written(write: Callable[[io.BytesIO], object]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def picture(colour_map: str, file_format: str) -> bytes:
    image = Image.fromarray(colormaps[colour_map](RIDGE / 40, bytes=True)[..., :3])
    return written(lambda file: ImageOps.expand(image, 6, "white").save(file, file_format))


def saved(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def configs(*texts: str) -> Target:
    return Target("config", read_config, list(texts))


def streams(*data: bytes) -> Target:
    return Target("take.bin", read_recording, list(data))


TAKE_JSON = json.dumps(TakeNotes(replace(CONFIG, planned_frames=2), [(0, 8)], {"a": 1}).to_json())
LAYOUT_TOML = "[layout]\nlanes = 2\nbits = 12\nchirps_per_block = 2\nheader_bytes = 0\n"
ANTENNA_TOML = '[antennas]\nboard = "IWR6843AOP"\ntx = [[0, 0], [2, 1.5], [4, 0]]\n'
ANTENNA_CFGS = (
    files.cfg()
    + "% Board: IWR6843ISK\nsensorPosition 2 0 15\nbpmCfg -1 1 0 1\nantPhaseRot"
    + " 1 -1" * 6,
    files.cfg() + "antGeometry0 0 1 2 3 2 3 4 5 4 5 6 7\nantGeometry1 1 1 1 1 0 0 0 0 1 1 1 1\n",
    files.LOW_POWER_CFG
    + "antGeometryCfg 0 0 1 1 0 2 0 1 1 2 0 3 2.418 2.418\ncompRangeBiasAndRxChanPhase 0"
    + " 1 0 -1 0" * 3,
)
WORDS = files.two_lanes(CUBE)
RIDGE = 40 * np.exp(-np.square(np.arange(24)[:, None] - 12 - 4 * np.sin(np.arange(30) / 3)) / 4)
TONE = np.exp(0.7j * np.arange(70))
I_AND_Q = (1000 * TONE).view(float).reshape(-1, 2).astype(np.int16)

TARGETS = {
    "cfg": configs(
        files.cfg(),
        files.LOW_POWER_CFG + "adcLogging 1 0 2 0 0",
        files.SUBFRAMES_CFG,
        *(SHIPPED_CONFIGS[name].read_text() for name in ("usb-60ghz", "usb-xwrl6432")),
        *ANTENNA_CFGS,
    ),
    "log": configs(files.LOG, files.LOG + files.TEST_SOURCE),
    "json": configs(
        files.STUDIO_JSON, files.INFINEON, files.INFINEON_SEQUENCE, files.capture_json(), TAKE_JSON
    ),
    "xml": configs(files.XML),
    "toml": configs(files.TOML + LAYOUT_TOML, files.TOML + ANTENNA_TOML),
    "stream": streams(WORDS.tobytes(), files.with_hsi(CUBE).tobytes()),
    "packet-file": streams(
        b"".join(files.packets(WORDS, (96, 96, 50))),
        b"".join(files.datagrams(np.tile(WORDS, 2), 96)),
    ),
    "glasgow": Target("take.dat", partial(read_recording, config=None), [files.glasgow_text(CUBE)]),
    "assembler": Target("packets", assemble, [struct.pack("<HBHBHB", 0, 90, 180, 90, 90, 90)]),
    "cube": Target("cube.npy", read_recording, [saved(CUBE.astype("c8")), saved(WORDS)]),
    "table": Target("a.csv", lambda path: read_table(path, ["path"]), ['x\npath;n\n"a;b";1,5\n']),
    "labels": Target(
        "labels.txt",
        read_labels,
        ["start_s,end_s,label\n0.5,1.5,walk\n2,3,sit\n", "0.5\t1.5\twalk\n", "walk, sit\n"],
    ),
    "zones": Target(
        "zones.csv", read_zones, ["zone,x_min_m,x_max_m,y_min_m,y_max_m\nbed,-1,0.5,2,4\n"]
    ),
    "index": Target("index.csv", Dataset.open, ["path,label,aspect_deg\ntake.npy,walk,45\n"]),
    "axes": Target(
        "axes.json",
        read_axes,
        [
            '{"dims": ["velocity", "time"], "time_step_s": 0.1, "zero_velocity_index": 4}',
            '{"frame_shape": [3, 4], "db_per_unit": "1/2", "approach": "last", "carrier_hz": 24e9}',
        ],
    ),
    "map": Target(
        "map.npy",
        read_take,
        [
            saved(RIDGE.astype("f2")),
            saved(np.ones((4, 5, 6), "u1")),
            written(lambda file: np.savez(file, RIDGE)),
        ],
    ),
    "picture": Target(
        "map.png",
        read_take,
        [picture("jet", "PNG"), picture("gray", "BMP"), picture("hot_r", "JPEG")],
    ),
    "iq-table": Target(
        "series.csv",
        read_series,
        [
            "Take 1\nt;I;Q\n" + "".join(f"{n};{i},5;{q}\n" for n, (i, q) in enumerate(I_AND_Q)),
            "".join(f"{i}{q:+}i\n" for i, q in I_AND_Q),
        ],
    ),
    "point-table": Target(
        "points.txt",
        read_points,
        [
            "Frame #,X,Y,Z,Doppler,Intensity\n0,0,1.3,0.1,0.356,7\n0,1,2,0,-1,90\n2,0,0,0,0,0\n",
            "t;range;azimuth;v;snr\n12:00:00,1;2;30;1,5;150\n12:00:00,2;2;-30;1;9,5\n",
            "frame time_ms x y v radar_height_m\n1 50 1 2 1 2\n2 101 1 2 1 2\n3 250 1 2 1 2\n",
            board_files.ros_text(2),
        ],
    ),
    "point-packets": Target(
        "stream.dat",
        read_packets,
        [
            b"".join(
                board_files.packet(frame, tlvs, cycles=frame * 20_000_000)
                for frame, tlvs in [
                    (1, board_files.cloud((1, 2, 0, 1, 20)) | {2: bytes(8), 5: bytes(range(32))}),
                    (2, board_files.TRACKER_POINTS),
                    (4, board_files.LOW_POWER_POINTS),
                    (5, {1000: bytes(16)}),
                ]
            ),
            board_files.packet(1, {2: bytes(8), 5: bytes(range(32))}),
            board_files.packet(1, board_files.OLD_POINTS, board_files.SDK_1, 0xA1443, 0, None),
            board_files.replay([1, 2, 4]),
        ],
    ),
    "wav": Target("series.wav", read_series, [written(lambda f: wavfile.write(f, 200, I_AND_Q))]),
    "grammar": Target("grammar.txt", Grammar.load, ["walk -> sit, walk\nsit -> walk\n"]),
    "address": Target("address", read_address, ["https://a:b%2F@[::1]:8123/api/x?y=1", "http://h"]),
    "card": Target(
        "datagrams",
        hear_card,
        [
            wire.reply(wire.Command.READ_VERSION, 0x0402),
            b"\n".join(wire.data_packet(32_767, n << 15, b"\x14") for n in range(40)),
        ],
    ),
    "console": Target(
        "reply",
        hear_console,
        ["sensorStart\n\rDebug: Init Calibration Status = 0x1ffe\n\r\nDone\n\rmmwDemo:/>"],
    ),
    "bvh": Target("motion.bvh", read_bvh, [BVH]),
}
