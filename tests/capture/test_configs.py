import csv
import json
import re
from itertools import groupby

import pytest
from pytest import approx

from radarmotion.capture.config import config_for, read_config
from radarmotion.capture.config_files import parse_text
from radarmotion.capture.shipped import SHIPPED_CONFIGS
from radarmotion.core.errors import ConfigError
from tests.capture import files as f


def test_every_real_config_gives_its_expected_values(real_data, run):
    with (real_data / "configs/expected.csv").open() as table:
        files = [(name, list(r)) for name, r in groupby(csv.DictReader(table), lambda r: r["file"])]
    assert len(files) == 30
    for name, rows in files:
        result = run("inspect", real_data / "configs" / name, "--json")
        if "REFUSED" in rows[0]["notes"]:
            assert (result.status, "no chirp profile" in result.err) == (1, True)
            continue
        for row, facts in zip(rows, result.json.get("subframes", [result.json]), strict=True):
            found = {
                **{key: facts[key] for key in ("rx", "loops", "samples", "frame_bytes")},
                "slots_per_loop": facts["slots"],
                "frame_period_ms": 1e3 * facts.get("subframe_period_s", facts["frame_period_s"]),
                "range_resolution_m": facts["range_resolution_m"],
                "max_velocity_mps": facts["max_velocity_m_s"],
            }
            expected = {key: float(row[key]) for key in found if row[key]}
            if name.startswith("infineon"):
                # The table takes the whole sweep for sampled. A test below has the chip's slope.
                sampled_us = facts["samples"] / 2
                expected["range_resolution_m"] *= (sampled_us + 3.1125) / sampled_us
                assert found["max_velocity_mps"] == approx(expected.pop("max_velocity_mps"), 5e-3)
            if name == "studio_4lane_LogFile.txt":
                # With one loop a frame, chirps are a frame apart, and not 65 us as in the table.
                expected["max_velocity_mps"] *= 65 / 500
            assert {key: found[key] for key in expected} == approx(expected, rel=1e-3), name
            assert facts["complex"] == (row["sample_type"] == "complex")
            if row["tx_masks"] and "all" not in row["tx_masks"]:
                assert facts["tx_masks"] == [int(mask) for mask in row["tx_masks"].split()]


@pytest.mark.parametrize("text", [f.cfg(), f.LOG, f.STUDIO_JSON, f.XML, f.TOML], ids=len)
def test_the_dialects_agree(text):
    waveform = parse_text(text).waveform
    assert (waveform.rx, waveform.slots, waveform.loops, waveform.samples) == (4, 2, 16, 128)
    assert waveform.tx_masks[1] == 4
    assert waveform.range_resolution_m == approx(0.097589, rel=1e-3)
    assert waveform.centre_frequency_hz == approx(78.128e9, rel=1e-4)
    assert (waveform.loop_period_s, waveform.frame_period_s) == approx((161e-6, 0.04))


def test_the_two_infineon_schemas_agree():
    waveform = parse_text(f.INFINEON).waveform
    assert waveform == parse_text(f.INFINEON_SEQUENCE).waveform
    assert (waveform.range_resolution_m, waveform.rx) == (approx(0.032895, rel=1e-4), 3)
    older = f.INFINEON.replace("start_freq", "lower_freq").replace("end_freq", "upper_freq")
    assert parse_text(older).waveform == waveform


@pytest.mark.parametrize(
    ("start_ghz", "end_ghz", "samples", "ramp_step"),
    [(58.5, 62.5, 64, 0x91D), (58, 59.2, 128, 0x16E)],
)
def test_infineons_slope_is_the_one_that_its_tool_programs(start_ghz, end_ghz, samples, ramp_step):
    """The ramp step (RSU) counts 640 MHz / 2^20 in each cycle of the 80 MHz clock."""
    sweep = {"start_frequency_Hz": start_ghz * 1e9, "end_frequency_Hz": end_ghz * 1e9}
    document = json.loads(f.INFINEON)
    document["device_config"]["fmcw_single_shape"] |= sweep | {"num_samples_per_chirp": samples}
    slope_hz_per_s = parse_text(json.dumps(document)).waveform.slope_hz_per_s
    assert slope_hz_per_s == approx(ramp_step * 640e6 / 2**20 * 80e6, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ("1", []),
        ("1 0 2 0 0", []),
        ("0 1 0", ["streaming-off"]),
        ("2", ["streaming-off", "unknown-layout"]),
        *((values, ["adc-logging"]) for values in ("1 0", "1 1 2", "1 0 3", "1 0 2 1")),
    ],
)
def test_every_value_of_adc_logging_counts(values, codes):
    config = parse_text(f.LOW_POWER_CFG.replace("adcLogging 1", f"adcLogging {values}"))
    assert [problem.code for problem in config.problems] == codes


