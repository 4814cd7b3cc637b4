"""A first look at the cells on screen, which the panel shows while a large volume is voted in."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from voxlume.compute.detect.boxes import Slices, box_between, box_corner, box_shape
from voxlume.compute.detect.detection import Candidates
from voxlume.compute.detect.detector import Detector
from voxlume.compute.detect.gradient_run import detector_for
from voxlume.compute.detect.inputs import DetectInput, corner_of, cropped, spacing_in_use
from voxlume.compute.detect.learned.scales import grid_for
from voxlume.compute.detect.learned.voting import LearnedVoting
from voxlume.compute.detect.learned_run import plan_for
from voxlume.compute.detect.overlays import OverlayChoice, VotingOverlay, gradient_overlay, learned_overlay
from voxlume.compute.detect.settings import DetectJobSettings
from voxlume.compute.detect.voting import VoteParameters
from voxlume.compute.runtime.backends import host
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.stages import UNLIMITED, StageCache
from voxlume.kernels.interface import Array

NEARBY_MARGIN = 4  # radii around what is on screen, so that the cells there get all their votes
MOST_NEARBY_SHARE = 0.5  # of the volume; a first look at more would save too little


class CandidatesOnScreen(NamedTuple):
    candidates: Candidates
    overlay: VotingOverlay | None


def first_look(
    data: DetectInput, settings: DetectJobSettings, visible: Array, choice: OverlayChoice, engine: Engine
) -> CandidatesOnScreen | None:
    """At the box on screen, given as its two corners. None if that would save too little."""
    look = _with_learned_voters if settings.voters == "learned" else _with_gradient
    return look(data, settings, visible - corner_of(settings.box), choice, engine)


def _box_around(visible: Array, radii: Array, shape: tuple[int, ...]) -> Slices | None:
    margin = NEARBY_MARGIN * radii + 1
    box = box_between(visible[0] - margin, visible[1] + margin, shape)
    return box if 0 < np.prod(box_shape(box)) < MOST_NEARBY_SHARE * np.prod(shape) else None


def _with_gradient(
    data: DetectInput, settings: DetectJobSettings, visible: Array, choice: OverlayChoice, engine: Engine
) -> CandidatesOnScreen | None:
    detector = detector_for(data, settings, engine)
    spacing = spacing_in_use(data, settings)
    radius, radius_z = detector.radii(settings, spacing)
    box = _box_around(visible, np.divide((radius_z, radius, radius), spacing), detector.data.shape)
    if box is None:
        return None
    nearby = Detector(engine.kernels, detector.data[box], StageCache(UNLIMITED))
    candidates = nearby.find_candidates(replace(settings, radius=radius, radius_z=radius_z), spacing)
    corner = box_corner(box) + corner_of(settings.box)
    overlay = gradient_overlay(nearby, cast(VoteParameters, candidates.parameters), corner, choice)
    return CandidatesOnScreen(candidates.shifted(corner.tolist()), overlay)


def _with_learned_voters(
    data: DetectInput, settings: DetectJobSettings, visible: Array, choice: OverlayChoice, engine: Engine
) -> CandidatesOnScreen | None:
    plan = plan_for(data, settings, engine)
    whole = plan.parameters.grid
    box = _box_around(visible, np.array(whole.source_radii), whole.source)
    if box is None:
        return None
    part = cropped(data.learned_gray, settings.box)[box]
    parameters = plan.parameters._replace(grid=grid_for(part.shape, whole.source_radii))
    voting = LearnedVoting(engine.kernels, part, parameters, StageCache(UNLIMITED))
    candidates = plan._replace(parameters=parameters).candidates(voting.peaks(), host(voting.regions()))
    corner = box_corner(box) + corner_of(settings.box)
    return CandidatesOnScreen(candidates.shifted(corner.tolist()), learned_overlay(voting, corner, choice))
