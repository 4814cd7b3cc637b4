"""Launches `refine.cu`."""

from voxlume.kernels.cuda.icp import COURSE, iterate
from voxlume.kernels.cuda.runtime import dense, device, function, packed
from voxlume.kernels.cuda.tree import tree_argument
from voxlume.kernels.interface import Array, Pairing, Surface


def icp_refine(source: Surface, target: Surface, pose: Array, anchor: Array, pairing: Pairing, steps: int) -> Array:
    arrays, size = [dense(array) for array in (source.points, source.normals, target.normals)], len(source.points)
    course = (*pose[:3].ravel().tolist(), pairing.tolerance, steps, steps)
    gates = (pairing.max_distance**2, pairing.width**2, pairing.min_cos)
    plan = packed(f"{COURSE}3Q6f2i", *course, *(a.data.ptr for a in arrays), *anchor, *gates, pairing.metric, size)
    return iterate(function(device(), "refine", "icp_refine"), (plan, tree_argument(target.tree)), 8 * size, steps)
