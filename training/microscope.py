"""What a microscope and later handling do to a specimen: uneven light, blur, coarse pixels, noise, masks and borders."""

import math

import numpy as np

from voxlume.compute.detect.filters import resample
from voxlume.compute.runtime.backends import kernels_for
from voxlume.kernels.interface import Array
from voxlume.training.canvas import RandomCanvas, blurred

LEAST_SIGNAL_TO_NOISE = 9  # of a typical cell as a whole, so that it can be told from noise
MOST_NOISE = 1.0  # of a cell's stain, in one pixel


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    """As detection resamples it."""
    leading = (1,) * (3 - image.ndim)
    return resample(kernels_for("cpu"), image.reshape(leading + image.shape), leading + shape).reshape(shape)


def _lit(canvas: RandomCanvas, stain: Array) -> Array:
    light = stain * np.exp(canvas.uniform(0, 0.35) * canvas.field(8))
    if canvas.chance(0.2):  # a stain that absorbs: more of it makes ever less difference
        absorption = canvas.uniform(0.4, 1.6)
        light = np.expm1(-absorption * light.clip(-0.5)) / math.expm1(-absorption)
    if canvas.chance(0.2):
        light += canvas.uniform(0, 0.5) * canvas.field(canvas.uniform(12, 30))
    if canvas.ndim == 3:
        slices = canvas.shape[0]
        fading = canvas.uniform(0, 0.15) * (np.arange(slices) - slices / 2) / canvas.radius
        flicker = canvas.rng.normal(0, 0.05 if canvas.chance(0.2) else 0, slices)
        light *= np.exp(flicker - fading)[:, None, None].astype(np.float32)
    return np.asarray(light)


def _blur(canvas: RandomCanvas) -> list[float]:
    within_slice = canvas.log_uniform(0.02, 0.22) * canvas.radius
    along_z = max(canvas.uniform(-0.15, 0.5) * canvas.radius, within_slice)
    return [along_z, within_slice, within_slice][-canvas.ndim :]


def _pixel_shape(canvas: RandomCanvas, largest_pixel: float) -> tuple[int, ...]:
    """How many pixels the camera has. They are larger than the canvas's where small cells have been enlarged."""
    pixel = canvas.uniform(1, largest_pixel) if canvas.chance(0.3) else 1
    slice_step = canvas.uniform(1, canvas.radius) if canvas.chance(0.55) else pixel
    steps = (slice_step, pixel, pixel)[-canvas.ndim :]
    return tuple(max(round(side / size), 2) for side, size in zip(canvas.shape, steps, strict=True))


def _with_noise(canvas: RandomCanvas, light: Array, sigma: float) -> Array:
    """`sigma` is that in a typical cell."""
    if canvas.chance(0.3):  # counted photons, on a ground that has next to none
        dark_counts = canvas.log_uniform(0.003, 0.5)
        return np.asarray(canvas.rng.poisson((light.clip(0) + dark_counts) / sigma**2) * sigma**2, np.float32)
    noise = canvas.noise(light.shape)
    if canvas.chance(0.4):  # as after compression, interpolation or a reconstruction
        noise = blurred(noise, canvas.uniform(0.3, 0.9))
        noise *= 0.6 / noise.std()
    ground = canvas.log_uniform(0.05, 3)
    return np.asarray(light + sigma * noise * np.sqrt((light.clip(0) + ground) / (1 + ground)))


def photographed(canvas: RandomCanvas, stain: Array, largest_pixel: float) -> Array:
    """`largest_pixel` is the most by which detection may have enlarged the image."""
    pixels = resized(blurred(_lit(canvas, stain), _blur(canvas)), _pixel_shape(canvas, largest_pixel))
    pixels_in_cell = (1.7 * canvas.radius) ** canvas.ndim * pixels.size / stain.size
    most_noise = min(math.sqrt(pixels_in_cell) / LEAST_SIGNAL_TO_NOISE, MOST_NOISE)
    if not canvas.chance(0.04):
        pixels = _with_noise(canvas, pixels, canvas.log_uniform(0.01, 1) ** 0.8 * most_noise)
    if canvas.chance(0.1):  # saturation
        pixels = pixels.clip(None, canvas.uniform(0.6, 1.6))
    if canvas.chance(0.12):  # a ground that was subtracted, or set to zero
        level = canvas.uniform(0, 0.3)
        pixels = (pixels - level).clip(0) if canvas.chance(0.5) else pixels * (blurred(pixels, 1.5) > level)
    elif canvas.chance(0.1):  # few gray levels
        level = canvas.log_uniform(0.02, 0.2)
        pixels = np.rint(pixels / level) * level
    if canvas.chance(0.05):  # hot pixels
        pixels.flat[canvas.rng.integers(pixels.size, size=canvas.rng.integers(1, 30))] += canvas.log_uniform(0.5, 6)
    return resized(pixels.astype(np.float32), canvas.shape)


def noise_alone(canvas: RandomCanvas, largest_pixel: float) -> Array:
    """An empty field: a camera's noise, or the sparse photons of a confocal."""
    pixel = canvas.uniform(1, largest_pixel) if canvas.chance(0.6) else 1
    shape = tuple(round(side / pixel) for side in canvas.shape)
    if canvas.chance(0.5):
        return resized(canvas.rng.poisson(canvas.log_uniform(0.002, 2), shape).astype(np.float32), canvas.shape)
    uneven = canvas.field(canvas.uniform(8, 30)) * max(canvas.uniform(-2, 2), 0)
    return np.asarray(resized(blurred(canvas.noise(shape), canvas.uniform(0, 0.7)), canvas.shape) + uneven)


def filled_region(canvas: RandomCanvas) -> Array:
    """Where stitching, turning or a mask has left no measurement."""
    places = canvas.coordinates()
    filled = np.zeros(canvas.shape, bool)
    is_turned = canvas.chance(0.4)
    for _ in range(canvas.rng.integers(1, 5)):
        axes = np.linalg.qr(canvas.noise((canvas.ndim,) * 2))[0] if is_turned else np.eye(canvas.ndim)
        directions = canvas.rng.permutation(axes)[: canvas.rng.integers(1, 3)] * canvas.rng.choice((-1, 1), canvas.ndim)
        heights = (places / canvas.shape - 0.5) @ directions.T
        filled |= (heights > canvas.rng.uniform(0.1, 0.45, len(directions))).all(axis=-1)  # a border, or a corner
    return filled
