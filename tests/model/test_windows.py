import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.core.examples import Clip
from radarmotion.core.maps import Kind
from radarmotion.model.windows import WindowedEvidence


@given(
    steps=st.integers(0, 60),
    block=st.integers(1, 60),
    stride=st.integers(1, 3),
    sizes=st.tuples(st.integers(1, 4), st.integers(0, 4), st.integers(0, 4)),
)
def test_every_step_gets_its_own_row_once(steps, block, stride, sizes):
    hop, before, after = (size * stride for size in sizes)
    clip = Clip({Kind.MICRO_DOPPLER: np.arange(1, steps + 1, dtype=np.float32)[:, None]}, 0.1)
    stream = WindowedEvidence(
        lambda window: window.levels[Kind.MICRO_DOPPLER][::stride],
        1,
        0.1,
        hop=hop,
        before=before,
        after=after,
        stride=stride,
    )
    rows = [stream.push(clip[start : start + block]) for start in range(0, steps, block)]
    assert np.concatenate([*rows, stream.flush()])[:, 0].tolist() == [*range(1, steps + 1, stride)]
