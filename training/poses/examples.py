"""The pairs that the rule is fitted on, and the evidence of their trials."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from voxlume.compute.align.registration import Registration
from voxlume.compute.align.scan import ScanPoints
from voxlume.compute.align.scan_pair import ScanPair
from voxlume.compute.align.settings import AlignSettings
from voxlume.compute.runtime.backends import kernels_for
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.training.poses import pairs
from voxlume.training.poses.fitting import PairTrials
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


def generated_pairs() -> list[PairMaker]:
    makers: list[PairMaker] = []
    for kind in KINDS:
        related, unrelated = (GENERATED_MAPS, 0) if kind == "map" else (GENERATED, UNRELATED_GENERATED)
        makers += [partial(pairs.generated_pair, kind, seed) for seed in range(related)]
        makers += [partial(pairs.unrelated_generated, kind, FIRST_UNRELATED_SEED + 2 * n) for n in range(unrelated)]
    return makers


def unrelated_fragment_pairs(folder: Path, scenes: list[list[int]]) -> list[PairMaker]:
    rng = np.random.default_rng(0)
    makers: list[PairMaker] = []
    for number in range(UNRELATED_FRAGMENTS):
        first = number % (len(scenes) - 1)
        indices = [int(rng.choice(scene)) for scene in scenes[first : first + 2]]
        makers.append(partial(pairs.unrelated_fragments, folder, *indices))
    return makers


def example_of(make: PairMaker) -> PairTrials:
    known = make()
    pair = ScanPair.of(kernels_for("cpu"), ScanPoints(known.source), ScanPoints(known.target), StageCache(UNLIMITED))
    registration = Registration(pair, AlignSettings())
    trials = registration.trials(registration.start_pose(None), searching=True)
    is_right = [known.is_right(pair.from_local(trial.candidate.pose)) for trial in trials]
    return PairTrials(np.array([trial.evidence for trial in trials]), np.array(is_right))
