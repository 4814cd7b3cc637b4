"""Hypothesis strategies that several test files use."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def images(draw, types=("u1", "u2"), channels=((),), side=70):
    """Any size and range of values, as a strided view half of the time."""
    shape = (draw(st.integers(1, side)), draw(st.integers(1, side)), *draw(st.sampled_from(channels)))
    info, rng = np.iinfo(draw(st.sampled_from(types))), np.random.default_rng(draw(st.integers(0, 99)))
    low, high = sorted(draw(st.integers(info.min, info.max)) for _ in range(2))
    wide = rng.integers(low, high, (shape[0] + 1, 2 * shape[1] + 1, *shape[2:]), info.dtype, endpoint=True)
    return draw(st.sampled_from((wide[1:, 1::2], wide[:0:-1, 1 : shape[1] + 1], wide[1:, 1::2].copy())))
