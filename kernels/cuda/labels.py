"""Launches `labels.cu`."""

import cupy
import numpy as np

from voxlume.kernels.cuda.runtime import C_TYPES, blocks_for, dense, device, function, packed
from voxlume.kernels.interface import EMPTY_BOX, Array, Ints3

THREADS = 256
THREADS_PER_LABEL = 128
ANY_VARIANT = (("VALUE", "float"),)


def label_boxes(labels: Array, count: int) -> Array:
    boxes: Array = cupy.zeros((count, len(EMPTY_BOX)), cupy.int32)
    boxes[:, :3] = EMPTY_BOX[0]
    launch = function(device(), "labels", "label_boxes", ANY_VARIANT)
    launch(blocks_for(labels.size, THREADS), (THREADS,), (dense(labels), packed("3i", *labels.shape), boxes))
    return boxes


def add_label_moments(totals: Array, labels: Array, boxes: Array, corner: Ints3) -> None:
    arguments = (dense(labels), packed("3i", *labels.shape), boxes, packed("3i", *corner), totals)
    function(device(), "labels", "add_label_moments", ANY_VARIANT)((len(boxes),), (THREADS_PER_LABEL,), arguments)


def add_label_intensities(totals: Array, labels: Array, boxes: Array, values: Array) -> None:
    values = dense(values, None if values.dtype.char in C_TYPES else np.float64)
    arguments = (dense(labels), packed("3i", *labels.shape), boxes, values, totals)
    launch = function(device(), "labels", "add_label_intensities", (("VALUE", C_TYPES[values.dtype.char]),))
    launch((len(boxes), values.shape[3]), (THREADS_PER_LABEL,), arguments)
