"""The kernels, in CUDA and in Numba, behind the one interface in `interface`."""
