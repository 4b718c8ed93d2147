"""Other ways from raw words to maps. Each maker returns a function of (frame, word) blocks.

Only the peers' signal processing is used. They are not asked to remove clutter, follow the
person or count people, all of which radarmotion does within its own time.
"""

from functools import partial

import numpy as np
from scipy import fft

from radarmotion import Waveform
from radarmotion.core.maps import Kind


def _xwr(backend: str, waveform: Waveform):
    from importlib import import_module

    from xwr.rsp import iq_from_iiqq

    module = import_module(f"xwr.rsp.{backend}")
    board = module.AWR1843Boost if waveform.is_complex else module.AWR2944EVM
    processor = board(window=True)
    library = import_module("jax.numpy" if backend == "jax" else backend)
    shape = (waveform.loops, waveform.slots, waveform.rx, -1)

    def compute(words):
        words = words.reshape(len(words), *shape)
        if waveform.is_complex:
            samples = iq_from_iiqq(words, sample_swap=True)
        else:
            samples = library.asarray(words, dtype=library.float32)
        cells = processor.doppler_range(samples)
        return 10 * library.log10((cells.real**2 + cells.imag**2).mean((2, 3)))

    if backend == "jax":
        compute = import_module("jax").jit(compute)
    return lambda words: np.asarray(compute(library.asarray(words)))


def _openradar(waveform: Waveform):
    from mmwave import dsp
    from mmwave.dataloader import DCA1000

    shape = (waveform.loops * waveform.slots, waveform.rx, waveform.samples)
    # Its Hann window of two points is all zeros.
    window = dsp.Window.HANNING if waveform.loops > 2 else None

    def one(words):
        samples = DCA1000.organize(words, *shape) if waveform.is_complex else words.reshape(shape)
        echoes = dsp.range_processing(samples, dsp.Window.HANNING)[..., : waveform.range_bins]
        sums, _ = dsp.doppler_processing(echoes, waveform.slots, window_type_2d=window)
        return np.fft.fftshift(sums.T, axes=0) * (20 * np.log10(2) / waveform.slots / waveform.rx)

    return lambda words: np.array([one(frame) for frame in words])


def plain_map(waveform: Waveform, kind: Kind, gate: slice):
    """In single precision, and spared the tracking: it is told where the person is."""

    def hann(length):
        return np.hanning(2 * length + 1)[1::2].astype(np.float32)

    range_window, doppler_window = hann(waveform.samples), hann(waveform.loops)[:, None, None]
    ranges = gate if kind == Kind.MICRO_DOPPLER else slice(waveform.range_bins)

    def compute(words):
        samples = words.astype(np.float32)
        if waveform.is_complex:
            pairs = samples.reshape(-1, 2, 2)
            samples = np.empty((len(pairs), 2), np.complex64)
            samples.real, samples.imag = pairs[:, 0], pairs[:, 1]
        samples = samples.reshape(len(words), waveform.loops, -1, waveform.samples)
        transform = fft.fft if waveform.is_complex else fft.rfft
        echoes = transform(samples * range_window, overwrite_x=True)[..., ranges]
        cells = (echoes - echoes.mean(axis=1, keepdims=True)) * doppler_window
        if kind == Kind.RANGE_TIME:
            return 10 * np.log10((cells.real**2 + cells.imag**2).sum((1, 2)))
        cells = fft.fft(cells, axis=1)
        power = (cells.real**2 + cells.imag**2).sum((2, 3) if kind == Kind.MICRO_DOPPLER else 2)
        return 10 * np.log10(fft.fftshift(power, axes=1))

    return compute


def range_doppler_peers(waveform: Waveform) -> dict:
    peers = {f"xwr {name}": partial(_xwr, name, waveform) for name in ("numpy", "torch", "jax")}
    return {**peers, "openradar": partial(_openradar, waveform)}


def micro_doppler_peers(waveform: Waveform, gate: slice) -> dict:
    return {"NumPy and SciPy": partial(plain_map, waveform, Kind.MICRO_DOPPLER, gate)}
