"""Adjusting all poses together, so that they agree best with the links between scans. It runs on the host.

A *pose* takes a scan's local frame to its group's. A link's *error* is the small motion from where the link puts its
source to where the poses do: a rotation vector and a translation, in the source's frame. Its *information* is ICP's
matrix AtA for that motion, so the adjustment makes small what ICP on all pairs at once would (Lu and Milios, 1997).

The numbers here are tuned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxlume.kernels import progress
from voxlume.kernels.interface import Array

Pair = tuple[int, int]  # of scans, the lower index first

# Cauchy's loss halves the weight of a link whose misfit is this many voxels. It narrows in stages, so that a link which
# closes a long loop can pull the loop together before it is taken for a wrong one.
LOSS_WIDTHS = (64, 16, 4, 3, 3, 3)
MOST_MISFIT = 3.0  # voxels: a link that the adjustment leaves further off is not used
GIVEN_WEIGHT = 100.0  # of a link that the user has made, beside the others
ANCHOR_WEIGHT = 1e-12  # as a share of the mean information: it holds each group in place, and bends none


class PoseLink(NamedTuple):
    """A measured pose between two scans. Lengths are local."""

    source: int
    target: int
    pose: Array  # from the source's local frame to the target's
    information: Array  # 6x6, for one pair of points on average
    pairs: int
    rmse: float  # of those, along the normals
    overlap: float  # their share of the source's points
    voxel: float
    is_given: bool = False  # by the user, so it is never left out
    shapes_fit: bool = True  # they may not, where it is given

    @property
    def ends(self) -> Pair:
        return min(self.source, self.target), max(self.source, self.target)


class AdjustedPoses(NamedTuple):
    poses: Array  # (K, 4, 4)
    groups: Array  # (K,): equal for scans that links connect
    is_used: Array  # for each link


def _errors(links: Sequence[PoseLink], poses: Array) -> tuple[Array, Array]:
    """(L, 6), and the (L, 4, 4) poses from each source to its target."""
    from scipy.spatial.transform import Rotation  # slow to import

    sources, targets = np.transpose([(link.source, link.target) for link in links])
    relative = np.linalg.inv(poses[targets]) @ poses[sources]
    motions = np.linalg.inv([link.pose for link in links]) @ relative
    return np.hstack((Rotation.from_matrix(motions[:, :3, :3]).as_rotvec(), motions[:, :3, 3])), relative


def misfits(links: Sequence[PoseLink], poses: Array) -> Array:
    """For each link, how far the poses move its pairs along their normals, as a root mean square."""
    if not links:
        return np.zeros(0)
    errors, _ = _errors(links, poses)
    information = np.array([link.information for link in links])
    return np.asarray(np.sqrt(np.einsum("li,lij,lj->l", errors, information, errors).clip(0)))


def misfits_in_voxels(links: Sequence[PoseLink], poses: Array) -> Array:
    return np.asarray(misfits(links, poses) / [link.voxel for link in links])


def _adjoints(poses: Array) -> Array:
    """(L, 6, 6): they take a small motion to the frame that each pose leads to."""
    rotations = poses[:, :3, :3]
    adjoints = np.zeros((len(poses), 6, 6))
    adjoints[:, :3, :3] = adjoints[:, 3:, 3:] = rotations
    adjoints[:, 3:, :3] = np.cross(np.eye(3), poses[:, None, :3, 3]) @ rotations
    return adjoints


def _stepped(links: Sequence[PoseLink], poses: Array, weights: Array, motions: Array) -> Array:
    """The poses after one step of Gauss-Newton, in which each scan moves by a mixture of the (6, count) `motions`."""
    from scipy import sparse
    from scipy.spatial.transform import Rotation

    errors, relative = _errors(links, poses)
    count = motions.shape[1]
    by_source = np.broadcast_to(motions, (len(links), 6, count))
    by_target = -_adjoints(np.linalg.inv(relative)) @ motions
    jacobians = np.concatenate((by_source, by_target), axis=2)
    weighted = jacobians.mT @ (np.array([link.information for link in links]) * weights[:, None, None])

    # For each link, the places of its source's unknowns and then its target's
    ends = np.array([(link.source, link.target) for link in links])
    unknowns = (count * ends[:, :, None] + np.arange(count)).reshape(len(links), -1)
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None])
    size = count * len(poses)
    matrix = sparse.csc_array(((weighted @ jacobians).ravel(), (rows.ravel(), columns.ravel())), (size, size))
    matrix += ANCHOR_WEIGHT * matrix.diagonal().mean() * sparse.eye_array(size, format="csc")
    gradient = np.bincount(unknowns.ravel(), (weighted @ errors[:, :, None]).ravel(), size)
    steps = sparse.linalg.spsolve(matrix, -gradient).reshape(-1, count) @ motions.T

    moves = np.tile(np.eye(4), (len(poses), 1, 1))
    moves[:, :3, :3] = Rotation.from_rotvec(steps[:, :3]).as_matrix()
    moves[:, :3, 3] = steps[:, 3:]
    return np.asarray(poses @ moves)


def hops_between(links: Sequence[PoseLink], count: int) -> Array:
    """(K, K): the fewest links that lead from one scan to another; infinite between groups."""
    from scipy.sparse import csgraph

    is_linked = np.zeros((count, count))
    for link in links:
        is_linked[link.ends] = 1
    return np.asarray(csgraph.shortest_path(is_linked, directed=False, unweighted=True))


def chained(links: Sequence[PoseLink], count: int) -> tuple[Array, Array]:
    """The poses and groups that the links give one after the other. A link within a group is passed over."""
    poses = np.tile(np.eye(4), (count, 1, 1))
    groups = np.arange(count)
    for link in links:
        if groups[link.source] != groups[link.target]:
            moved = groups == groups[link.source]
            poses[moved] = poses[link.target] @ link.pose @ np.linalg.inv(poses[link.source]) @ poses[moved]
            groups[moved] = groups[link.target]
    return poses, groups


def _robustly_fitted(links: Sequence[PoseLink], poses: Array, motions: Array) -> Array:
    is_given = np.array([link.is_given for link in links])
    pairs = np.array([max(link.pairs, 1) for link in links])
    for width in LOSS_WIDTHS:
        progress.checkpoint()
        cauchy_weights = 1 / (1 + (misfits_in_voxels(links, poses) / width) ** 2)
        weights = np.where(is_given, GIVEN_WEIGHT * pairs.max(), cauchy_weights * pairs)
        poses = _stepped(links, poses, weights, motions)
    return poses


def adjust(links: Sequence[PoseLink], count: int, motions: Array) -> AdjustedPoses:
    """It starts from the links in their order. While it cannot satisfy them all, the worst is left out."""
    is_used = np.ones(len(links), bool)
    while True:
        used = [link for link, is_kept in zip(links, is_used, strict=True) if is_kept]
        poses, groups = chained(used, count)
        if used:
            poses = _robustly_fitted(used, poses, motions)
        in_voxels = misfits_in_voxels(used, poses)
        in_voxels[[index for index, link in enumerate(used) if link.is_given]] = 0
        if in_voxels.max(initial=0) <= MOST_MISFIT:
            return AdjustedPoses(poses, groups, is_used)
        is_used[np.flatnonzero(is_used)[in_voxels.argmax()]] = False
