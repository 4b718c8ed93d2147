"""The bit order in which xWRL6432 parts send 12-bit samples (RDIF).

In a block of four words, bit `4b + w` of sample `s` is bit `9 - 3s + b` of word `w`.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from radarmotion._runtime.kernel_cache import cached


@cached
@njit(nogil=True)
def _unscramble(blocks: NDArray[np.uint64], out: NDArray[np.uint64]) -> None:
    each_word = np.uint64(0x0001000100010001)
    for index in range(len(blocks)):
        samples = np.uint64(0)
        for s in range(4):
            # Bit 16w + 4b of `spread` is bit 4b + w of the sample.
            spread = np.uint64(0)
            for b in range(3):
                bits = (blocks[index] >> np.uint64(9 - 3 * s + b)) & each_word
                spread |= bits << np.uint64(4 * b)
            spread |= spread >> np.uint64(15)
            spread |= spread >> np.uint64(30)
            samples |= (spread & np.uint64(0xFFF)) << np.uint64(16 * s)
        out[index] = samples | (samples & np.uint64(0x0800080008000800)) * np.uint64(0x1E)


def unscramble(words: NDArray[np.int16]) -> NDArray[np.int16]:
    """Signed samples from the words on the wire."""
    out = np.empty_like(words)
    _unscramble(words.reshape(-1).view(np.uint64), out.reshape(-1).view(np.uint64))
    return out


def scramble(samples: NDArray[np.int16]) -> NDArray[np.int16]:
    """The words on the wire for signed samples."""
    blocks = samples.reshape(-1, 4)
    words = np.zeros_like(blocks)
    for s, b, w in np.ndindex(4, 3, 4):
        words[:, w] |= ((blocks[:, s] >> (4 * b + w)) & 1) << (9 - 3 * s + b)
    return words.reshape(samples.shape)
