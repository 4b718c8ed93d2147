"""How a config comes by its antenna layout, and that it never guesses one."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import radarmotion as rm
from radarmotion.capture.boards import BOARDS
from radarmotion.capture.config import read_config
from radarmotion.capture.config_files import parse_text
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.capture.take import write_take
from radarmotion.core.errors import ConfigError
from radarmotion.simulate.room import Room
from radarmotion.simulate.takes import simulate_room
from tests.capture import files as f

ROOM = SHIPPED_CONFIGS["room-60ghz"].read_text()
NAMELESS = ROOM.replace("% Board: IWR6843ISK\n", "")
ISK, AOP = BOARDS["IWR6843ISK"], BOARDS["IWR6843AOP"]
AOP_LINES = """
antGeometry0 -1 -1 0 0 -3 -3 -2 -2 -1 -1 0 0
antGeometry1 -1 0 -1 0 -3 -2 -3 -2 -3 -2 -3 -2
antPhaseRot 1 -1 1 -1 1 -1 1 -1 1 -1 1 -1
"""
LOW_POWER_LINES = """
antGeometryCfg 0 0 1 1 0 2 0 1 1 2 0 3 2.418 2.418
compRangeBiasAndRxChanPhase 0.0 1 0 -1 0 1 0 -1 0 1 0 -1 0
"""


def antennas_of(text):
    return parse_text(text).waveform.antennas


def with_toml(folder, cfg, toml):
    (folder / "radar.cfg").write_text(cfg)
    (folder / "radar.toml").write_text(f'base = "radar.cfg"\n[antennas]\n{toml}')
    return read_config(folder / "radar.toml")


def test_room_60ghz_sees_a_room_in_three_dimensions():
    waveform = read_config("room-60ghz").waveform
    assert (waveform.angles, waveform.antennas) == (("azimuth", "elevation"), ISK)
    assert (waveform.max_range_m, waveform.max_velocity_m_s) == approx((7.68, 3.52), abs=0.01)
    assert read_config("room-60ghz-aop").waveform.antennas == AOP


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("", None),
        ("% Platform:xWR68xx", None),  # An ISK or an ODS.
        ("% Platform:xWR18xx_AOP", None),
        ("% Platform:xWR68xx_AOP", AOP),
        ("%board = iwr6843-isk ", ISK),
        ("# Board: AWR6843AOPEVM % on the shelf", AOP),
        ("% Board: IWR1843", ISK),
        ("% Platform:xWR18xx", None),  # Copied from a config for another band.
    ],
)
def test_only_a_comment_that_leaves_no_doubt_names_the_board(comment, expected):
    assert antennas_of(f"{comment}\n{NAMELESS}") == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("% Board: IWR6843ODS", "no antenna layout for the board 'IWR6843ODS'"),
        ("% Board: IWR6843", "no antenna layout"),
        ("% Board: xWR1642", "has 2 TX and 4 RX, but the waveform uses TX 3"),
        (AOP_LINES.replace("-3 -3 -2 -2", "-3 -2 -2 -2"), "must share the receivers"),
        (AOP_LINES + "sensorPosition 200 0 15", "height_m from 0 to 20"),
    ],
)
def test_a_layout_that_cannot_be_is_reported_and_spoils_no_map(line, cause):
    config = parse_text(f"{NAMELESS}\n{line}")
    (problem,) = config.problems
    assert (config.waveform.antennas, problem.spoils_results) == (None, False)
    assert cause in str(problem)


def test_the_lines_of_tis_demos_state_the_same_layouts_as_our_table():
    stated = antennas_of(NAMELESS + AOP_LINES + "sensorPosition 2 0 15")
    assert stated == replace(AOP, height_m=2, tilt_deg=15)
    stated = antennas_of(f.LOW_POWER_CFG + LOW_POWER_LINES + "sensorPosition 0 0 1.9 0 10")
    assert stated.spacing_m == approx(2.418e-3)
    mount = {"height_m": 1.9, "tilt_deg": 10, "slot_period_s": 34e-6}
    assert stated == replace(BOARDS["xWRL6432BOOST"], spacing_m=stated.spacing_m, **mount)


def test_a_measured_calibration_is_what_undoes_the_phases():
    line = "compRangeBiasAndRxChanPhase 0.06 " + "1 0 " * 5 + "0 0.9 " + "1 0 " * 6
    expected = np.ones(12, complex)
    expected[5] = -1j
    assert antennas_of(ROOM + line).gains.ravel() == approx(expected)


def test_a_board_named_in_a_toml_gets_the_receivers_coding_and_mount_of_its_base(tmp_path):
    cfg = NAMELESS.replace("channelCfg 15", "channelCfg 10") + "sensorPosition 2 0 15"
    config = with_toml(tmp_path, cfg, 'board = "IWR6843AOP"\ntilt_deg = 5')
    antennas = pickle.loads(pickle.dumps(config)).waveform.antennas
    assert (antennas.rx, antennas.height_m, antennas.tilt_deg) == (((-1, 0), (0, 0)), 2, 5)
    bpm = f.LOW_POWER_CFG.replace("128 1 28", "128 4 28")
    waveform = with_toml(tmp_path, bpm, 'board = "IWRL6432"').waveform
    assert (waveform.angles, waveform.slot_period_s) == (("azimuth", "elevation"), approx(34e-6))


def test_a_toml_states_a_layout_of_ones_own(tmp_path):
    toml = "tx = [[0, 0], [0, 1.5], [4, 0]]\nrx = [[0, 0], [1, 0], [2, 0], [3, 0]]\nheight_m = 1.2"
    waveform = with_toml(tmp_path, NAMELESS, toml).waveform
    assert waveform.antennas.virtual(waveform.tx_masks, 1)[5].tolist() == [1, 1.5]
    assert waveform.antennas.height_m == 1.2


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("height_m = 1", "Expected a `board`, or `tx` and `rx`"),
        ('board = "IWR6843AOB"', "IWR6843AOP"),
        ('board = "BGT60TR13C"', "has 1 TX and 3 RX"),
        ("tx = [0, 0]\nrx = [[0, 0]]", "Expected lists in antennas.tx"),
        ("tx = [[0, 0]]\nrx = [[0, 0, 1]]", "places such as"),
        ('board = "IWR6843ISK"\nphases_deg = [[0, 180]]', "3 lists"),
        ('board = "IWR6843ISK"\nspacing_m = 2.5', "Check the value and its unit"),
        ('board = "IWR6843ISK"\nheight = 1', "height_m"),
    ],
)
def test_a_wrong_table_of_antennas_is_refused_by_its_cause(tmp_path, toml, cause):
    with pytest.raises(ConfigError, match=cause):
        with_toml(tmp_path, NAMELESS, toml)


def test_a_take_keeps_its_board_and_height_even_if_its_config_is_named_again(tmp_path):
    take = simulate_room(Room(radar_height_m=1.7), read_config("room-60ghz-aop"), duration_s=0.2)
    write_take(path := tmp_path / "take.bin", take)
    for config in (None, "room-60ghz-aop"):
        assert rm.open(path, config).waveform.antennas == replace(AOP, height_m=1.7)


def test_real_configs_get_a_layout_only_where_they_tell_it(real_data):
    paths = sorted((real_data / "configs").glob("xwr*.cfg"))
    configs = {path.stem: read_config(path) for path in paths}
    assert not [p for config in configs.values() for p in config.problems if p.code == "antennas"]
    assert {name for name, config in configs.items() if config.waveform.angles} == {
        *("xwr14xx_radical", "xwr18xx_pyradar_3tx", "xwr18xx_capture_std"),
        *("xwr68xx_tracking_bpm", "xwrl6432_classify", "xwrl6432_vitals"),
    }
    folder = real_data / "raw/infineon-reflectors/2_reflectors20251027-150925"
    assert rm.open(folder).waveform.antennas == BOARDS["BGT60TR13C"]
    assert read_config(real_data / "configs/infineon_sequence.json").waveform.antennas is None
