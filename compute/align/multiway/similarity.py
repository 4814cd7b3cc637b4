"""Which scans are likely to overlap, wherever they lie: those that have the same rare shape features.

As in image retrieval, a sample of all features is the *vocabulary*, and a scan is the histogram of its nearest *words*.
That takes one search for each scan, and none for each pair. The numbers here are tuned.
"""

import numpy as np

from voxlume.compute.align.matching import features_off_planes
from voxlume.compute.align.multiway.adjustment import Pair
from voxlume.compute.align.multiway.scan_set import ScanSet
from voxlume.compute.align.registration import FEW_KEYPOINTS
from voxlume.compute.align.scan_pair import KEYPOINT_SPACING
from voxlume.compute.runtime.backends import host
from voxlume.kernels import progress
from voxlume.kernels.interface import Array

MOST_FEATURES = 2000  # of a scan
FEATURES_PER_WORD = 6
MOST_WORDS = 16_000


def likely_pairs(scans: ScanSet) -> list[Pair]:
    """All pairs, the likeliest first. Those of scans with different voxel sizes come last."""
    scores = np.full((len(scans), len(scans)), -np.inf)
    for voxel in np.unique(scans.voxels).tolist():
        members = np.flatnonzero(scans.voxels == voxel)
        if len(members) > 1:
            scores[np.ix_(members, members)] = _above_usual(_similarities(scans, members, voxel))
    firsts, seconds = np.triu_indices(len(scans), 1)
    order = np.argsort(-scores[firsts, seconds], kind="stable")
    return list(zip(firsts[order].tolist(), seconds[order].tolist(), strict=True))


def _above_usual(similarities: Array) -> Array:
    """A large scan is a little like every other, so each scan's mean is taken off. The mean of all is put back."""
    means = (similarities.sum(axis=1) - similarities.diagonal()) / (len(similarities) - 1)
    return np.asarray(similarities - means[:, None] - means + means.mean())


def _similarities(scans: ScanSet, members: Array, voxel: float) -> Array:
    """Between each two of those scans, from 0 to 1."""
    wanted = KEYPOINT_SPACING * voxel
    features = []
    for number, index in enumerate(members):
        progress.report(f"Describing scan {number + 1} of {len(members)}", number / len(members))
        scan = scans.scans[index]
        spacing = scan.reached_spacing(voxel, wanted, FEW_KEYPOINTS)
        keypoints = scan.keypoints(voxel, wanted, FEW_KEYPOINTS, spacing)
        features.append(features_off_planes(scans.kernels, keypoints)[:MOST_FEATURES])

    xp = scans.kernels.xp
    everything = xp.concatenate(features)
    vocabulary = everything[:: max(FEATURES_PER_WORD, len(everything) // MOST_WORDS + 1)].copy()
    no_penalties = xp.zeros(len(vocabulary), np.int32)
    counts = np.zeros((len(members), len(vocabulary)), np.float32)
    for row, own in zip(counts, features, strict=True):
        progress.checkpoint()
        words, _ = scans.kernels.closest_features(own, vocabulary, no_penalties)
        row += np.bincount(host(words), minlength=len(vocabulary))

    rarity = np.log((len(members) + 1) / (counts > 0).sum(axis=0).clip(1))
    histograms = np.sqrt(counts) * rarity
    histograms /= np.linalg.norm(histograms, axis=1, keepdims=True)
    return np.asarray(histograms @ histograms.T)
