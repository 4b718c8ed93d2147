"""Other ways from raw words to (x, y, z) points. Each maker gives a function of (frame, word).

Both peers find angles only for the detected cells, which is far quicker than xwr's own point cloud
of every cell. Neither is asked to remove clutter, tell sidelobes or look for second echoes.
"""

from functools import partial
from importlib import import_module

import numpy as np

from radarmotion import Waveform

AZIMUTH_BINS, ELEVATION_BINS = 32, 8
"""Steps of 3.6 and 14 degrees, which are far coarser than ours."""
_CELL_BATCH_SIZE = 64
"""FFTW and JAX prepare for each shape, so cells come in multiples of this."""


def _xwr(backend: str, waveform: Waveform):
    from xwr.rsp import iq_from_iiqq

    module = import_module(f"xwr.rsp.{backend}")
    library = import_module("jax.numpy" if backend == "jax" else backend)
    sizes = {"azimuth": AZIMUTH_BINS, "elevation": ELEVATION_BINS}
    board = module.AWR1843Boost(window={"range": True, "doppler": True}, size=sizes)
    cfar = module.CASOCFAR(guard=(2, 2), train=(4, 4), snr_thresh=(8.0, 8.0), discard_range=(2, 1))
    shape = (waveform.loops, waveform.slots, waveform.rx, -1)

    def detect(words):
        cells = board.doppler_range(iq_from_iiqq(words.reshape(len(words), *shape), True))
        return cells, cfar(library.abs(cells)).mask

    def beams(snapshots):
        return library.abs(board.elevation_azimuth(snapshots)).reshape(len(snapshots), -1).argmax(1)

    if backend == "jax":
        detect, beams = map(import_module("jax").jit, (detect, beams))

    def compute(words):
        cells, mask = map(np.asarray, detect(library.asarray(words)))
        frame, at, velocity = _moving(np.nonzero(mask), waveform)
        snapshots = np.zeros((len(at) // _CELL_BATCH_SIZE + 1) * _CELL_BATCH_SIZE, int)
        snapshots[: len(at)] = np.arange(len(at))
        snapshots = cells[frame, velocity, :, :, at][snapshots, None, :, :, None]
        up, right = np.divmod(
            np.asarray(beams(library.asarray(snapshots)))[: len(at)], AZIMUTH_BINS
        )
        x, z = 2 * right / AZIMUTH_BINS - 1, 2 * up / ELEVATION_BINS - 1
        points = np.stack([x, np.sqrt((1 - x * x - z * z).clip(0)), z], axis=1) * at[:, None]
        return np.split(
            points * waveform.range_resolution_m, frame.searchsorted(range(1, len(words)))
        )

    return compute


def _openradar(waveform: Waveform):
    from mmwave import dsp
    from mmwave.dataloader import DCA1000

    vars(np).setdefault("complex_", np.complex128)  # It predates NumPy 2.
    shape = (waveform.loops * waveform.slots, waveform.rx, waveform.samples)
    channels, hann = waveform.slots * waveform.rx, dsp.Window.HANNING

    def one(words):
        echoes = dsp.range_processing(DCA1000.organize(words, *shape), hann)
        sums, cells = dsp.doppler_processing(echoes, waveform.slots, window_type_2d=hann)
        # One pass over the flat cells, where its demo makes one for each range and velocity.
        found = dsp.ca(sums.ravel(), l_bound=2 * channels, guard_len=4, noise_len=16)
        at, velocity = np.divmod(np.flatnonzero(found), waveform.loops)
        at, velocity = (each[(velocity + 1) % waveform.loops > 2] for each in (at, velocity))
        snapshots = cells[at, :, velocity].T[[0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7]]
        with np.errstate(invalid="ignore"):
            ways = np.nan_to_num(dsp.naive_xyz(snapshots, fft_size=AZIMUTH_BINS))
        return (ways * at * waveform.range_resolution_m).T

    return lambda words: [one(frame) for frame in words]


def _moving(cells: tuple, waveform: Waveform) -> list[np.ndarray]:
    return [each[abs(cells[-1] - waveform.loops // 2) > 1] for each in cells]


def point_peers(waveform: Waveform) -> dict:
    peers = {f"xwr {name}": partial(_xwr, name, waveform) for name in ("numpy", "torch", "jax")}
    return {**peers, "openradar": partial(_openradar, waveform)}
