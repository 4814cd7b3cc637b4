"""Launches `refine.cu`."""

from voxlume.kernels.cuda.icp import ITERATIONS, iterate, uploaded
from voxlume.kernels.cuda.runtime import dense, device, function, packed
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import Array, Pairing, Surface

THREADS_PER_POINT = 8  # launched, not used: more blocks spread a small cloud's warps over more processors


def icp_refine(
    source: Surface, target: Surface, poses: Array, pairing: Pairing, steps: int, motions: Array | None = None
) -> Array:
    arrays = [dense(array) for array in (source.points, source.normals, target.normals)]
    _starts, starts_address = uploaded(poses[:, :3])
    _motions, motions_address = uploaded(motions)
    addresses = [*(array.data.ptr for array in arrays), starts_address]
    size = len(source.points)
    iterations = (pairing.tolerance, motions_address, steps, steps)
    thresholds = (pairing.max_distance**2, pairing.width**2, pairing.min_cos)
    plan = packed(f"{ITERATIONS}4Q3f2i4x", *iterations, *addresses, *thresholds, pairing.metric, size)
    launch = function(device(), "refine", "icp_refine")
    rows = iterate(launch, (plan, tree_argument(target.tree)), THREADS_PER_POINT * size, steps, len(poses))
    return rows.reshape(len(poses), steps, -1)
