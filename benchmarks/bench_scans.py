"""Many scans aligned together. Each is turned at random, and their order is shuffled."""

import itertools
import json
import statistics
import time

import numpy as np
from measure import peer, row, table
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from scan_sets import SMALL_CAMERA, KnownSet, depth_loop, land_grid, set_in
from voxlume.compute import align_clouds, align_scans, track_depth
from voxlume.compute.geometry.pose import move_points

SEEDS = (0, 1, 2)
MIXED = (("bunny", "dragon"), ("match_kitchen", "match_hotel"), ("bunny", "match_hotel"), ("tls_facade", "nclt"))
PRECISE = ("bunny", "tls_facade")
OVERLAPPING = 0.1  # the least true overlap of a pair whose residual is measured
NORMAL_NEIGHBOURS = 20
TIMED = "match_kitchen"
LOOP_FRAMES = 72


def truth_of(folder):
    return json.loads((folder / "truth.json").read_text())


def joining(bench, folders):
    columns = "set", "scans", "largest group", "groups", "wrong links", "worst link", "worst scan", "s"
    table("Joining, at worst over the seeds. Errors are shares of the set's limits", *columns)
    seeds = SEEDS[:1] if bench.quick else SEEDS
    for name, folder in folders.items():
        figures = []
        for seed in seeds:
            known = set_in(folder).turned(seed).shuffled(seed)
            start = time.perf_counter()
            result = align_scans(known.clouds, backend=bench.backend)
            seconds = time.perf_counter() - start
            links = np.array([known.error(*link[:3]) for link in result.links])
            sizes = np.bincount(result.groups)
            figures.append((sizes[0], len(sizes), (links > 1).sum(), links.max(), known.errors(result).max(), seconds))
        largest, groups, wrong, link, scan, times = zip(*figures)
        row(
            name,
            len(known.clouds),
            min(largest),
            max(groups),
            max(wrong),
            max(link),
            max(scan),
            statistics.median(times),
        )

    table("Two sets mixed", "sets", "groups", "links across the sets", "wrong links within them")
    for names in (names for names in MIXED if folders.keys() >= set(names)):
        sets = [set_in(folders[name]).turned() for name in names]
        scans = [(number, index) for number, known in enumerate(sets) for index in range(len(known.clouds))]
        scans = [scans[index] for index in np.random.default_rng(0).permutation(len(scans))]
        result = align_scans([sets[number].clouds[index] for number, index in scans], backend=bench.backend)
        across = wrong = 0
        for link in result.links:
            (number, source), (other_number, target) = scans[link.source], scans[link.target]
            across += number != other_number
            wrong += number == other_number and sets[number].error(source, target, link.transform) > 1
        row(" and ".join(names), ", ".join(map(str, np.bincount(result.groups))), across, wrong)


def chained_pairs(known, overlaps, backend):
    """The best chain that there is: along the pairs that truly overlap most, each refined from its true pose."""
    order, parents = csgraph.breadth_first_order(csgraph.minimum_spanning_tree(-overlaps), 0, directed=False)
    poses = known.poses.copy()
    for scan in order[1:]:
        parent = parents[scan]
        truth = np.linalg.inv(known.poses[parent]) @ known.poses[scan]
        step = align_clouds(known.clouds[scan], known.clouds[parent], initial=truth, backend=backend)
        poses[scan] = poses[parent] @ step.transform
    return poses


def plane_distances(known, poses, pairs, reach):
    """Of all points of those pairs that have a partner within reach, by SciPy alone."""
    distances = []
    for target, cloud in enumerate(known.clouds):
        tree = KDTree(cloud)
        offsets = cloud[tree.query(cloud, NORMAL_NEIGHBOURS, workers=-1)[1]]
        offsets -= offsets.mean(axis=1, keepdims=True)
        normals = np.linalg.eigh(offsets.mT @ offsets)[1][:, :, 0]
        for source in np.flatnonzero(pairs[:, target]):
            points = move_points(known.clouds[source], np.linalg.inv(poses[target]) @ poses[source])
            gaps, partners = tree.query(points, distance_upper_bound=reach, workers=-1)
            points, partners = points[gaps < reach], partners[gaps < reach]
            distances.append(abs(((points - cloud[partners]) * normals[partners]).sum(axis=1)))
    return np.concatenate(distances)


def residuals(bench, folders):
    table("The distance along the normals between overlapping scans, in mm", "set", "poses", "median", "RMS")
    for name in filter(folders.get, PRECISE):
        truth = truth_of(folders[name])
        known = set_in(folders[name]).turned()
        index_of = {file: index for index, file in enumerate(truth["poses"])}
        overlaps = np.zeros((len(index_of),) * 2)
        for first, second, overlap in truth["pairs"]:
            overlaps[index_of[first], index_of[second]] = overlaps[index_of[second], index_of[first]] = overlap
        order = np.random.default_rng(0).permutation(len(index_of))
        together = align_scans(known.take(order).clouds, backend=bench.backend).transforms[np.argsort(order)]
        methods = {
            "together": together,
            "chained pairs": chained_pairs(known, overlaps, bench.backend),
            "truth": known.poses,
        }
        for method, poses in methods.items():
            distances = 1e3 * plane_distances(known, poses, overlaps > OVERLAPPING, truth["overlap_distance"])
            row(name, method, f"{np.median(distances):.4g}", f"{np.sqrt((distances**2).mean()):.4g}")


