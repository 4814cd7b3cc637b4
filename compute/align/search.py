"""Global registration: proposing poses from matched keypoints. In a match, p is the source's point and q the target's.

Each match *seeds* a pose, which is fitted to the matches that agree with it. The best supported pose is proposed, the
matches that it explains are set aside, and the search goes on among the rest, so that the proposals differ.

The numbers here are tuned.
"""

from typing import NamedTuple

import numpy as np

from voxlume.compute.geometry.pose_fits import PoseFit
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array, Kernels

TOLERANCE = 1.5  # keypoint spacings: how near a pose must bring p to q for the match to be an inlier
LOOSE = 2  # tolerances: for a pose that is still rough, and for what a pose explains
LEAST_MATCHES = 3  # that fix a pose
ROUNDS = 4
SEEDS_PER_ROUND = 96
PROPOSALS_PER_ROUND = 10  # at most
MOST_PROPOSALS = 24


class Matches(NamedTuple):
    """Matches on the host, in a form that tests and fits many poses by one matrix product.

    For the pose (R, t), a match's squared error |R p + t - q|^2 is

        |p|^2 + |q|^2  +  |t|^2 + 2 (R^T t).p - 2 t.q - 2 R.(q p^T)

    whose second part is linear in the terms (1, p, q, q p^T). Summed over matches, these are also what `kabsch` takes.
    """

    terms: Array
    squared_lengths: Array  # |p|^2 + |q|^2
    tolerance: float

    @classmethod
    def of(cls, rows: Array, tolerance: float) -> "Matches":
        p, _, q, _ = np.hsplit(rows.astype(np.float64), 4)
        products = (q[:, :, None] * p[:, None]).reshape(-1, 9)
        return cls(np.column_stack((np.ones(len(p)), p, q, products)), (p * p + q * q).sum(axis=1), tolerance)

    def inliers(self, poses: Array, tolerances: float = 1) -> Array:
        """(poses, matches): whether the pose brings p within that many tolerances of q."""
        rotations = poses[:, :3, :3]
        shifts = poses[:, :3, 3]
        squared_shifts = (shifts * shifts).sum(axis=1)
        unrotated_shifts = np.einsum("kij,ki->kj", rotations, shifts)
        factors = np.column_stack((squared_shifts, 2 * unrotated_shifts, -2 * shifts, -2 * rotations.reshape(-1, 9)))
        return np.asarray(factors @ self.terms.T < (tolerances * self.tolerance) ** 2 - self.squared_lengths)

    def refit(self, poses: Array, fit: PoseFit) -> Array:
        """Each pose fitted to its inliers: first to the loose ones, then to the strict."""
        for tolerances in (LOOSE, 1):
            poses = fit(self.inliers(poses, tolerances) @ self.terms)
        return poses


class Proposals(NamedTuple):
    poses: list[Array]  # the best supported first
    matches: Matches


def propose_poses(kernels: Kernels, rows: Array, spacing: float, fit: PoseFit) -> Proposals:
    """From rows (p, its normal, q, its normal) of keypoints that lie `spacing` apart."""
    tolerance = TOLERANCE * spacing
    seed_sums = host(kernels.agreeing_matches(rows, tolerance))
    matches = Matches.of(host(rows), tolerance)

    found: list[tuple[float, Array]] = []
    unexplained = np.ones(len(rows), bool)
    queue = _best_seeds_first(seed_sums)
    for _ in range(ROUNDS):
        queue = queue[unexplained[queue]]
        if not len(queue):
            break
        seeds, queue = queue[:SEEDS_PER_ROUND], queue[SEEDS_PER_ROUND:]
        poses = matches.refit(fit(seed_sums[seeds]), fit)
        inliers = matches.inliers(poses).astype(np.float32)
        support = inliers.sum(axis=1)

        for _ in range(PROPOSALS_PER_ROUND):
            # The pose that explains the most that is new is proposed, unless it mostly repeats an earlier one.
            new_support = inliers @ unexplained.astype(np.float32)
            new_support[new_support < np.maximum(LEAST_MATCHES, support / 2)] = 0
            best = int(new_support.argmax())
            if not new_support[best]:
                break
            found.append((support[best], poses[best]))
            unexplained &= ~matches.inliers(poses[best : best + 1], LOOSE)[0]

    found.sort(key=lambda proposal: -proposal[0])
    return Proposals([pose for _, pose in found[:MOST_PROPOSALS]], matches)


def _best_seeds_first(seed_sums: Array) -> Array:
    """The indices of the matches with which enough others agree, by how many do."""
    agreeing = seed_sums[:, 0]
    usable = int((agreeing >= LEAST_MATCHES).sum())
    return np.argsort(-agreeing, kind="stable")[:usable]
