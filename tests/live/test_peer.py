"""Another project's client reads our emulator."""

import sys
from itertools import islice

import pytest
from xwr import capture

from radarmotion.devices.dca1000.address import CardAddress
from tests.live.rig import FRAME_BYTES, emulating, free_port


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a second loopback address")
def test_the_xwr_client_reads_the_right_frames(take):
    at = CardAddress("127.0.0.2", free_port(), free_port())
    with emulating(take, at=at):
        # Every address is named: the client's defaults are those of a real card.
        client = capture.DCA1000EVM(
            sys_ip="127.0.0.1",
            fpga_ip=at.host,
            config_port=at.command_port,
            data_port=at.data_port,
            timeout=60.0,
        )
        with client.config_socket, client.data_socket:
            client.setup()
            client.start()
            frames = list(islice(client.stream([FRAME_BYTES // 2]), 50))
            client.stop()
    assert all(frame.complete for frame in frames)
    assert b"".join(frame.data for frame in frames) == take.path.read_bytes()[: 50 * FRAME_BYTES]
