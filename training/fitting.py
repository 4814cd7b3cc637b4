"""Fitting one network. Other processes make the examples, each from its own seed, while batches are drawn from the latest."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset
from tqdm import trange

from voxlume.kernels.interface import Array
from voxlume.training.configs import TrainingConfig
from voxlume.training.examples import LabelledImageSampler
from voxlume.training.labelled import LabelledImage
from voxlume.training.unet import UNet

POOL_BYTES = 4 << 30  # of examples that batches are drawn from
EXAMPLES_AT_ONCE = 4  # that a process hands over
LEARNING_RATE = 4e-3  # at its highest; it then falls to 0 in a straight line
WARM_UP = 0.03  # of the steps
WEIGHT_DECAY = 0.05
LONGEST_GRADIENT = 2.0

# Standard deviations by which each use of an example differs
LOG_GAMMA_SPREAD = 0.2
LOG_GAIN_SPREAD = 0.2
OFFSET_SPREAD = 0.05


class TrainingExampleDataset(Dataset):
    def __init__(self, config: TrainingConfig, cases: Sequence[LabelledImage], seed: int) -> None:
        self._example = config.example
        self._sampler = LabelledImageSampler([case for case in cases if case.labels.ndim in config.labelled_dimensions])
        self._seed = seed

    def __getitem__(self, index: int) -> Array:
        return self._example(np.random.default_rng((self._seed, index)), self._sampler)


class TrainingExamplePool:
    """The latest examples, on the device."""

    def __init__(self, stream: Iterator[torch.Tensor], device: str) -> None:
        self._stream = stream
        example = next(stream)[0]
        self._examples = torch.empty((POOL_BYTES // example.nbytes, *example.shape), dtype=example.dtype, device=device)
        self._count = 0

    def grow_to(self, count: float) -> None:
        while self._count < count:
            for example in next(self._stream).to(self._examples.device, non_blocking=True):
                self._examples[self._count % len(self._examples)] = example
                self._count += 1

    def draw(self, size: int) -> torch.Tensor:
        available = min(self._count, len(self._examples))
        return self._examples[torch.randint(available, (size,), device=self._examples.device)].float()


def _mirrored(batch: torch.Tensor, has_directions: bool, rng: np.random.Generator) -> torch.Tensor:
    """Axes are counted from the end, where the channels of a direction lie in the same order."""
    axes = [axis for axis in range(2 - batch.ndim, 0) if rng.random() < 0.5]
    batch = batch.flip(axes)
    for axis in axes if has_directions else ():
        batch[:, axis] *= -1
    if rng.random() < 0.5:
        batch = batch.transpose(-1, -2)
        if has_directions:
            batch = torch.cat((batch[:, :-2], batch[:, -2:].flip(1)), dim=1)
    return batch


def _regraded(images: torch.Tensor) -> torch.Tensor:
    gamma, gain, offset = torch.randn((3, len(images), *[1] * (images.ndim - 1)), device=images.device)
    graded = images.sign() * images.abs() ** torch.exp(LOG_GAMMA_SPREAD * gamma)
    return graded * torch.exp(LOG_GAIN_SPREAD * gain) + OFFSET_SPREAD * offset


def _half_precision(device: str) -> torch.autocast:
    return torch.autocast(device, torch.bfloat16, enabled=device == "cuda", cache_enabled=False)


def fit(config: TrainingConfig, cases: Sequence[LabelledImage], seed: int, processes: int, title: str) -> UNet:
    """`title` labels the progress meter."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    examples = TrainingExampleDataset(config, cases, seed)
    stream = iter(DataLoader(examples, EXAMPLES_AT_ONCE, sampler=range(1 << 40), num_workers=processes))
    pool = TrainingExamplePool(stream, device)
    pool.grow_to(2 * config.batch)

    layout = torch.channels_last if config.architecture.dimensions == 2 else torch.channels_last_3d
    network = UNet(config.architecture)
    network.to(device, memory_format=layout)
    if device == "cuda":  # the layers are so small that launching them one by one takes longer than computing them
        torch.backends.cudnn.benchmark = True
        with _half_precision(device):
            torch.cuda.make_graphed_callables(network, (pool.draw(config.batch)[:, 0].contiguous(),))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, betas=(0.9, 0.99), fused=True)
    for step in trange(config.steps, desc=title):
        done = (step + 0.5) / config.steps
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(done / WARM_UP, 1 - done)
        pool.grow_to(2 * config.batch + step / config.steps_per_example)
        batch = _mirrored(pool.draw(config.batch), config.has_directions, rng)
        images = _regraded(batch[:, 0])
        with _half_precision(device):
            outputs = network(images)
        loss = config.loss(outputs.float(), batch[:, 1:])
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT)
        optimiser.step()
    return network
