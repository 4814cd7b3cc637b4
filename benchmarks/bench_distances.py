"""Signed distances and stray points, with their index. The points come in no order."""

import logging

import numpy as np
from measure import peer, row, table

from scenes import lumpy_mesh, rolling_ground, scan_of
from voxlume.compute import CleanSettings, CompareSettings, clean_cloud, compare_surfaces
from voxlume.kernels.interface import STRAY_NEIGHBOURS

MILLION = 1_000_000
TRIANGLES = 100_000
STRAY_SHARE = 0.005


def by_py4dgeo(before, after, used):
    py4dgeo = peer("py4dgeo")
    logging.getLogger("py4dgeo").disabled = True
    radii = {"normal_radii": (used.normal_radius,), "cyl_radius": used.cylinder_radius, "max_distance": used.max_depth}
    return py4dgeo.M3C2(epochs=(py4dgeo.Epoch(before), py4dgeo.Epoch(after)), corepoints=after, **radii).run()


def to_mesh_by_open3d(mesh, points):
    """Without the sign, which takes it longer."""
    open3d = peer("open3d")
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(mesh.vertices.astype(np.float32), mesh.faces.astype(np.uint32))
    return scene.compute_distance(points.astype(np.float32))


def strays_by_open3d(points):
    """It counts the point itself among its neighbours."""
    open3d = peer("open3d")
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    return cloud.remove_statistical_outlier(STRAY_NEIGHBOURS + 1, 2.0)


def measure(bench, work, points, call, peer_name=None, peer_call=None):
    milliseconds = bench.ms(call)
    has_peer = peer_call and not bench.gpu and peer(peer_name)
    of_peer = bench.ms(peer_call, warm=False) if has_peer else None
    per_point = (1e6 * milliseconds / points, bench.peak_bytes(call) / points)
    row(work, milliseconds, *per_point, peer_name if has_peer else None, of_peer)


def run(bench):
    table("Distances and strays", "work", "ms", "ns a point", "bytes a point", "peer", "its ms")
    mesh = lumpy_mesh(TRIANGLES)
    for size in (MILLION,) if bench.quick else (MILLION, 10 * MILLION):
        name = f"{size // MILLION}M"
        has_peers = size == MILLION
        before, after = rolling_ground(size, seed=1), rolling_ground(size, seed=2)
        epochs = bench.put(before), bench.put(after)
        used = compare_surfaces(*epochs, CompareSettings(), at=epochs[1][:1], backend=bench.backend)
        peer_call = has_peers and (lambda: by_py4dgeo(before, after, used))
        measure(
            bench,
            f"M3C2, {name} against {name}",
            2 * size,
            lambda: compare_surfaces(*epochs, backend=bench.backend),
            "py4dgeo",
            peer_call,
        )

        scan = np.vstack([scan_of(mesh, MILLION, noise=0.005, seed=seed) for seed in range(size // MILLION)])
        points = bench.put(scan)
        peer_call = has_peers and (lambda: to_mesh_by_open3d(mesh, scan))
        measure(
            bench,
            f"{name} to {TRIANGLES:,} triangles",
            size,
            lambda: compare_surfaces(mesh, points, backend=bench.backend),
            "open3d",
            peer_call,
        )

        strays = int(STRAY_SHARE * size)
        before[:strays, 2] += np.random.default_rng(0).uniform(-20, 20, strays)
        points = bench.put(before)
        settings = CleanSettings(strays=True)
        peer_call = has_peers and (lambda: strays_by_open3d(before))
        measure(
            bench,
            f"strays among {name}",
            size,
            lambda: clean_cloud(points, settings, backend=bench.backend),
            "open3d",
            peer_call,
        )
