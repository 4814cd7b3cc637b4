"""Print the weights for `compute/align/ranking.py`: `python -m voxlume.training.poses FRAGMENTS_FOLDER`."""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from voxlume.compute.align.ranking import Evidence
from voxlume.compute.align.registration import Registration
from voxlume.compute.align.scan import ScanPoints
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.runtime.backends import kernels_for
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.training.poses import pairs
from voxlume.training.poses.fitting import Example, fit_weights, share_ranked_first
from voxlume.training.poses.generated import KINDS
from voxlume.training.poses.pairs import KnownPair

PairMaker = Callable[[], KnownPair]

# How many pairs there are of each kind
GENERATED = 100
GENERATED_MAPS = 16  # which take far longer
UNRELATED_GENERATED = 30
UNRELATED_FRAGMENTS = 300
FIRST_UNRELATED_SEED = 1000

LEFT_OUT = ("hotel", "kitchen")


def _generated() -> list[PairMaker]:
    makers: list[PairMaker] = []
    for kind in KINDS:
        related, unrelated = (GENERATED_MAPS, 0) if kind == "map" else (GENERATED, UNRELATED_GENERATED)
        makers += [partial(pairs.generated_pair, kind, seed) for seed in range(related)]
        makers += [partial(pairs.unrelated_generated, kind, FIRST_UNRELATED_SEED + 2 * n) for n in range(unrelated)]
    return makers


def _unrelated_fragments(folder: Path, scenes: list[list[int]]) -> list[PairMaker]:
    rng = np.random.default_rng(0)
    makers: list[PairMaker] = []
    for number in range(UNRELATED_FRAGMENTS):
        first = number % (len(scenes) - 1)
        indices = [int(rng.choice(scene)) for scene in scenes[first : first + 2]]
        makers.append(partial(pairs.unrelated_fragments, folder, *indices))
    return makers


def example_of(make: PairMaker) -> Example:
    known = make()
    pair = ScanPair(kernels_for("cpu"), ScanPoints(known.source), ScanPoints(known.target), StageCache(UNLIMITED))
    registration = Registration(pair, AlignSettings())
    trials = registration.trials(registration.start_pose(None), searching=True)
    is_right = [known.is_right(pair.from_local(trial.candidate.pose)) for trial in trials]
    return Example(np.array([trial.evidence for trial in trials]), np.array(is_right))


def _print_weights(name: str, weights: list[float]) -> None:
    entries = (f"{field}={weight:.1f}" for field, weight in zip(Evidence._fields, weights, strict=True))
    print(f"{name} = Evidence({', '.join(entries)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fragments", type=Path, help="holds pairs.jsonl, and a SCENE.npz of millimetres for each scene")
    parser.add_argument("--leave-out", nargs="*", default=LEFT_OUT, metavar="SCENE", help="these are only scored")
    arguments = parser.parse_args()
    folder = arguments.fragments

    scenes: dict[str, list[int]] = {}
    for index, entry in enumerate(pairs.listed_fragments(folder)):
        scenes.setdefault(entry["scene"], []).append(index)
    fitted = [scene for scene in sorted(scenes) if scene not in arguments.leave_out]
    if len(fitted) < 2:
        parser.error("at least two scenes must stay, to give pairs that have nothing in common")

    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # the processes already use every core
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        of_scenes = {
            scene: list(pool.map(example_of, [partial(pairs.fragment_pair, folder, index) for index in indices]))
            for scene, indices in scenes.items()
        }
        others = _generated() + _unrelated_fragments(folder, [scenes[scene] for scene in fitted])
        examples = [*pool.map(example_of, others), *(example for scene in fitted for example in of_scenes[scene])]

    search_weights = fit_weights(examples)
    without_matches = [Example(example.evidence[:, :-1], example.is_right) for example in examples]
    _print_weights("SEARCH_WEIGHTS", search_weights.tolist())
    _print_weights("SHAPE_WEIGHTS", [*fit_weights(without_matches).tolist(), 0])
    for scene, of_scene in of_scenes.items():
        share = share_ranked_first(of_scene, search_weights)
        print(f"{scene}, {'fitted' if scene in fitted else 'left out'}: a right pose is ranked first in {share:.1%}")


if __name__ == "__main__":
    main()
