"""Passes over the pixels of a batch that torch would take several for. Images lie channels-last."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel


@kernel
def interleave(image: Array, out: Array) -> None:
    """Copy `(axes, rows, columns)` into `(rows, columns, axes)`."""
    planes, pixels = image.reshape(len(image), -1), out.reshape(-1)
    if len(planes) == 3:  # a fixed stride lets the compiler use vectors
        for i in range(planes.shape[1]):
            pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2] = planes[0, i], planes[1, i], planes[2, i]
    else:
        for axis in range(len(planes)):
            pixels[axis :: len(planes)] = planes[axis]


@kernel
def mean_differences(images: Floats, rebuilt: Floats) -> tuple[Floats, Floats]:
    """From two `(n, rows, columns, axes)`, return the mean absolute difference and the mean of each axis and row."""
    count, rows, columns, axes = images.shape
    errors, residuals = np.zeros(count, np.float32), np.zeros((count, axes, rows), np.float32)
    lines, others = images.reshape(count, rows, -1), rebuilt.reshape(count, rows, -1)
    picks = np.zeros((axes, columns * axes), np.float32)
    for axis in range(axes):
        picks[axis, axis::axes] = 1 / columns
    for i in range(count):
        for row in range(rows):
            line, other, total = lines[i, row], others[i, row], np.float32(0)
            for k in range(len(line)):
                total += abs(line[k] - other[k])
            errors[i] += total
            for axis in range(axes):
                pick, total = picks[axis], np.float32(0)
                for k in range(len(line)):
                    total += (line[k] - other[k]) * pick[k]
                residuals[i, axis, row] = total
    return errors / np.float32(rows * columns * axes), residuals
