"""The three networks: their layers, their examples and their losses."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from voxlume.compute.detect.learned.scales import GRID_RADIUS
from voxlume.kernels.interface import Array
from voxlume.training.examples import LabelledImageSampler, sizing_example, voter_example
from voxlume.training.unet import UNetArchitecture

CORE_LOSS_WEIGHT = {2: 6, 3: 12}  # cores are a small part of the voxels, and a smaller one in 3-D
PRESENCE_LOSS_WEIGHT = 4  # the sizing network's two losses
SIZE_LOSS_WEIGHT = 0.3
LINEAR_FROM = 0.1  # radii or octaves: larger errors count in proportion, and smaller ones squared


class TrainingConfig(NamedTuple):
    architecture: UNetArchitecture
    example: Callable[[np.random.Generator, LabelledImageSampler], Array]  # its first channel is the image
    labelled_dimensions: tuple[int, ...]  # of the labelled images that it takes
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of the outputs, and an example's other channels
    has_directions: bool  # an example's last channels are a vector, which turns with it
    to_outputs: Array  # from the outputs that are trained to those that detection reads
    steps: int
    batch: int
    steps_per_example: float  # how often a new example joins those that batches are drawn from


def _mean_inside(errors: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
    return (errors * inside).sum() / (inside.sum() + 1)


def voter_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    dimensions = outputs.ndim - 2
    inside = targets[:, 0]
    weight_loss = binary_cross_entropy_with_logits(outputs[:, 0], inside)
    core_loss = binary_cross_entropy_with_logits(outputs[:, 1], targets[:, 1])
    way_errors = smooth_l1_loss(outputs[:, 2:], targets[:, 2:], reduction="none", beta=LINEAR_FROM).mean(dim=1)
    return weight_loss + CORE_LOSS_WEIGHT[dimensions] * core_loss + _mean_inside(way_errors, inside)


def sizing_loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    inside, is_judged, octaves = targets.unbind(dim=1)
    presence_loss = binary_cross_entropy_with_logits(outputs[:, 0], inside, weight=is_judged)
    size_errors = smooth_l1_loss(outputs[:, 1], octaves, reduction="none", beta=LINEAR_FROM)
    return PRESENCE_LOSS_WEIGHT * presence_loss + SIZE_LOSS_WEIGHT * _mean_inside(size_errors, inside)


def _to_voters(dimensions: int) -> Array:
    """A voter's way is in voxels, and has three parts also in 2-D."""
    radius = GRID_RADIUS[dimensions]
    return np.delete(np.diag([1, 1, radius, radius, radius]), [2] if dimensions == 2 else [], axis=0)


CONFIGS = {
    "voters-2d": TrainingConfig(
        UNetArchitecture(2, down=((32, 32), (64, 64), (96, 96, 96, 64)), up=((32, 32), (64, 32)), outputs=4),
        partial(voter_example, dimensions=2), (2,), voter_loss, True, _to_voters(2),
        steps=28_000, batch=64, steps_per_example=0.5,
    ),
    "voters-3d": TrainingConfig(
        UNetArchitecture(3, down=((32, 32), (96, 96, 96, 96, 32)), up=((32, 32),), outputs=5),
        partial(voter_example, dimensions=3), (3,), voter_loss, True, _to_voters(3),
        steps=22_000, batch=8, steps_per_example=2,
    ),
    "sizing": TrainingConfig(
        UNetArchitecture(2, down=((32,), (32, 32), (64, 64), (64, 64, 64)), up=((32,), (32,), (32,)), outputs=2),
        sizing_example, (2, 3), sizing_loss, False, np.eye(2),
        steps=20_000, batch=64, steps_per_example=0.5,
    ),
}  # fmt: skip
