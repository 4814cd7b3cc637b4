"""Global registration: proposing poses from matched keypoints. In a match, p is the source's point and q the target's.

Each match *seeds* a pose, which is fitted to the matches that agree with it. The best supported pose is proposed, the
matches that it explains are set aside, and the search goes on among the rest, so that the proposals differ.

The numbers here are tuned.
"""

from typing import NamedTuple

import numpy as np

from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array, Kernels
from voxlume.kernels.pose_fits import PoseFit

TOLERANCE = 1.5  # keypoint spacings: how near a pose must bring p to q for the match to be an inlier
LOOSE = 2  # tolerances: for a pose that is still rough, and for what a pose explains
LEAST_MATCHES = 3  # that fix a pose
ROUNDS = 4
SEEDS_PER_ROUND = 96
PROPOSALS_PER_ROUND = 10  # at most
MOST_PROPOSALS = 24


class Matches(NamedTuple):
    rows: Array  # (p, its normal, q, its normal), on the device
    tolerance: float

    def support(self, kernels: Kernels, poses: Array) -> Array:
        """How many inliers each pose has."""
        return kernels.inlier_counts(self.rows, poses, self.tolerance)


class Proposals(NamedTuple):
    poses: list[Array]  # the best supported first
    matches: Matches


def _as_words(bits: Array) -> Array:
    """Rows of packed bits as 64-bit words, which are counted several times as fast as bytes."""
    words = np.zeros((len(bits), -(-bits.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return words


def _count_bits(rows: Array) -> Array:
    return np.asarray(np.bitwise_count(rows).sum(axis=1, dtype=np.int32))


def propose_poses(kernels: Kernels, rows: Array, spacing: float, fit: PoseFit) -> Proposals:
    """From rows (p, its normal, q, its normal) of keypoints that lie `spacing` apart."""
    matches = Matches(rows, TOLERANCE * spacing)
    seed_sums = host(kernels.agreeing_matches(rows, matches.tolerance))

    found: list[tuple[int, Array]] = []
    (unexplained,) = _as_words(np.packbits(np.ones((1, len(rows)), bool), axis=1, bitorder="little"))
    queue = _best_seeds_first(seed_sums)
    for _ in range(ROUNDS):
        queue = queue[np.unpackbits(unexplained.view(np.uint8), bitorder="little")[queue] > 0]
        if not len(queue):
            break
        seeds, queue = queue[:SEEDS_PER_ROUND], queue[SEEDS_PER_ROUND:]
        poses, *bits = kernels.refit_poses(rows, seed_sums[seeds], fit, LOOSE * matches.tolerance, matches.tolerance)
        explained, inliers = map(_as_words, bits)
        support = _count_bits(inliers)
        least_new_support = np.maximum(LEAST_MATCHES, support / 2)

        for _ in range(PROPOSALS_PER_ROUND):
            # The pose that explains the most that is new is proposed, unless it mostly repeats an earlier one.
            new_support = _count_bits(inliers & unexplained)
            new_support[new_support < least_new_support] = 0
            best = int(new_support.argmax())
            if not new_support[best]:
                break
            found.append((support[best], poses[best]))
            unexplained &= ~explained[best]

    found.sort(key=lambda proposal: -proposal[0])
    return Proposals([pose for _, pose in found[:MOST_PROPOSALS]], matches)


def _best_seeds_first(seed_sums: Array) -> Array:
    """The indices of the matches with which enough others agree, by how many do."""
    agreeing = seed_sums[:, 0].astype(np.min_scalar_type(len(seed_sums)))  # up to 16 bits, NumPy sorts by radix
    usable = int((agreeing >= LEAST_MATCHES).sum())
    return np.argsort(len(seed_sums) - agreeing, kind="stable")[:usable]
