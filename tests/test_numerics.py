import numpy as np
import pytest
from scipy import ndimage, special

from radarmotion.core import numerics

EXTREMES = np.float32([[-1e4, -90, -1, 0], [1e-3, 30, 1e4, -np.inf]])


@pytest.mark.parametrize("name", ["expit", "log_expit", "softmax", "log_softmax"])
@pytest.mark.filterwarnings("error")
def test_each_function_equals_that_of_scipy(name):
    axis = [1] * ("softmax" in name)
    ours, theirs = (getattr(module, name)(EXTREMES, *axis) for module in (numerics, special))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-30, strict=True)


@pytest.mark.parametrize("width", [1, 4, 5, 20])
def test_the_moving_mean_equals_that_of_scipy(width):
    values = np.random.default_rng(0).random(9, np.float32)
    theirs = ndimage.uniform_filter1d(values, width, mode="nearest")
    np.testing.assert_allclose(numerics.moving_mean(values, width), theirs, 1e-6, strict=True)
