"""The CUDA back end: one `.cu` file and one CuPy launcher for each kernel."""

import cupy as xp

from voxlume.kernels.cuda.clahe import clahe_remap, clahe_tables, tile_histograms
from voxlume.kernels.cuda.convolution import add_enlarged, convolve
from voxlume.kernels.cuda.cylinders import cylinder_moments
from voxlume.kernels.cuda.depth import depth_pyramid
from voxlume.kernels.cuda.filter import filter_axis
from voxlume.kernels.cuda.histogram import equalizing_table, histogram, remap
from voxlume.kernels.cuda.icp import icp_track
from voxlume.kernels.cuda.labels import add_label_intensities, add_label_moments, label_boxes
from voxlume.kernels.cuda.leverage import sample_by_leverage
from voxlume.kernels.cuda.matching import agreeing_matches, closest_features, inlier_counts, refit_poses
from voxlume.kernels.cuda.moving import centre_points, move_points, take_vectors
from voxlume.kernels.cuda.nearest_other import nearest_other
from voxlume.kernels.cuda.neighbours import (
    ball_normals,
    nearest,
    neighbour_distances,
    normal_reaches,
    shape_features,
    surface_normals,
)
from voxlume.kernels.cuda.overlap import inlier_sums, overlap_sums
from voxlume.kernels.cuda.peaks import peaks
from voxlume.kernels.cuda.refine import icp_refine
from voxlume.kernels.cuda.rings import ring_labels
from voxlume.kernels.cuda.runtime import (
    describe,
    memory_bytes,
    release_memory,
    self_test,
    side_by_side,
    synchronize,
)
from voxlume.kernels.cuda.sample import farthest_points
from voxlume.kernels.cuda.transfers import to_device, to_host
from voxlume.kernels.cuda.tree import point_tree, spatial_order
from voxlume.kernels.cuda.triangles import mesh_distances, triangle_tree
from voxlume.kernels.cuda.vote import vote
from voxlume.kernels.cuda.voters import median_changes, turn_voters, voters
from voxlume.kernels.cuda.voxel_grid import voxel_means
from voxlume.kernels.cuda.ways import cast_votes, follow_votes, nearest_centres, vote_peaks

NAME = "cuda"
