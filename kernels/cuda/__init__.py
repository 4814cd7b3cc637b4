"""The CUDA back end: one `.cu` file and one CuPy launcher for each kernel."""

import cupy as xp

from voxlume.kernels.cuda.clahe import clahe_remap, clahe_tables, tile_histograms
from voxlume.kernels.cuda.depth import depth_pyramid
from voxlume.kernels.cuda.filter import filter_axis
from voxlume.kernels.cuda.histogram import equalizing_table, histogram, remap
from voxlume.kernels.cuda.icp import icp_track
from voxlume.kernels.cuda.peaks import peaks
from voxlume.kernels.cuda.runtime import describe, memory_bytes, synchronize, to_device, to_host
from voxlume.kernels.cuda.sample import farthest_points
from voxlume.kernels.cuda.vote import vote
from voxlume.kernels.cuda.voters import turn_voters, voters

NAME = "cuda"
