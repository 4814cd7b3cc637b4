"""The learned voters: their speed, and their accuracy beside the gradient's and a watershed's."""

import json
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
import tifffile
from bench_detect import blob_log
from measure import peer, row, table
from scipy import ndimage
from scipy.spatial import KDTree

from scenes import cells
from voxlume.compute import DetectSettings, Image, detect_centres, outline_cells
from voxlume.compute.detect.outline_scoring import score_outlines
from voxlume.compute.detect.scoring import label_centres, score_against_labels

# Each work, and then ten times its size
WORKS = (((256, 256, 256), 6), ((552, 552, 552), 6), ((1, 2048, 2048), 10), ((1, 6480, 6480), 10))
LARGEST_WITH_BASELINE = 1 << 24  # voxels
SAME_PLACE = 0.5  # voxels, within which two back ends have found the same cell


def centres_and_outlines(volume, backend, spacing=None, **settings):
    found = detect_centres(volume, DetectSettings(**settings), spacing=spacing, backend=backend)
    return found.centres, outline_cells(volume, found, backend=backend)


def speed(bench):
    table(
        "Centres and outlines by the learned voters",
        *("work", "radius", "cells", "found", "ms", "ns a voxel", "bytes a voxel", "file alone, ms"),
        *("gradient's centres, ms", "`blob_log`, ms"),
    )
    for shape, radius in WORKS:
        with_baselines = np.prod(shape) <= LARGEST_WITH_BASELINE
        if bench.quick and not with_baselines:
            continue
        volume, centres = cells(shape, (radius,) * 3)
        on_device = bench.put(volume)
        unaided = partial(centres_and_outlines, on_device, bench.backend, voters="learned")
        given = partial(unaided, radius=radius)
        gradient = partial(detect_centres, on_device, DetectSettings(radius=radius), backend=bench.backend)
        with_peer = with_baselines and shape[0] == 1 and not bench.gpu and peer("skimage")
        ms = bench.ms(given)
        row(
            f"{shape[1]}{'²' if shape[0] == 1 else '³'}",
            *(radius, len(centres), len(given()[0])),
            *(ms, 1e6 * ms / volume.size, bench.peak_bytes(given) / volume.size),
            bench.ms(unaided) if with_baselines else None,
            bench.ms(gradient) if with_baselines else None,
            bench.ms(partial(blob_log, volume[0], (radius, radius), 0.3)) if with_peer else None,
        )


class LabelledTestImage(NamedTuple):
    image: object
    labels: np.ndarray
    truth: dict


def labelled_sources(data):
    """The cases of each source, by its number of dimensions and its name."""
    files = [(path.parents[1].name, path) for path in data.glob("cells/test/*/*/image.tif")]
    files += [(path.parent.name, path) for path in data.glob("volumes/*/volume.tif")]
    sources = defaultdict(list)
    for source, path in sorted(files):
        pixels = tifffile.imread(path)
        labels = tifffile.imread(path.with_name("labels.tif"))
        truth = json.loads(path.with_name("truth.json").read_text())
        sources[labels.ndim, source].append(
            LabelledTestImage(Image(pixels) if pixels.ndim > labels.ndim else pixels, labels, truth)
        )
    return dict(sorted(sources.items()))


def as_stack(labels):
    return labels.reshape(-1, *labels.shape[-2:])


def otsu_and_watershed(case):
    """The usual recipe in Fiji and scikit-image. It is told the radii and the polarity."""
    truth = case.truth
    gray = case.image.data[..., :3].mean(axis=-1) if isinstance(case.image, Image) else case.image.astype(float)
    radii = np.divide((truth["radius_z"], truth["radius"], truth["radius"])[-gray.ndim :], truth["spacing"])
    smooth = ndimage.gaussian_filter(gray if truth["polarity"] == "bright" else -gray, 0.15 * radii)
    mask = ndimage.binary_fill_holes(smooth > peer("skimage.filters").threshold_otsu(smooth))
    depths = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask, sampling=1 / radii), 0.15 * radii)
    is_seed = (depths == ndimage.maximum_filter(depths, 2 * np.ceil(0.6 * radii) + 1)) & (depths > 0.3) & mask
    labels = peer("skimage.segmentation").watershed(-depths, ndimage.label(is_seed)[0], mask=mask)
    return label_centres(as_stack(labels))[1], labels


def f1_scores(case, centres, labels):
    centre_score = score_against_labels(centres, as_stack(case.labels))
    return centre_score.f1, score_outlines([(labels, case.labels)], len(centres)).f1


def by_voting(backend, voters, case):
    return centres_and_outlines(case.image, backend, case.truth["spacing"], voters=voters)


def accuracy(bench, sources):
    methods = {"learned": partial(by_voting, bench.backend, "learned")}
    if not bench.quick:
        methods["gradient"] = partial(by_voting, bench.backend, "gradient")
    if not bench.quick and peer("skimage"):
        methods["Otsu and watershed"] = otsu_and_watershed

    def show(name, files, scores):
        row(name, files, *(f"{centre:.3f} / {outline:.3f}" for centre, outline in scores))

    for dimensions in (2, 3):
        table(f"Centre F1 / outline F1 in {dimensions}-D, from the file alone", "source", "files", *methods)
        means = []
        for (own_dimensions, source), cases in sources.items():
            if own_dimensions == dimensions:
                scores = [[f1_scores(case, *method(case)) for method in methods.values()] for case in cases]
                means.append(np.mean(scores, axis=0))
                show(source, len(cases), means[-1])
        show("mean", "", np.mean(means, axis=0))


def agreement(sources):
    table("The learned voters on both back ends", "cells on the CPU", "on the GPU", "on both", "equal label voxels")
    counts = np.zeros(3, int)
    equal = labelled = 0
    for case in (case for cases in sources.values() for case in cases):
        (on_cpu, cpu_labels), (on_gpu, gpu_labels) = (by_voting(name, "learned", case) for name in ("cpu", "cuda"))
        distances, twins = KDTree(on_cpu).query(on_gpu, distance_upper_bound=SAME_PLACE)
        counts += len(on_cpu), len(on_gpu), np.isfinite(distances).sum()
        in_cell = (cpu_labels > 0) | (gpu_labels > 0)
        equal += (np.append(0, twins + 1)[gpu_labels] == cpu_labels)[in_cell].sum()
        labelled += in_cell.sum()
    row(*counts, f"{equal / labelled:.3%}")


def run(bench):
    speed(bench)
    if bench.data:
        sources = labelled_sources(bench.data)
        accuracy(bench, sources)
        if bench.gpu:
            agreement(sources)
