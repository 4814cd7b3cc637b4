"""Choosing a back end, and moving arrays between it and the caller."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from voxlume.compute.model.errors import BackendError, DataError, SettingError
from voxlume.kernels import selection
from voxlume.kernels.interface import Array, Kernels

Backend: TypeAlias = Literal["auto", "cuda", "cpu"]
BACKENDS = ("auto", "cuda", "cpu")


def kernels_for(backend: str) -> Kernels:
    if backend == "cpu":
        return selection.cpu()
    if backend not in BACKENDS:
        raise SettingError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}.")
    cuda = selection.cuda()
    if not isinstance(cuda, str):
        return cuda
    if backend == "cuda":
        raise BackendError(f"The cuda back end cannot run. {cuda}. The cpu back end gives the same results.")
    return selection.cpu()


def backend_for(backend: Backend, arrays: Sequence[Any], least_for_gpu: int) -> Backend:
    """For "auto", the CPU where the host's `arrays` have fewer numbers than pay for their way to a GPU and back."""
    if backend != "auto":
        return backend
    size = 0
    for array in arrays:  # a plain loop, since the shortest calls take some ten microseconds
        size += array.size
        if size >= least_for_gpu or (type(array) is not np.ndarray and on_gpu(array)):
            return backend
    return "cpu"


def why_not_cuda() -> str | None:
    cuda = selection.cuda()
    return cuda if isinstance(cuda, str) else None


def on_gpu(array: Any) -> bool:
    """True for a CuPy array or a CUDA tensor."""
    return hasattr(type(array), "__cuda_array_interface__") and getattr(array, "is_cuda", True)


def as_array(value: Any, name: str) -> Array:
    """A NumPy or CuPy array of real numbers in this machine's byte order, left where it is."""
    if type(value).__module__ == "cupy" and value.dtype.kind in "buif":  # the shortest way, for calls of microseconds
        return value  # type: ignore[no-any-return]
    if on_gpu(value):
        array = kernels_for("cuda").to_device(value)
    else:
        if hasattr(value, "detach"):  # a tensor
            value = value.detach()
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise DataError(f"{name} is not a regular array: {error}") from error
    if array.dtype.kind not in "buif":
        found = array.dtype if array.ndim else type(value).__name__
        raise DataError(f"{name} must be an array of real numbers, not {found}.")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def host(array: Any) -> Array:
    """The array as NumPy's."""
    return kernels_for("cuda").to_host(array) if on_gpu(array) else np.asarray(array)


def put(kernels: Kernels, array: Array) -> Array:
    """The array where these kernels can read it."""
    return host(array) if kernels.xp is np else kernels.to_device(array)


def located_like(original: Any, array: Array) -> Array:
    """A result where its input lies: on the GPU or on the host."""
    if not on_gpu(original):
        return host(array)
    return kernels_for("cuda").to_device(array) if isinstance(array, np.ndarray) else array
