import json
import math
from functools import partial

import numpy as np
from measure import peer, row, table

from scenes import cells
from voxlume.compute import DetectSettings, detect_centres, read_volume, vote
from voxlume.compute.detect.scoring import score_against_labels


def one_pass(bench):
    import plain

    table("One pass of voting, 256³, cos_phi 0.707", "radius", "voters", "ms", "plain kernel, ms", "× faster")
    dense = np.random.default_rng(0).standard_normal((256, 256, 256, 3), np.float32)
    weights = np.linalg.norm(dense, axis=-1, keepdims=True)
    for radius, share in ((8, 1), (16, 1), (8, 0.1)):
        gradient = bench.put(dense * (weights >= np.quantile(weights, 1 - share)))
        ours, theirs = partial(vote, gradient, radius, 0.707), partial(plain.vote, gradient, radius, 0.707)
        least, most = (plain.vote(gradient, radius, 0.707 + slack) for slack in (1e-5, -1e-5))
        assert abs(ours() - ours().clip(least, most)).max() < 1e-4 * most.max()
        times = bench.ms(ours), bench.ms(theirs)
        row(radius, f"{share:.0%}", *times, times[1] / times[0])


def blob_log(volume, radii, threshold=0.05, library="skimage"):
    """scikit-image's detector at three scales around the cells' own, or its twin on the GPU, "cucim.skimage"."""
    low, high = np.percentile(volume, (1, 99.9))
    sigmas = np.array(radii) / math.sqrt(volume.ndim)
    scaled = ((volume - low) / (high - low)).astype(np.float32)
    scales = tuple(0.8 * sigmas), tuple(1.25 * sigmas), 3
    return peer(f"{library}.feature").blob_log(scaled, *scales, threshold=None, threshold_rel=threshold)[:, :3]


def detection(bench):
    library = "cucim.skimage" if bench.gpu else "skimage"
    columns = ("cells", "found", "ms", "ns a voxel", "bytes a voxel", f"{library}'s `blob_log`, ms", "its finds")
    table("Whole detection, cells of radius 6", "volume", *columns)
    for side in (256, 552):
        volume, centres = cells((side,) * 3, (6, 6, 6))
        volume = bench.put(volume)
        call = partial(detect_centres, volume, DetectSettings(radius=6), backend=bench.backend)
        ours = bench.ms(call)
        of_peer = None, None
        if side == 256 and peer(library) and (bench.gpu or not bench.quick):
            theirs = partial(blob_log, volume, (6, 6, 6), 0.3, library)
            finds = len(theirs())
            of_peer = bench.ms(theirs, warm=False), finds
        per_voxel = 1e6 * ours / volume.size, bench.peak_bytes(call) / volume.size
        row(f"{side}³", len(centres), len(call().centres), ours, *per_voxel, *of_peer)


def file_alone(bench):
    volume, _ = cells((256,) * 3, (6, 6, 6))
    table("256³ from the file alone: the radius and the polarity are found too", "data", "found", "ms")
    for name, data in {"NumPy to NumPy": volume, **({"on the device": bench.put(volume)} if bench.gpu else {})}.items():
        call = partial(detect_centres, data, backend=bench.backend)
        row(name, len(call().centres), bench.ms(call))


def accuracy(bench):
    table("Detection's F1", "volume", "cells", "radii given", "file alone", "`blob_log`")
    scores = []
    for folder in sorted(path.parent for path in bench.data.glob("volumes/*/truth.json")):
        truth, volume = json.loads((folder / "truth.json").read_text()), read_volume(folder / "volume.tif")
        given = DetectSettings(radius=truth["radius"], radius_z=truth["radius_z"])
        found = [
            detect_centres(volume, settings, backend=bench.backend).centres for settings in (given, DetectSettings())
        ]
        if peer("skimage") and not bench.quick and not bench.gpu:  # it is told the polarity too
            radii = np.divide((given.radius_z, given.radius, given.radius), truth["spacing"])
            found.append(blob_log(volume.data * (1.0 if truth["polarity"] == "bright" else -1.0), radii, 0.2))
        scores.append([score_against_labels(centres, read_volume(folder / "labels.tif").data).f1 for centres in found])
        row(folder.name, truth["cells"], *(*scores[-1], None)[:3])
    row("mean", "", *(*np.mean(scores, axis=0).tolist(), None)[:3])


def run(bench):
    if bench.gpu:
        one_pass(bench)
    detection(bench)
    file_alone(bench)
    if bench.data:
        accuracy(bench)
