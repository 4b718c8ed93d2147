"""The two inner loops of the simulator, compiled."""

import numpy as np
from numba import njit

_F = np.float32


@njit(cache=True, nogil=True, fastmath=True)
def fill_phasors(basis: np.ndarray, turns: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    """`out` = `sizes` * exp(2j pi `basis` @ `turns`), with real and imaginary parts interleaved."""
    points = turns.shape[1]
    phases = np.empty(points, np.float32)
    for row in range(basis.shape[0]):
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
            out[row, 2 * point] = sizes[point] * (cos * cos - sin * sin)
            out[row, 2 * point + 1] = sizes[point] * _F(2) * sin * cos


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
