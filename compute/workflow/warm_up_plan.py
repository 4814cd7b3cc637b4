"""Which kernels are compiled ahead, for a command and for the window. The pieces are those of `warm_up.py`."""

from voxlume.kernels import precompile

HELPER_MODULE = "voxlume.compute.workflow.warm_up"

# In the order in which they are compiled. The command and the window themselves compile what they need first.
# A command's helpers begin with what it needs last, so that it seldom has to wait for one.
FOR_COMMANDS = {
    "align": (
        "matching",
        "shape-features",
        "farthest-points",
        "icp-step",
        "inlier-sums",
        "pair-sums",
        "overlap",
        "normals",
        "neighbour-distances",
    )
}
CUDA_FILES = {
    "align": (
        "neighbours",
        "curve",
        "sort",
        "tree",
        "voxel_grid",
        "running_sums",
        "leverage",
        "overlap",
        "refine",
        "sample",
        "matching",
    )
}
FOR_WINDOW = (
    "learned-voting",
    "sampling",
    "depth-icp",
    "cloud-icp",
    "matching",
    "shape-features",
    "gradient-voting",
    "equalizing",
)


def plan_warm_up(job: str | None) -> None:
    """For a job's command, or with None for the window."""
    if job is None:
        precompile.plan(HELPER_MODULE, FOR_WINDOW, CUDA_FILES["align"])  # they include those of sampling
    else:
        precompile.collect_garbage_seldom()
        precompile.plan(HELPER_MODULE, FOR_COMMANDS.get(job, ()), CUDA_FILES.get(job, ()))
