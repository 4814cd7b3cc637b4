"""Telling which of a file's channels shows the nuclei: by its name, or else by how well round things explain it."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from voxlume.compute.detect.contrasted_box import most_contrasted_box
from voxlume.compute.detect.inputs import DetectInput
from voxlume.compute.detect.learned.contrast import normalisation_ranges, probes_on_host
from voxlume.compute.detect.learned.sizing import NucleusEvidence, nucleus_evidence
from voxlume.compute.runtime.engine import Engine
from voxlume.compute.runtime.executor import Executor
from voxlume.kernels.interface import Array

NUCLEAR_STAINS = re.compile(
    r"(?i)(?<![a-z])(dapi|hoechst|h2b|histone|draq|to-?pro|dna|nuclei|nucleus|nuclear)(?![a-z])"
)
MOST_CHANNELS = 8  # that are looked at
MOST_SIDE = 1024  # pixels of the middle slice, likewise

# Tuned. A channel's fit is a correlation.
LEAST_FIT = 0.7  # of any that is suggested
# Among the channels that fit within this of the best, the one whose cells cover most has all the nuclei.
EQUAL_FIT = 0.05
EQUAL_COVER = 0.8  # the channel in use stays if it is among those, and its cells cover this share of the most


def _channels_named_as_nuclear(names: Sequence[str]) -> list[int]:
    """A word that all names have, as from the name of their file, tells no channel from another."""
    named = [channel for channel, name in enumerate(names) if NUCLEAR_STAINS.search(name)]
    return named if len(named) < len(names) else []


def suggested_channel(data: DetectInput, executor: Executor) -> int | None:
    """The one that looks like nuclei, if the user has chosen none and it is another than the default."""
    channels = data.channels
    if data.source is None or data.source.options.channel is not None or channels is None or len(channels.names) < 2:
        return None
    if data.colours is not None and data.colours.is_stained:
        return None
    named = _channels_named_as_nuclear(channels.names)
    if named:
        return None if data.channel in named else named[0]

    middle = len(channels.values) // 2
    planes = channels.values[middle : middle + 1, :, :, :MOST_CHANNELS]
    evidence = [executor.compute(partial(_evidence_in, plane)) for plane in np.moveaxis(planes, 3, 0)]
    if data.channel is None:
        in_use = executor.compute(partial(_evidence_in, data.volume.data[middle : middle + 1]))
    else:
        in_use = evidence[data.channel]

    least_fit = max(max(own.fit for own in evidence) - EQUAL_FIT, LEAST_FIT)
    fitting = [channel for channel, own in enumerate(evidence) if own.fit >= least_fit]
    if not fitting:
        return None
    best = max(fitting, key=lambda channel: evidence[channel].cover)
    is_as_good = in_use.fit >= least_fit and in_use.cover >= EQUAL_COVER * evidence[best].cover
    return None if is_as_good else best


def _evidence_in(plane: Array, engine: Engine) -> NucleusEvidence:
    part = np.ascontiguousarray(most_contrasted_box(plane, np.minimum(plane.shape, MOST_SIDE).tolist()))
    (levels,) = normalisation_ranges(probes_on_host(part), signs=(1,))
    return nucleus_evidence(engine.kernels, part, levels)
