"""Sums over the voxels of each label, which are sought in its bounding box."""

from functools import partial

import numpy as np

from voxlume.kernels.cpu.runtime import in_parallel, kernel
from voxlume.kernels.interface import EMPTY_BOX, LARGEST_MEASUREMENT, Array, Ints3

LABELS_PER_TASK = 512
VALUE_TYPES = "bBhHfd"  # by `dtype.char`; all others are converted, so that no more variants are compiled


@kernel
def _find_boxes(labels: Array, boxes: Array) -> None:
    depth, height, width = labels.shape
    for z in range(depth):
        for y in range(height):
            row = labels[z, y]
            run_start = 0
            for x in range(1, width + 1):
                if x < width and row[x] == row[run_start]:
                    continue
                index = row[run_start] - 1
                if index >= 0:
                    boxes[index, 0] = min(boxes[index, 0], z)
                    boxes[index, 1] = min(boxes[index, 1], y)
                    boxes[index, 2] = min(boxes[index, 2], run_start)
                    boxes[index, 3] = max(boxes[index, 3], z + 1)
                    boxes[index, 4] = max(boxes[index, 4], y + 1)
                    boxes[index, 5] = max(boxes[index, 5], x)
                run_start = x


def label_boxes(labels: Array, count: int) -> Array:
    boxes = np.tile(np.array(EMPTY_BOX, np.int32), (count, 1))
    _find_boxes(np.ascontiguousarray(labels), boxes)
    return boxes


@kernel
def _add_moments(totals: Array, labels: Array, boxes: Array, corner: Ints3, start: int, stop: int) -> None:
    for index in range(start, stop):
        z0, y0, x0, z1, y1, x1 = boxes[index]
        for slice_index in range(z0, z1):
            for row_index in range(y0, y1):
                count = sum_x = sum_xx = 0
                for column in range(x0, x1):
                    if labels[slice_index, row_index, column] == index + 1:
                        x = column + corner[2]
                        count += 1
                        sum_x += x
                        sum_xx += x * x
                z = slice_index + corner[0]
                y = row_index + corner[1]
                sum_z = count * z
                sum_y = count * y
                terms = count, sum_z, sum_y, sum_x, sum_z * z, sum_y * y, sum_xx, sum_z * y, sum_x * z, sum_x * y
                for place in range(len(terms)):
                    totals[index, place] += terms[place]


def add_label_moments(totals: Array, labels: Array, boxes: Array, corner: Ints3) -> None:
    in_parallel(partial(_add_moments, totals, np.ascontiguousarray(labels), boxes, corner), len(boxes), LABELS_PER_TASK)


@kernel
def _add_intensities(totals: Array, labels: Array, boxes: Array, values: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        z0, y0, x0, z1, y1, x1 = boxes[index]
        for channel in range(values.shape[3]):
            count, total, highest = totals[index, channel]
            for z in range(z0, z1):
                for y in range(y0, y1):
                    for x in range(x0, x1):
                        if labels[z, y, x] == index + 1:
                            value = np.float64(values[z, y, x, channel])
                            if abs(value) < LARGEST_MEASUREMENT:
                                count += 1
                                total += value
                                highest = max(highest, value)
            totals[index, channel] = count, total, highest


def add_label_intensities(totals: Array, labels: Array, boxes: Array, values: Array) -> None:
    values = np.ascontiguousarray(values, None if values.dtype.char in VALUE_TYPES else np.float64)
    work = partial(_add_intensities, totals, np.ascontiguousarray(labels), boxes, values)
    in_parallel(work, len(boxes), LABELS_PER_TASK)
