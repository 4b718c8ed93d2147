"""Our points beside xwr's, on the public captures that have several transmitters.

    pip install xwr
    python benchmarks/points_real.py FOLDER

FOLDER holds `udp-tdm-awr1642` and `openradar-movers`. Both have one row of eight antennas. xwr
keeps static echoes, so we do too, and it leaves in the phase that motion adds between transmitters.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter
from xwr.rsp import numpy as xwr

from radarmotion import Scene, Waveform
from radarmotion.capture.boards import BOARDS
from radarmotion.capture.opening import open_recording
from radarmotion.dsp.detection import PointFinder

sys.path.append(str(Path(__file__).parents[1]))
from tests.dsp.test_real_recordings import OPENRADAR

CAPTURES = {
    "udp-tdm-awr1642/frame.bin": None,
    "openradar-movers/doppler_example_1.repacked.bin": replace(OPENRADAR, tx_masks=(1, 2)),
}
BEAMS = 512


def compare(path: Path, config: Waveform | None) -> None:
    take = open_recording(path, config)
    waveform, frames = replace(take.waveform, antennas=BOARDS["xWR1642BOOST"]), take.read(0, 1)
    x, y, _, speed, _ = PointFinder(waveform, Scene(keep_static=True)).points(frames).values.T
    bins = np.hypot(x, y) / waveform.range_resolution_m, speed / waveform.velocity_resolution_m_s
    ours, ours_deg = (
        np.add(np.transpose(bins), [0, waveform.loops // 2]),
        np.degrees(np.arctan2(x, y)),
    )

    board = xwr.AWR1642Boost(window={"range": True, "doppler": True}, size={"azimuth": BEAMS})
    cube = np.abs(board(frames.cube()))
    found = xwr.CASOCFAR()(cube)
    theirs_deg = np.degrees(
        np.arcsin(2 * xwr.PointCloud().aoa(np.moveaxis(cube, -1, 1))[0, ..., 1] / BEAMS - 1)
    )
    is_peak = (found.signal[0] == maximum_filter(found.signal[0], 3)) & (found.snr[0] > 10)
    for name, mask in (("cells", found.mask[0]), ("peaks over 10 dB", found.mask[0] & is_peak)):
        cells = np.argwhere(mask)
        is_near = (abs(ours[:, None] - cells) < 1.5).all(axis=2)
        apart_deg = np.where(is_near, abs(ours_deg[:, None] - theirs_deg[mask]), np.inf).min(axis=0)
        apart_deg = apart_deg[is_near.any(axis=0)]
        print(
            f"{path.parent.name}: of xwr's {len(cells)} {name}, "
            f"{len(apart_deg)} have a point of ours, and "
            f"{(apart_deg < 2).sum()} one within 2 degrees (median {np.median(apart_deg):.2f})"
        )


if __name__ == "__main__":
    for name, config in CAPTURES.items():
        compare(Path(sys.argv[1], name), config)
