"""The CPU back end: multi-threaded Numba twins of the CUDA kernels."""

import numpy as xp

from voxlume.kernels.cpu.clahe import clahe_remap, clahe_tables, tile_histograms
from voxlume.kernels.cpu.convolution import add_enlarged, convolve
from voxlume.kernels.cpu.cylinders import cylinder_moments
from voxlume.kernels.cpu.depth import depth_pyramid
from voxlume.kernels.cpu.features import shape_features
from voxlume.kernels.cpu.filter import filter_axis
from voxlume.kernels.cpu.histogram import equalizing_table, histogram, remap
from voxlume.kernels.cpu.icp import icp_track
from voxlume.kernels.cpu.inliers import inlier_sums
from voxlume.kernels.cpu.labels import add_label_intensities, add_label_moments, label_boxes
from voxlume.kernels.cpu.leverage import sample_by_leverage
from voxlume.kernels.cpu.matching import agreeing_matches, closest_features, inlier_counts, refit_poses
from voxlume.kernels.cpu.moving import centre_points, move_points, take_vectors
from voxlume.kernels.cpu.nearest_other import nearest_other
from voxlume.kernels.cpu.neighbours import ball_normals, nearest, neighbour_distances, normal_reaches, surface_normals
from voxlume.kernels.cpu.overlap import overlap_sums
from voxlume.kernels.cpu.peaks import peaks
from voxlume.kernels.cpu.refine import icp_refine
from voxlume.kernels.cpu.rings import ring_labels
from voxlume.kernels.cpu.runtime import (
    describe,
    memory_bytes,
    release_memory,
    self_test,
    side_by_side,
    synchronize,
    to_device,
    to_host,
)
from voxlume.kernels.cpu.sample import farthest_points
from voxlume.kernels.cpu.tree import point_tree, spatial_order
from voxlume.kernels.cpu.triangles import mesh_distances, triangle_tree
from voxlume.kernels.cpu.vote import vote
from voxlume.kernels.cpu.voters import median_changes, turn_voters, voters
from voxlume.kernels.cpu.voxel_grid import voxel_means
from voxlume.kernels.cpu.ways import cast_votes, follow_votes, nearest_centres, vote_peaks

NAME = "cpu"
