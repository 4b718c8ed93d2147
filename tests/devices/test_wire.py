import numpy as np
import pytest

from radarmotion.core.errors import ConfigError, DeviceError
from radarmotion.devices.dca1000 import wire
from radarmotion.devices.dca1000.address import CardAddress
from radarmotion.devices.dca1000.card import packet_delay_us
from radarmotion.devices.dca1000.playback import Faults, Packetizer
from radarmotion.devices.dca1000.wire import Command


@pytest.mark.parametrize(
    ("command", "body", "expected"),
    [
        (Command.PING, b"", "5aa5 0900 0000 aaee"),
        (Command.CONFIGURE_FPGA, wire.fpga_settings(2), "5aa5 0300 0600 01020102031e aaee"),
        (Command.CONFIGURE_FPGA, wire.fpga_settings(4, 12), "5aa5 0300 0600 01010102011e aaee"),
        (Command.CONFIGURE_PACKETS, wire.packet_settings(25), "5aa5 0b00 0600 be05 350c 0000 aaee"),
    ],
)
def test_commands_equal_those_of_other_drivers(command, body, expected):
    assert wire.request(command, body) == bytes.fromhex(expected)


def test_the_command_that_rewrites_addresses_cannot_be_built():
    with pytest.raises(ValueError, match="not a valid Command"):
        wire.request(0x04)


def test_a_data_packet_counts_its_bytes_in_48_bits():
    packet = wire.data_packet(3, 0x0102_0304_0506, b"ab")
    assert packet == bytes.fromhex("03000000 060504030201") + b"ab"


def test_packets_straddle_frames_and_the_last_is_short():
    packetizer = Packetizer(Faults(), np.random.default_rng(0))
    first, second = packetizer.push(b"a" * 2000), packetizer.push(b"b" * 2000)
    assert first == [bytes.fromhex("01000000 000000000000") + b"a" * 1456]
    assert second == [bytes.fromhex("02000000 b00500000000") + b"a" * 544 + b"b" * 912]
    assert packetizer.flush() == [bytes.fromhex("03000000 600b00000000") + b"b" * 1088]


def test_faults_drop_repeat_and_reorder_packets():
    packetizer = Packetizer(Faults(drop=0.1, repeat=0.1, reorder=0.1), np.random.default_rng(0))
    sent = [wire.DATA_HEADER.unpack_from(p)[0] for p in packetizer.push(bytes(1456 * 1000))]
    assert packetizer.dropped_bytes == 1456 * (1000 - len(set(sent)))
    for count in (1000 - len(set(sent)), len(sent) - len(set(sent)), sum(np.diff(sent) < 0)):
        assert 50 < count < 150


def test_the_packet_delay_leaves_headroom():
    assert [packet_delay_us(rate * 1e6) for rate in (50, 260, 325, 500, 700)] == [25, 25, 10, 5, 5]
    with pytest.raises(ConfigError, match="at most 706"):
        packet_delay_us(800e6)


def test_an_address_has_the_real_ports_unless_it_names_others():
    assert CardAddress.parse("127.0.0.2") == CardAddress("127.0.0.2", 4096, 4098)
    assert CardAddress.parse(" localhost:5000:5001") == CardAddress("127.0.0.1", 5000, 5001)


@pytest.mark.parametrize("text", ["", "card", "0.0.0.0", "127.0.0.2:0", "127.0.0.2:1:2:3", "::1"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(DeviceError, match="IPv4 address of one card"):
        CardAddress.parse(text)