def test_the_low_power_part_needs_four_lanes(tmp_path):
    for lanes, codes in ((4, []), (2, ["lane-mismatch"])):
        path = f.save(tmp_path, b"", f.LOW_POWER_CFG, capture=f.capture_json(lanes, reorder=0))
        assert [problem.code for problem in config_for(path).problems] == codes


@pytest.mark.parametrize("name", SHIPPED_CONFIGS)
def test_shipped_configs_suit_their_boards(name):
    config, text = read_config(name), SHIPPED_CONFIGS[name].read_text()
    is_for_usb = config.source.match("usb-*.cfg")
    assert [problem.code for problem in config.problems] == ["streaming-off"] * is_for_usb
    assert ("\nbpmCfg" in text) == name.endswith("-60ghz")
    if "60ghz" in name:
        assert int(config.waveform.slope_hz_per_s / (2.7e9 * 900e6 / 2**26)) % 2 == 0


@pytest.mark.parametrize("chip", ["IWR6843", "AR1642"])
def test_a_60_ghz_log_counts_in_smaller_steps(chip):
    text = f.LOG.replace("AR1642", chip).replace("1435384036", "1509949440")
    waveform = parse_text(text.replace(",1243,", ",1381,")).waveform
    assert waveform.start_frequency_hz == approx(60.75e9)
    assert waveform.slope_hz_per_s == approx(1381 * 36.21e9, rel=1e-4)


def test_a_log_keeps_its_last_good_call_and_reports_other_waveforms():
    frame = "10:01:00: API:FrameConfig,0,1,0,{},8000000,0,256,{},"
    failed = parse_text(f.LOG + frame.format(64, -55))
    assert (failed.waveform.loops, failed.problems) == (16, ())
    changed = parse_text(f.LOG + frame.format(64, 0) + "01-Jan-2024 10:01:01: API:SensorStart,0,")
    assert changed.waveform.loops == 64
    assert [problem.code for problem in changed.problems] == ["several-waveforms"]


