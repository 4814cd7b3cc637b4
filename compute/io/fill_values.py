"""Values that stand for no measurement, whether or not their file says so."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

import numpy as np

from voxlume.compute.model.lazy import LazyArray
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import LARGEST_MEASUREMENT, Array

CUSTOMARY_FILL_VALUES = (-9999, -32767, -32768, -99999, -999999)  # files hold these without declaring them
FILL_GAP = 0.9  # such a value is a fill if the others lie this share of the way from it to 0, or further
LEAST_ABSURD_VALUE = 1e9  # any value from here on is a fill too, such as NumPy's 1e20...
ABSURD_RATIO = 1e4  # ...if it is this many times every other
PROBES = (8, 64, 64)  # voxels along z, y and x, at most, that stand for a volume
THREADS = 4
LEAST_THREADED_BYTES = 16 << 20


def is_measured(values: Array) -> Array:
    if values.dtype.char == "e":  # float16, which cannot be compared with a larger number
        values = values.astype(np.float32)
    measured: Array = (values > -LARGEST_MEASUREMENT) & (values < LARGEST_MEASUREMENT)
    return measured


def measured_probes(data: Array) -> Array:
    """On the host: some measurements from a few slices, which cost little even in a volume that is read lazily."""
    sides = data.shape[: len(PROBES)]  # all channels are taken
    strides = [side // most + 1 for side, most in zip(sides, PROBES[-len(sides) :], strict=True)]
    probes = host(data[tuple(slice(None, None, stride) for stride in strides)])
    return np.asarray(probes[is_measured(probes)])


def _lowest_and_highest(data: Array) -> list[float]:
    """One core takes longer over a large array than a GPU takes to receive it, so a few share the host's."""
    if not isinstance(data, np.ndarray) or data.nbytes < LEAST_THREADED_BYTES or len(data) < THREADS:
        return [float(data.min()), float(data.max())]
    with ThreadPoolExecutor(THREADS) as pool:
        ends = np.array(list(pool.map(lambda part: (part.min(), part.max()), np.array_split(data, THREADS))))
    return [float(ends.min()), float(ends.max())]


def undeclared_fill_value(data: Array) -> float | None:
    """The lowest or the highest value, if it is evidently no measurement. Of a lazy volume, only probes are looked at."""
    if data.dtype.kind == "b" or data.dtype.char in "bBH":  # these hold no such value
        return None
    ends = [] if isinstance(data, LazyArray) else _lowest_and_highest(data)
    if ends and ends[0] > max(CUSTOMARY_FILL_VALUES) and ends[1] < LEAST_ABSURD_VALUE:
        return None  # the usual case, which needs no probes
    probes = measured_probes(data)
    if not probes.size:
        return None
    for value in (float(probes.min()), float(probes.max()), *ends):
        others = probes[probes != value].astype(float)
        if others.size and others.max() > others.min() and _is_fill(value, others.min(), others.max()):
            return value
    return None


def _is_fill(value: float, lowest_other: float, highest_other: float) -> bool:
    if value in CUSTOMARY_FILL_VALUES:
        return lowest_other > (1 - FILL_GAP) * value
    largest_other = max(abs(lowest_other), abs(highest_other))
    return max(LEAST_ABSURD_VALUE, ABSURD_RATIO * largest_other) <= abs(value) < LARGEST_MEASUREMENT


def with_nan_for(fill_value: float | None, data: Array, rgb: bool = False) -> Array:
    """The data, lazy if it is, with NaN in place of the fill value. With `rgb`, all of a pixel's colours must have it."""
    if fill_value is None or np.isnan(fill_value):
        return data
    if isinstance(data, LazyArray):
        read = partial(_read_with_nan, data, fill_value, rgb)
        return cast(Array, LazyArray(data.shape, np.result_type(data.dtype, np.float32), read))
    with np.errstate(over="ignore"):  # the value may lie beyond the data's type
        is_fill = data == float(fill_value)
    if rgb:
        is_fill = is_fill[..., :3].all(axis=-1)
    if not is_fill.any():
        return data
    with_nan = data.astype(np.result_type(data.dtype, np.float32))
    with_nan[is_fill] = np.nan
    return with_nan


def _read_with_nan(data: Array, fill_value: float, rgb: bool, box: tuple[slice, ...]) -> Array:
    return with_nan_for(fill_value, data[box], rgb).astype(np.result_type(data.dtype, np.float32), copy=False)
