"""Running a small U-Net with our own kernels. `training/unet.py` is the same network in PyTorch.

It works at half the resolution: each 2 × 2 (× 2) block of voxels becomes the channels of one, and its last layer gives
the outputs of a whole block. Each level halves the resolution again, and its result is added to the level above.
"""

import math
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import cast

import numpy as np

from voxlume.kernels import progress
from voxlume.kernels.interface import OUTPUT_CHANNEL_GROUP, Array, ConvolutionLayer, Ints3, Kernels
from voxlume.resources import MODELS

LONGEST_BAND = 1536  # voxels along y that are computed at once; it bounds the memory for large images


class InferenceUNet:
    """From a normalised (Z, Y, X) volume to (Z, Y, X, outputs). A 2-D network takes each slice on its own.

    The arrays are named `down.LEVEL.LAYER`, `up.LEVEL.LAYER` and `head`, each with `.weights` and `.biases`.
    """

    def __init__(self, kernels: Kernels, arrays: Mapping[str, Array]) -> None:
        self._kernels = kernels
        self._arrays = arrays
        level_count = len({name.split(".")[1] for name in arrays if name.startswith("down")})
        self._down = [self._layers(f"down.{level}", first_stride=2 if level else 1) for level in range(level_count)]
        self._up = [self._layers(f"up.{level}", first_stride=1) for level in range(level_count - 1)]
        self._head = self._layer("head", stride=1, rectified=False)

        is_3d = len(self._down[0][0].weights) > 1
        self._block: Ints3 = (2 if is_3d else 1, 2, 2)
        self._output_count = len(arrays["head.biases"]) // math.prod(self._block)
        # A part of a volume gets the outputs of the whole if it begins at a multiple of `alignment`, and has a margin.
        self.alignment: int = 2**level_count
        self.margin = self._margin()

    def _layer(self, name: str, stride: int, rectified: bool) -> ConvolutionLayer:
        weights = self._arrays[f"{name}.weights"].astype(np.float32)
        biases = self._arrays[f"{name}.biases"].astype(np.float32)
        spare = (0, -len(biases) % OUTPUT_CHANNEL_GROUP)
        weights = np.ascontiguousarray(np.pad(weights, [(0, 0)] * 4 + [spare]))
        return ConvolutionLayer(
            self._kernels.to_device(weights), self._kernels.to_device(np.pad(biases, spare)), stride, rectified
        )

    def _layers(self, prefix: str, first_stride: int) -> list[ConvolutionLayer]:
        count = sum(name.startswith(f"{prefix}.") and name.endswith(".biases") for name in self._arrays)
        return [self._layer(f"{prefix}.{index}", 1 if index else first_stride, True) for index in range(count)]

    def _margin(self) -> int:
        """How far, in voxels, the inputs lie that an output depends on."""
        reach = 0
        for level, (down, up) in enumerate(zip(self._down, [*self._up, []], strict=True)):
            spacing = 2 ** (level + 1)
            # A first layer that halves reaches half as far, and going up again adds the other half.
            reach += spacing * (len(down) + len(up))
        return reach + 1

    def __call__(self, volume: Array) -> Array:
        height = volume.shape[1]
        band_count = -(-height // LONGEST_BAND)
        band_height = self._aligned(-(-height // band_count))
        margin = self._aligned(self.margin)
        outputs: Array = self._kernels.xp.empty((*volume.shape, self._output_count), np.float32)
        for top in range(0, height, band_height):
            first = max(top - margin, 0)
            band = self._apply(volume[:, first : top + band_height + margin])
            target = outputs[:, top : top + band_height]
            target[...] = band[: len(volume), top - first :, : volume.shape[2]][:, : target.shape[1]]
            del band
        return outputs

    def _aligned(self, length: int) -> int:
        return length + -length % self.alignment

    def _apply(self, volume: Array) -> Array:
        """The outputs, with some more beyond the volume's ends."""
        features = self._blocks_as_channels(volume)
        finer_levels = []
        for layers in self._down:
            for layer in layers:
                progress.checkpoint()
                features = self._kernels.convolve(features, layer)
            finer_levels.append(features)
        finer_levels.pop()
        for layers in reversed(self._up):
            features = self._kernels.add_enlarged(finer_levels.pop(), features)
            for layer in layers:
                progress.checkpoint()
                features = self._kernels.convolve(features, layer)
        features = self._kernels.convolve(features, self._head)
        return self._channels_as_blocks(features)

    def _blocks_as_channels(self, volume: Array) -> Array:
        """The volume is first extended with zeros, the value of the ground."""
        shape = [
            side if size == 1 else self._aligned(side) for side, size in zip(volume.shape, self._block, strict=True)
        ]
        extended = self._kernels.xp.zeros(shape, np.float32)
        extended[tuple(map(slice, volume.shape))] = volume
        depth, height, width = (side // size for side, size in zip(shape, self._block, strict=True))
        blocks = extended.reshape(depth, self._block[0], height, 2, width, 2).transpose(0, 2, 4, 1, 3, 5)
        return blocks.reshape(depth, height, width, -1)  # type: ignore[no-any-return]

    def _channels_as_blocks(self, features: Array) -> Array:
        depth, height, width, _ = features.shape
        used = features[..., : math.prod(self._block) * self._output_count]
        blocks = used.reshape(depth, height, width, *self._block, -1).transpose(0, 3, 1, 4, 2, 5, 6)
        return blocks.reshape(depth * self._block[0], 2 * height, 2 * width, -1)


@cache
def _load(kernels: ModuleType, name: str, device: int) -> InferenceUNet:
    """`device` is a part of the cache's key, since each GPU needs its own copy of the weights."""
    with np.load(MODELS / f"{name}.npz") as file:
        return InferenceUNet(cast(Kernels, kernels), dict(file))


def network_named(kernels: Kernels, name: str) -> InferenceUNet:
    device = 0 if kernels.xp is np else kernels.xp.cuda.runtime.getDevice()
    return _load(cast(ModuleType, kernels), name, device)
