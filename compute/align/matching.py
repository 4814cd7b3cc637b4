"""Matching keypoints by their shape features. In a match, p is the source's point and q the target's.

A plane looks the same everywhere, so its keypoints would match at random and crowd out the others. They are left out.

The numbers here are tuned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.quantiles import sorted_quantile
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import FEATURE_BYTES_OF_A_PLANE, Array, Kernels

FLATTEST_SHARE = 0.1  # of the keypoints: these are always left out...
LEAST_NON_PLANARITY = 0.3  # ...and so are those with less than this share of a high non-planarity...
HIGH_QUANTILE = 0.95  # ...which is this quantile of the smaller cloud's
MOST_MATCHES = 3000  # finding those that agree takes the square of this
MOST_MATCHED_KEYPOINTS = 2000  # of the smaller cloud; the rest of the matches start from the larger


class Keypoints(NamedTuple):
    """Evenly spread points, in the order of farthest point sampling."""

    points: Array
    normals: Array
    features: Array

    def rows_at(self, kernels: Kernels, indices: Array) -> Array:
        """Rows (point, normal). They and the indices are on the host."""
        on_device = kernels.to_device(indices)
        return np.hstack([host(kernels.take_vectors(vectors, on_device)) for vectors in (self.points, self.normals)])


def _non_planarity(keypoints: Keypoints) -> Array:
    """On the host: 0 for a keypoint in a plane, and up to 1 for others."""
    features = host(keypoints.features)
    shares = [(features[:, byte] / 255) ** 2 for byte in FEATURE_BYTES_OF_A_PLANE]
    return np.asarray(1 - sum(shares) / len(shares))


def _features_at(kernels: Kernels, keypoints: Keypoints, indices: Array) -> Array:
    return keypoints.features.take(kernels.to_device(indices), axis=0)


def _off_planes(clouds: Sequence[Keypoints]) -> list[Array]:
    """The indices of the keypoints that are kept, on the host. The smallest cloud comes first."""
    non_planarities = list(map(_non_planarity, clouds))
    least = LEAST_NON_PLANARITY * sorted_quantile(np.sort(non_planarities[0]), HIGH_QUANTILE)
    kept = []
    for non_planarity in non_planarities:
        limit = min(max(sorted_quantile(np.sort(non_planarity), FLATTEST_SHARE), least), non_planarity.max())
        kept.append(np.flatnonzero(non_planarity >= limit))
    return kept


def features_off_planes(kernels: Kernels, keypoints: Keypoints) -> Array:
    """Of one cloud by itself, on the device."""
    return _features_at(kernels, keypoints, *_off_planes([keypoints]))


def _closest_both_ways(kernels: Kernels, first: Array, second: Array) -> tuple[Array, Array, Array]:
    """On the host: each first feature's closest second, each second's closest first, and the seconds' distances.

    A common kind of feature is the closest to many. So one that has a near partner already gets a penalty for others:
    a distance counts less half the feature's own least one.
    """
    no_penalties = kernels.xp.zeros(max(len(first), len(second)), np.int32)
    _, first_distances = kernels.closest_features(first, second, no_penalties[: len(second)])
    _, second_distances = kernels.closest_features(second, first, no_penalties[: len(first)])
    first_distances, second_distances = host(first_distances), host(second_distances)
    of_first, _ = kernels.closest_features(
        first, second, kernels.to_device((second_distances.max() - second_distances) // 2)
    )
    of_second, _ = kernels.closest_features(
        second, first, kernels.to_device((first_distances.max() - first_distances) // 2)
    )
    return host(of_first), host(of_second), second_distances


def match_keypoints(kernels: Kernels, source: Keypoints, target: Keypoints) -> Array:
    """Rows (p, its normal, q, its normal), on the device."""
    source_is_smaller = len(source.points) <= len(target.points)
    smaller, larger = (source, target) if source_is_smaller else (target, source)
    in_smaller, in_larger = _off_planes((smaller, larger))
    in_smaller = in_smaller[:MOST_MATCHED_KEYPOINTS]
    of_smaller, of_larger, distances = _closest_both_ways(
        kernels, _features_at(kernels, smaller, in_smaller), _features_at(kernels, larger, in_larger)
    )

    # The larger cloud adds the matches that are not there yet, the closest first.
    new = np.flatnonzero(of_smaller[of_larger] != np.arange(len(of_larger)))
    new = new[np.argsort(distances[new], kind="stable")][: MOST_MATCHES - len(of_smaller)]
    smaller_rows = smaller.rows_at(kernels, np.concatenate((in_smaller, in_smaller[of_larger[new]])))
    larger_rows = larger.rows_at(kernels, in_larger[np.concatenate((of_smaller, new))])
    return kernels.to_device(
        np.hstack((smaller_rows, larger_rows) if source_is_smaller else (larger_rows, smaller_rows))
    )
