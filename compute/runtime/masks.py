"""Whether any or all of a boolean array is true, on the host or the device.

CuPy compiles `any` and `all` at their first use, which takes some 5 s for each. `max` and `min` of bytes come compiled.
"""

import numpy as np

from voxlume.kernels.interface import Array


def any_true(mask: Array) -> bool:
    return mask.size > 0 and bool(mask.view(np.uint8).max())


def all_true(mask: Array) -> bool:
    return mask.size == 0 or bool(mask.view(np.uint8).min())
