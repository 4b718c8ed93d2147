"""The inner loops of the simulator, compiled."""

import numpy as np
from numba import njit

_F = np.float32


@njit(cache=True, nogil=True, fastmath=True)
def fill_phasors(basis: np.ndarray, turns: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    """`out` = `sizes` * exp(2j pi `basis` @ `turns`), as (row, real or imaginary, point)."""
    points = turns.shape[1]
    phases = np.empty(points, np.float32)
    for row in range(basis.shape[0]):
        real, imag = out[row, 0], out[row, 1]
        for point in range(points):
            phases[point] = 0
        for term in range(basis.shape[1]):
            weight = basis[row, term]
            for point in range(points):
                phases[point] += weight * turns[term, point]
        for point in range(points):
            # Taylor series of the half angle are exact to 1e-5 and, unlike libm, vectorise.
            half = (phases[point] - np.rint(phases[point])) * _F(np.pi)
            q = half * half
            sin = _F(1 / 120) + q * (_F(-1 / 5040) + q * _F(1 / 362880))
            sin = half * (_F(1) + q * (_F(-1 / 6) + q * sin))
            cos = _F(1 / 24) + q * (_F(-1 / 720) + q * (_F(1 / 40320) + q * _F(-1 / 3628800)))
            cos = _F(1) + q * (_F(-1 / 2) + q * cos)
            real[point] = sizes[point] * (cos * cos - sin * sin)
            phases[point] = sizes[point] * _F(2) * sin * cos
        # Writing both parts of `out` in the loop above would keep it from being vectorised.
        for point in range(points):
            imag[point] = phases[point]


@njit(cache=True, nogil=True, fastmath=True)
def unfold(products: np.ndarray, out: np.ndarray) -> None:
    """Complex samples, with I before Q, from the four real products for half of them.

    `products[chirp, i, 2 * n + j]` is part `i` of the chirp's phasors times part `j` of those of
    sample `n`. The sample that lies opposite has the conjugate phasors.
    """
    last = out.shape[1] - 2
    for chirp in range(products.shape[0]):
        real, imag, row = products[chirp, 0], products[chirp, 1], out[chirp]
        for n in range(products.shape[2] // 2):
            row[2 * n] = real[2 * n] - imag[2 * n + 1]
            row[2 * n + 1] = imag[2 * n] + real[2 * n + 1]
        for n in range(products.shape[2] // 2):
            row[np.uint64(last - 2 * n)] = real[2 * n] + imag[2 * n + 1]
            row[np.uint64(last - 2 * n + 1)] = imag[2 * n] - real[2 * n + 1]


@njit(cache=True, nogil=True, fastmath=True)
def digitise(
    echo: np.ndarray, static: np.ndarray, noise: np.ndarray, starts: np.ndarray, words: np.ndarray
) -> None:
    """Add static echoes and a stretch of noise to each (slot, loop) chirp, then round and clip."""
    for slot in range(echo.shape[0]):
        for loop in range(echo.shape[1]):
            stretch = noise[starts[slot, loop] :]
            for word in range(echo.shape[2]):
                value = np.rint(echo[slot, loop, word] + static[slot, word] + stretch[word])
                words[loop, slot, word] = np.int32(min(max(value, _F(-32768)), _F(32767)))
