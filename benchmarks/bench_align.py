import json
import math
from functools import partial

import numpy as np
from measure import peer, row, table

from scenes import CAMERA, pose, pose_errors, room_depth, terrain
from voxlume.compute import DepthSettings, align_clouds, align_depth, read_cloud, read_image
from voxlume.compute.align.tracker import DepthTracker, depth_cloud
from voxlume.compute.geometry.pose import move_points
from voxlume.kernels.cpu.runtime import THREADS

NEAR_START_ROUNDS = 31  # with 9, the ratio differs by a fifth between runs on shared cores


def depth_frames(bench):
    frames = [bench.put(room_depth(camera)) for camera in (pose((1, -2, 1.5), (0.02, -0.01, 0.03)), np.eye(4))]
    source, target = (DepthTracker(bench.kernels, *frames).pyramid(which, CAMERA, DepthSettings()) for which in (0, 1))
    schedule, gates = [2] * 4 + [1] * 5 + [0] * 10, (0.1, math.cos(math.radians(30)))
    whole, theirs = partial(align_depth, *frames, CAMERA, backend=bench.backend), None
    if bench.gpu:
        import plain

        assert np.abs(plain.track(source, target, schedule, *gates) - whole().transform).max() < 1e-4
        theirs = bench.ms(partial(plain.track, source, target, schedule, *gates))
    table("Projective ICP, 640×480", "work", "ms", "plain kernel, solved on the host, ms")
    steps = partial(bench.kernels.icp_track, source, target, schedule, np.eye(4), *gates)
    row("the 19 steps of the pyramid", bench.ms(lambda: bench.kernels.to_host(steps())), theirs)
    row("`align_depth`: two raw frames to a verdict", bench.ms(whole), None)


def by_open3d(source, target, voxel):
    """Its documented pipeline: FPFH and RANSAC on voxels, then point-to-plane ICP from coarse to fine."""
    open3d = peer("open3d")
    steps, near = open3d.pipelines.registration, open3d.geometry.KDTreeSearchParamHybrid
    open3d.utility.random.seed(0)

    def thinned(side):
        for points in (source, target):
            cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(side)
            cloud.estimate_normals(near(2 * side, 30))
            yield cloud

    clouds, gate = list(thinned(2 * voxel)), 3 * voxel
    features = [steps.compute_fpfh_feature(cloud, near(10 * voxel, 100)) for cloud in clouds]
    checks = [steps.CorrespondenceCheckerBasedOnEdgeLength(0.9), steps.CorrespondenceCheckerBasedOnDistance(gate)]
    found = steps.registration_ransac_based_on_feature_matching(*clouds, *features, True, gate, checkers=checks)
    for pair, reach in ((clouds, gate), (thinned(voxel / 2), 1.5 * voxel)):
        found = steps.registration_icp(*pair, reach, found.transformation, steps.TransformationEstimationPointToPlane())
    return found.transformation


def by_small_gicp(source, target, voxel):
    """It has no search, so it starts where the files lie."""
    found, threads = np.eye(4), THREADS
    for side in (4 * voxel, voxel):
        options = {"downsampling_resolution": side, "max_correspondence_distance": 4 * side, "num_threads": threads}
        found = peer("small_gicp").align(target, source, found, **options).T_target_source
    return found


def large_clouds(bench):
    table("Unordered clouds", "work", "ms", "error, °", "verdict")
    for work, size, motion, initial in (
        ("1M points each, from a near start", 10**6, pose((1, -1, 2), (0.01, 0.01, 0)), np.eye(4)),
        ("100k points each, from anywhere", 10**5, pose((70, -100, 40), (3, -1, 2)), None),
    ):
        source, target = move_points(terrain(size, 1, span=(0, 0.9)), np.linalg.inv(motion)), terrain(size, 2)
        clouds = (bench.put(points.astype(np.float32)) for points in (source, target))
        call = partial(align_clouds, *clouds, initial=initial, backend=bench.backend)
        row(work, bench.ms(call), pose_errors(call().transform, motion, source)[0], call().verdict)


def near_starts(bench):
    """small_gicp is given the size of detail that ours works out."""
    motion = pose((1, -1, 2), (0.01, 0.01, 0))
    source = move_points(terrain(10**6, 1, span=(0, 0.9)), np.linalg.inv(motion))
    pairs = {"1M points each": ((source.astype(np.float32), terrain(10**6, 2).astype(np.float32)), motion)}
    if bench.data and (folder := bench.data / "pairs/lidar").is_dir():
        clouds = [read_cloud(folder / f"{side}.ply").points for side in ("source", "target")]
        pairs["lidar"] = clouds, np.array(json.loads((folder / "truth.json").read_text())["transform"])
    table(
        "Refining from a near start; errors are degrees / mean shift",
        "pair",
        "ms",
        "error",
        "small_gicp, ms",
        "its error",
        "ratio",
    )
    for name, (clouds, truth) in pairs.items():
        ours = partial(align_clouds, *clouds, initial=np.eye(4), backend=bench.backend)
        theirs = partial(by_small_gicp, *clouds, ours().inlier_distance / 1.5)
        errors = [
            "{:.2g} / {:.2g}".format(*pose_errors(found, truth, clouds[0])) for found in (ours().transform, theirs())
        ]
        times = bench.ms_in_turns(ours, theirs, rounds=NEAR_START_ROUNDS)
        row(name, times[0], errors[0], times[1], errors[1], times[0] / times[1])


def real_pairs(bench):
    peers = [(name, call) for name, call in (("open3d", by_open3d), ("small_gicp", by_small_gicp)) if peer(name)]
    columns = [f"{name}, {what}" for name, _ in peers for what in ("ms", "error")]
    table("Real pairs; errors are degrees / mean shift", "pair", "limits", "verdict", "ms", "error", *columns)
    for file in sorted(bench.data.glob("pairs/*/truth.json")) + sorted(bench.data.glob("depth/*/truth.json")):
        truth, paths = (
            json.loads(file.read_text()),
            [next(file.parent.glob(f"{side}.*")) for side in ("source", "target")],
        )
        if "intrinsics" in truth:
            frames, rest = (
                [read_image(p).data for p in paths],
                (truth["intrinsics"], DepthSettings(depth_scale=truth["depth_scale"])),
            )
            ours = partial(align_depth, *map(bench.put, frames), *rest, backend=bench.backend)
            clouds = [depth_cloud(frame, *rest).points for frame in frames]
        else:
            clouds = [read_cloud(path).points for path in paths]
            ours = partial(align_clouds, *map(bench.put, clouds), backend=bench.backend)
        error = partial(pose_errors, truth=np.array(truth["transform"]), points=clouds[0])
        cells = [bench.ms(ours), "{:.2g} / {:.2g}".format(*error(ours().transform))]
        for _, call in peers:  # they are given the size of detail that ours works out
            theirs = partial(call, *clouds, align_clouds(*clouds).inlier_distance / 1.5)
            cells += [bench.ms(theirs, warm=False), "{:.2g} / {:.2g}".format(*error(theirs()))]
        row(file.parent.name, f"{truth['max_degrees']} / {truth['max_shift']}", ours().verdict, *cells)


def run(bench):
    depth_frames(bench)
    large_clouds(bench)
    if peer("small_gicp") and not bench.gpu:
        near_starts(bench)
    if bench.data:
        real_pairs(bench)
