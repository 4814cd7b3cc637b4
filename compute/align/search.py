"""Global registration: proposing poses without a start.

Keypoints are matched by their shape features. Each match *seeds* a pose, which is fitted to the matches that agree
with it. The best supported pose is proposed, the matches that it explains are set aside, and the search goes on among
the rest, so that the proposals differ. In a match, p is the source's point and q the target's.

The numbers here are tuned.
"""

import numpy as np

from voxlume.compute.geometry.pose import kabsch
from voxlume.compute.runtime.backends import host
from voxlume.kernels.interface import Array, Kernels, Surface

FEATURE_RADIUS = 6.0  # keypoint spacings: the neighbourhood that a feature describes
TOLERANCE = 1.5  # keypoint spacings: how near a pose must bring p to q for the match to be an inlier
LOOSE = 2  # tolerances: for a pose that is still rough, and for what a pose explains
MOST_MATCHES = 3000  # finding those that agree takes the square of this
LEAST_MATCHES = 3  # that fix a pose
SEEDS_PER_ROUND = 24
MOST_PROPOSALS = 6
MOST_ROUNDS = 2 * MOST_PROPOSALS  # since a round may find nothing new


def propose_poses(kernels: Kernels, source: Surface, target: Surface, spacing: float) -> list[Array]:
    """Different poses, the best supported first. The surfaces are keypoints that lie `spacing` apart."""
    tolerance = TOLERANCE * spacing
    rows = _match_features(kernels, source, target, spacing)
    seed_sums = host(kernels.agreeing_matches(rows, tolerance))
    matches = Matches(host(rows), tolerance)

    proposals: list[Array] = []
    unexplained = np.ones(len(rows), bool)
    queue = _best_seeds_first(seed_sums)
    for _ in range(MOST_ROUNDS):
        if not len(queue) or len(proposals) == MOST_PROPOSALS:
            break
        seeds, queue = queue[:SEEDS_PER_ROUND], queue[SEEDS_PER_ROUND:]
        poses = matches.refit(kabsch(seed_sums[seeds]))
        inliers = matches.inliers(poses)
        support = inliers.sum(axis=1)

        # The pose that explains the most that is new is proposed, unless it mostly repeats an earlier one.
        new_support = (inliers & unexplained).sum(axis=1)
        best = int(new_support.argmax())
        if new_support[best] >= max(LEAST_MATCHES, support[best] / 2):
            proposals.append(poses[best])
        unexplained &= ~matches.inliers(poses[best : best + 1], LOOSE)[0]

        # The other seeds get another round while most of their inliers are still unexplained.
        new_support = (inliers & unexplained).sum(axis=1)
        promising = (new_support >= LEAST_MATCHES) & (new_support > support / 2)
        promising[best] = False
        queue = np.concatenate((seeds[promising], queue))
        queue = queue[unexplained[queue]]
    return proposals


def _match_features(kernels: Kernels, source: Surface, target: Surface, spacing: float) -> Array:
    """Rows (p, its normal, q, its normal): keypoints of the smaller cloud, each with the most alike of the larger."""
    source_is_smaller = len(source.points) <= len(target.points)
    smaller, larger = (source, target) if source_is_smaller else (target, source)
    radius = FEATURE_RADIUS * spacing
    smaller_features = kernels.shape_features(smaller.tree, smaller.normals, radius)
    larger_features = kernels.shape_features(larger.tree, larger.normals, radius)
    chosen = slice(MOST_MATCHES)  # the first picks of farthest point sampling are evenly spread
    no_penalties = kernels.xp.zeros(len(larger_features), np.int32)
    closest, _ = kernels.closest_features(smaller_features[chosen], larger_features, no_penalties)
    of_smaller = (smaller.points[chosen], smaller.normals[chosen])
    of_larger = (larger.points[closest], larger.normals[closest])
    columns = of_smaller + of_larger if source_is_smaller else of_larger + of_smaller
    rows: Array = kernels.xp.concatenate(columns, axis=1)
    return rows


def _best_seeds_first(seed_sums: Array) -> Array:
    """The indices of the matches with which enough others agree, by how many do."""
    agreeing = seed_sums[:, 0]
    usable = int((agreeing >= LEAST_MATCHES).sum())
    return np.argsort(-agreeing, kind="stable")[:usable]


class Matches:
    """Matches on the host, in a form that tests and fits many poses by one matrix product.

    For the pose (R, t), a match's squared error |R p + t - q|^2 is

        |p|^2 + |q|^2  +  |t|^2 + 2 (R^T t).p - 2 t.q - 2 R.(q p^T)

    whose second part is linear in the terms (1, p, q, q p^T). Summed over matches, these are also what `kabsch` takes.
    """

    def __init__(self, rows: Array, tolerance: float) -> None:
        p, _, q, _ = np.hsplit(rows.astype(np.float64), 4)
        products = (q[:, :, None] * p[:, None]).reshape(-1, 9)
        self.terms = np.column_stack((np.ones(len(p)), p, q, products))
        self.tolerance = tolerance
        self.limits = tolerance**2 - (p * p + q * q).sum(axis=1)  # of the linear part, for an inlier

    def inliers(self, poses: Array, tolerances: float = 1) -> Array:
        """(poses, matches): whether the pose brings p within that many tolerances of q."""
        rotations = poses[:, :3, :3]
        shifts = poses[:, :3, 3]
        squared_shifts = (shifts * shifts).sum(axis=1)
        unrotated_shifts = np.einsum("kij,ki->kj", rotations, shifts)
        factors = np.column_stack((squared_shifts, 2 * unrotated_shifts, -2 * shifts, -2 * rotations.reshape(-1, 9)))
        limits = self.limits + (tolerances**2 - 1) * self.tolerance**2
        return np.asarray(factors @ self.terms.T < limits)

    def refit(self, poses: Array) -> Array:
        """Each pose fitted to its inliers: first to the loose ones, then to the strict."""
        for tolerances in (LOOSE, 1):
            poses = kabsch(self.inliers(poses, tolerances) @ self.terms)
        return poses