def by_open3d(clouds, voxel):
    """Its multiway recipe: FPFH, RANSAC and ICP on every pair, and then its pose graph. Each scan is prepared once."""
    open3d = peer("open3d")
    steps, near = open3d.pipelines.registration, open3d.geometry.KDTreeSearchParamHybrid
    open3d.utility.random.seed(0)
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    thinned = [
        open3d.geometry.PointCloud(open3d.utility.Vector3dVector(own)).voxel_down_sample(voxel) for own in clouds
    ]
    for cloud in thinned:
        cloud.estimate_normals(near(2 * voxel, 30))
    features = [steps.compute_fpfh_feature(cloud, near(5 * voxel, 100)) for cloud in thinned]
    gate = 1.5 * voxel
    checks = [steps.CorrespondenceCheckerBasedOnEdgeLength(0.9), steps.CorrespondenceCheckerBasedOnDistance(gate)]

    graph = steps.PoseGraph()
    graph.nodes.append(steps.PoseGraphNode(np.eye(4)))
    for source, target in itertools.combinations(range(len(clouds)), 2):
        pair = thinned[source], thinned[target]
        found = steps.registration_ransac_based_on_feature_matching(
            *pair, features[source], features[target], True, gate, checkers=checks
        )
        pose = steps.registration_icp(
            *pair, gate, found.transformation, steps.TransformationEstimationPointToPlane()
        ).transformation
        information = steps.get_information_matrix_from_point_clouds(*pair, gate, pose)
        if target == source + 1:
            graph.nodes.append(steps.PoseGraphNode(graph.nodes[source].pose @ np.linalg.inv(pose)))
        if target == source + 1 or information[5, 5] > 0.3 * min(len(cloud.points) for cloud in pair):
            graph.edges.append(steps.PoseGraphEdge(source, target, pose, information, uncertain=target != source + 1))
    options = steps.GlobalOptimizationOption(gate, edge_prune_threshold=0.25, reference_node=0)
    steps.global_optimization(
        graph, steps.GlobalOptimizationLevenbergMarquardt(), steps.GlobalOptimizationConvergenceCriteria(), options
    )
    return [np.linalg.inv(graph.nodes[0].pose) @ node.pose for node in graph.nodes]


def beside_open3d(bench, folder):
    table(f"{folder.name}, in s", "method", "scans in place", "s")

    def report(method, known: KnownSet, poses, seconds):
        row(method, sum(known.error(scan, 0, pose) <= 1 for scan, pose in enumerate(poses)), seconds)

    known = set_in(folder).turned().shuffled()
    poses = align_scans(known.clouds, backend=bench.backend).transforms
    report(
        "Voxlume", known, poses, bench.ms(lambda: align_scans(known.clouds, backend=bench.backend), warm=False) / 1e3
    )
    if peer("open3d") and not bench.quick:
        in_order = set_in(folder).turned()  # it needs each scan to overlap the next
        start = time.perf_counter()
        poses = by_open3d(in_order.clouds, truth_of(folder)["peer_voxel"])
        report("Open3D, with the scans in order", in_order, poses, time.perf_counter() - start)


def growth(bench):
    columns = "scans", "points of each", "largest group", "worst link", "s", "working memory, MB"
    table("Generated patches of land", *columns)
    for rows, columns, points in ((4, 5, 5000), (10, 20, 5000), (1, 2, 500_000), (1, 2, 2_000_000)):
        if bench.quick and rows * columns * points > 1e6:
            continue
        known = land_grid(rows, columns, points=points).turned().shuffled()
        results = []
        memory = bench.peak_bytes(lambda: results.append(align_scans(known.clouds, backend=bench.backend)))
        seconds = bench.ms(lambda: align_scans(known.clouds, backend=bench.backend), warm=False) / 1e3
        worst = max(known.error(*link[:3]) for link in results[0].links)
        row(len(known.clouds), f"{points:,}", np.bincount(results[0].groups)[0], worst, seconds, memory / 1e6)


def drift(bench):
    table(
        f"A generated loop of {LOOP_FRAMES} depth frames: the camera's error, in mm", "track", "at the end", "at worst"
    )
    frames, truth = depth_loop(LOOP_FRAMES)
    track = track_depth(frames, SMALL_CAMERA, backend=bench.backend)
    chained = np.array(
        list(itertools.accumulate((step.transform for step in track.steps), np.matmul, initial=np.eye(4)))
    )
    for name, poses in (("frame to frame", chained), ("adjusted", track.poses)):
        errors = 1e3 * np.linalg.norm((poses - truth)[:, :3, 3], axis=1)
        row(name, errors[-1], errors.max())


def run(bench):
    files = sorted(bench.data.glob("sets/*/truth.json")) if bench.data else []
    folders = {file.parent.name: file.parent for file in files if len(truth_of(file.parent)["poses"]) > 2}
    if TIMED in folders:
        beside_open3d(bench, folders[TIMED])
    if folders:
        joining(bench, folders)
        residuals(bench, folders)
    growth(bench)
    drift(bench)
