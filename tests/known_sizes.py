"""Keeps the automatic radius of each small volume, which many tests open and which takes most of a detection's time."""

import hashlib

import numpy as np

from voxlume.compute.detect.learned import search
from voxlume.compute.detect.learned.size_trials import SizeTrials
from voxlume.compute.detect.learned.sizing import size_estimates

_settled_size = SizeTrials.settled_size
_known = {}


def _remembered(compute, values, *others):
    """The first call for each input computes it. On a GPU, every call does."""
    if not isinstance(values, np.ndarray):
        return compute()
    key = (hashlib.sha256(values.tobytes()).digest(), values.shape, values.dtype, *others)
    if key not in _known:
        _known[key] = compute()
    return _known[key]


def _remembered_estimates(kernels, slices, polarities):
    return list(_remembered(lambda: size_estimates(kernels, slices, polarities), slices, tuple(polarities)))


def _remembered_size(trials, pixel_radius):
    others = (trials._levels, trials._spacing, trials._radius_z, pixel_radius)
    return _remembered(lambda: _settled_size(trials, pixel_radius), trials._box, *others)


def remember_sizes(monkeypatch):
    monkeypatch.setattr(search, "size_estimates", _remembered_estimates)
    monkeypatch.setattr(SizeTrials, "settled_size", _remembered_size)