@pytest.mark.parametrize("name", sorted(f.TEXTS.keys() - {"cf.json"}))
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(name, encoding, tmp_path):
    (tmp_path / name).write_bytes(f.TEXTS[name].replace("\n", " \r\n").encode(encoding))
    assert read_config(tmp_path / name).waveform == parse_text(f.TEXTS[name]).waveform


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        (f.cfg(), f.cfg().upper().replace(" ", "\t")),
        (f.cfg(), f.cfg().replace("60.5", "60,5").replace(" 128 ", " \\\n 128 ")),
        (f.cfg(), re.sub("(?m)^", "mmwDemo:/>", f.cfg())),
        (f.cfg(), f.cfg(loops=99) + f.cfg()),
        (f.INFINEON, f'// "lab" \n{f.INFINEON[:-1]}, "url": "a//b,]", /* x */ }}'),
        (f.TOML, f"```toml\n{f.TOML}```".replace(" ", "\xa0")),
        (f.XML, f.XML.replace("60.5", "60,5")),
        (f.STUDIO_JSON, f.STUDIO_JSON.replace("60.5", '"60,5"').lower()),
        (f.TOML, f.TOML.replace("samples = 128", 'Samples = "128"')),
    ],
    ids=len,
)
def test_files_as_people_type_them(clean, typed):
    assert parse_text(typed).waveform == parse_text(clean).waveform


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (f.cfg().replace(" 5000 0 0 30", " 5000"), "14 values after profileCfg on line 8"),
        (f.cfg().replace(" 128 5000 0 0 30", ""), "but found 9"),
        (f.TOML + "[layout]\nchirps_per_block = 0", "at least one chirp"),
        (f.cfg(slope="fast"), "value 8 of profileCfg on line 8"),
        (f.cfg(slope=-60), "negative slope"),
        (f.cfg().replace("5000", "5,000"), "digits only"),
        (f.cfg().replace("chirpCfg 1 1", "chirpCfg 2 2"), "chirp 1, which is not defined"),
        (f.cfg(loops=255), "41.055 ms"),
        (f.cfg(samples=10**9), "samples from 2 to 65536"),
        (f.cfg().replace("frameCfg 0 1", "frameCfg 0 2000000000"), "below 4096"),
        (f.TOML.replace("= 128", "= 65536").replace("= 4\n", "= 256\n"), "limit is 1,073,741,824"),
        (f.TOML.replace("77e9", "77"), "unit"),
        (f.TOML.replace("77e9", "nan"), "number for waveform.start_frequency_hz"),
        (f.TOML + "[layout]\nqfirst = true", "Did you mean 'q_first'"),
        (f.TOML.replace("loops = 16", ""), "lacks loops"),
        (f.XML.replace("<conf", '<!DOCTYPE a [<!ENTITY b "c">]><conf', 1), "entities"),
        (f.STUDIO_JSON[:-9], "damaged"),
        ("[" * 10 + "hello", "other text"),
        ("", "empty file"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(text, named):
    with pytest.raises(ConfigError, match=re.escape(named)):
        parse_text(text)


def test_the_order_in_which_a_config_is_found(tmp_path):
    take = tmp_path / "walk_Raw_0.bin"
    (tmp_path / "axes.json").write_text('{"dims": ["time"]}')
    (tmp_path / "unset.mmwave.json").write_text('{"mmWaveDevices": [{"rfConfig": {}}]}')
    (tmp_path / "labels.xml").write_text("<labels/>")
    with pytest.raises(ConfigError, match="no radar config"):
        config_for(take)
    (tmp_path / "lab.cfg").write_text(f.cfg())
    assert config_for(take).name == "lab.cfg"
    (tmp_path / "lab_LogFile.txt").write_text(f.LOG)
    assert config_for(take).name == "lab_LogFile.txt"
    (tmp_path / "other.cfg").write_text(f.cfg(swap=1))
    with pytest.raises(ConfigError, match="disagree on q_first"):
        config_for(take)
    (tmp_path / "Walk.CFG").write_text(f.cfg(loops=32))
    assert config_for(take).waveform.loops == 32


def test_a_toml_corrects_the_config_that_it_names(tmp_path):
    (tmp_path / "walk.cfg").write_text(f.cfg().replace("adcbufCfg", "%"))
    (tmp_path / "radar.toml").write_text('base = "walk.cfg"\n[layout]\nlanes = 4\n')
    config = config_for(tmp_path / "walk.bin")
    assert (config.layout.lanes, config.waveform.samples, config.problems) == (4, 128, ())
    (tmp_path / "radar.toml").write_text('base = "radar.toml"')
    with pytest.raises(ConfigError, match="base"):
        read_config(tmp_path / "radar.toml")


def test_a_toml_keeps_what_the_capture_json_adds(tmp_path):
    path = f.save(tmp_path, b"", f.cfg(), capture=f.capture_json())
    (tmp_path / "radar.toml").write_text('base = "radar.cfg"\n[layout]\nq_first = true\n')
    assert (config_for(path).layout.q_first, config_for(path).layout.reordered) == (True, True)


def test_capture_settings_are_chosen_by_their_prefix(tmp_path):
    (tmp_path / "radar.cfg").write_text(f.cfg())
    (tmp_path / "a.json").write_text(f.capture_json(prefix="walk").replace("reorderEnable", "x"))
    (tmp_path / "b.json").write_text(f.capture_json(prefix="sit", reorder=0))
    walk = config_for(tmp_path / "walk_Raw_0.bin")
    assert (walk.layout.reordered, walk.on_the_wire().layout.reordered) == (True, False)
    assert not config_for(tmp_path / "sit_Raw_0.bin").layout.reordered
    with pytest.raises(ConfigError, match="disagree"):
        config_for(tmp_path / "jump_Raw_0.bin")


def test_a_capture_json_without_its_format_table_says_nothing_about_order(tmp_path):
    path = f.save(tmp_path, b"", f.cfg(), capture='{"DCA1000Config": {"lvdsMode": 2}}')
    assert not config_for(path).layout.reordered
