"""How often alignment from any pose is right, and how often it is trusted. Each source is turned at random."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import permutations
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from bench_align import by_open3d
from measure import peer, row, table

from voxlume.compute import align_clouds, read_cloud
from voxlume.training.poses import pairs
from voxlume.training.poses.examples import LEFT_OUT
from voxlume.training.poses.generated import KINDS
from voxlume.training.poses.pairs import KnownPair

AMPLE_OVERLAP = 0.3
NO_OVERLAP = 0.005
PAIRS_ACROSS_SETS = 4  # for each two sets, each way
GENERATED_SEEDS = range(9000, 9020)  # the fit has none of these
QUICK_STRIDE = 20  # through each group's pairs
PEER_PAIRS = 40  # of each list
FRAGMENT_VOXEL = 0.05  # metres, as the peers' authors have it for these rooms
TIMED_PAIRS = 12  # of each list
MOST_GPU_PROCESSES = 8

TIMING = """import statistics, sys, time, numpy as np
from voxlume.compute import align_clouds
def seconds(clouds):
    start = time.perf_counter()
    align_clouds(*clouds, backend=sys.argv[2])
    return time.perf_counter() - start
arrays = list(np.load(sys.argv[1]).values())
for clouds in zip(arrays[::2], arrays[1::2]):
    seconds(clouds)
    print(1e3 * statistics.median(seconds(clouds) for _ in range(3)))"""


@cache
def truth_of(folder):
    return json.loads((folder / "truth.json").read_text())


def set_pair(folder, index):
    truth = truth_of(folder)
    names = truth["pairs"][index][:2]
    source, target = (read_cloud(folder / name).points for name in names)
    transform = np.linalg.inv(truth["poses"][names[1]]) @ truth["poses"][names[0]]
    return KnownPair(source, target, transform, truth["max_degrees"], truth["max_shift"]).turned(index)


def across_sets(first, second, seed):
    rng = np.random.default_rng(seed)
    source, target = (
        read_cloud(folder / rng.choice(list(truth_of(folder)["poses"]))).points for folder in (first, second)
    )
    return KnownPair(source, target, None).turned(seed)


def real_pair(folder):
    truth = truth_of(folder)
    source, target = (read_cloud(next(folder.glob(f"{side}.*"))).points for side in ("source", "target"))
    return KnownPair(source, target, np.array(truth["transform"]), truth["max_degrees"], truth["max_shift"]).turned(0)


def groups_in(data):
    """For each row of the table, the functions that make its pairs."""
    groups = defaultdict(list)
    if (data / "fragments").is_dir():
        for index, entry in enumerate(pairs.listed_fragments(data / "fragments")):
            use = "left out" if entry["scene"] in LEFT_OUT else "fitted"
            groups[entry["list"], f"{entry['scene']}, {use}"].append(
                partial(pairs.fragment_pair, data / "fragments", index)
            )
    sets = [file.parent for file in sorted(data.glob("sets/*/truth.json")) if truth_of(file.parent)["pairs"]]
    for folder in sets:
        for index, (*_, overlap) in enumerate(truth_of(folder)["pairs"]):
            if overlap > AMPLE_OVERLAP or overlap < NO_OVERLAP:
                title = "sets, over 30% overlap" if overlap > AMPLE_OVERLAP else "sets, no overlap"
                groups[title, folder.name].append(partial(set_pair, folder, index))
    for number, folders in enumerate(permutations(sets, 2)):
        seeds = range(number * PAIRS_ACROSS_SETS, (number + 1) * PAIRS_ACROSS_SETS)
        groups["different sets", ""] += [partial(across_sets, *folders, seed) for seed in seeds]
    for file in sorted(data.glob("pairs/*/truth.json")):
        groups["pairs", ""].append(partial(real_pair, file.parent))
    for kind in KINDS:
        groups["generated", kind] = [partial(pairs.generated_pair, kind, seed) for seed in GENERATED_SEEDS]
    return groups


def outcome(backend, make):
    known = make()
    result = align_clouds(known.source, known.target, backend=backend)
    return known.is_right(result.transform), result.trusted


def outcome_row(title, part, outcomes):
    right, trusted = np.transpose(outcomes)
    row(title, part, len(right), f"{right.mean():.1%}", f"{(right & trusted).mean():.1%}", (trusted & ~right).sum())


def accuracy(bench, groups):
    table("Poses from anywhere", "pairs", "of", "how many", "right", "right and trusted", "wrong and trusted")
    processes = min(os.cpu_count(), MOST_GPU_PROCESSES) if bench.gpu else os.cpu_count()
    with (
        patch.dict(os.environ, NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"),
        ProcessPoolExecutor(processes, get_context("spawn")) as pool,
    ):
        stride = QUICK_STRIDE if bench.quick else 1
        running = {key: pool.map(partial(outcome, bench.backend), makers[::stride]) for key, makers in groups.items()}
        for title in dict.fromkeys(title for title, _ in groups):
            parts = {part: list(outcomes) for (of, part), outcomes in running.items() if of == title}
            outcome_row(title, "all", [each for outcomes in parts.values() for each in outcomes])
            for part, outcomes in parts.items() if len(parts) > 1 else ():
                outcome_row("", part, outcomes)


def by_kiss_matcher(source, target, voxel):
    matcher = peer("kiss_matcher")
    found = matcher.KISSMatcher(matcher.KISSMatcherConfig(voxel)).estimate(source.astype("f4"), target.astype("f4"))
    transform = np.eye(4)
    transform[:3, :3] = found.rotation
    transform[:3, 3] = np.ravel(found.translation)
    return transform


def sample_of(groups, title, count):
    makers = [make for (of, _), group in groups.items() if of == title for make in group]
    return [makers[index]() for index in np.linspace(0, len(makers) - 1, count).astype(int)] if makers else []


def beside_peers(bench, groups):
    methods = {"Voxlume": lambda *clouds: align_clouds(*clouds, backend=bench.backend).transform}
    if peer("open3d"):
        methods["Open3D"] = partial(by_open3d, voxel=FRAGMENT_VOXEL / 2)  # it matches features at twice that
    if peer("kiss_matcher"):
        methods["KISS-Matcher"] = partial(by_kiss_matcher, voxel=FRAGMENT_VOXEL)
    if len(methods) == 1:
        return
    table(f"Beside peers, on {PEER_PAIRS} pairs of each list", "pairs", "method", "right", "median, ms")
    for title in ("3DMatch", "3DLoMatch"):
        sample = sample_of(groups, title, PEER_PAIRS)
        for name, method in methods.items() if sample else ():
            method(*sample[0][:2])
            right, times = [], []
            for known in sample:
                start = time.perf_counter()
                transform = method(known.source, known.target)
                times.append(1e3 * (time.perf_counter() - start))
                right.append(known.is_right(transform))
            row(title, name, f"{np.mean(right):.0%}", statistics.median(times))


def beside_baseline(bench, groups):
    table("The search beside the baseline: the mean of each pair's median", "pairs", "ms", "baseline, ms", "ratio")
    for title, count in (
        ("3DMatch", TIMED_PAIRS),
        ("3DLoMatch", TIMED_PAIRS),
        ("pairs", len(groups.get(("pairs", ""), ()))),
    ):
        sample = sample_of(groups, title, count)
        if not sample:
            continue
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "clouds.npz"
            np.savez(file, *(cloud for known in sample for cloud in known[:2]))
            search_path = os.environ.get("PYTHONPATH", "")
            means = []
            for path in (search_path, os.pathsep.join((str(Path(bench.baseline).resolve()), search_path))):
                command = [sys.executable, "-c", TIMING, file, bench.backend]
                times = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, cwd=folder)
                means.append(statistics.mean(map(float, times.split())))
        row(title, *means, means[0] / means[1])


def run(bench):
    if not bench.data:
        return
    groups = groups_in(bench.data)
    if bench.baseline:
        beside_baseline(bench, groups)
    accuracy(bench, groups)
    if not bench.quick:
        beside_peers(bench, groups)
