"""Compiled loops that do in one pass over a batch's pixels what torch would take several for."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel


@kernel
def interleave(image: Array, out: Array) -> None:
    """Copy `(axes, rows, columns)` into `(rows, columns, axes)`. Both must be contiguous."""
    axes = len(image)
    planes = image.reshape(axes, -1)
    values = out.reshape(-1)
    if axes == 3:  # a fixed stride lets the compiler use vectors
        for pixel in range(planes.shape[1]):
            x = planes[0, pixel]
            y = planes[1, pixel]
            z = planes[2, pixel]
            values[3 * pixel] = x
            values[3 * pixel + 1] = y
            values[3 * pixel + 2] = z
    else:
        for axis in range(axes):
            values[axis::axes] = planes[axis]


@kernel
def mean_differences(images: Floats, rebuilt: Floats) -> tuple[Floats, Floats]:
    """Compare two contiguous batches `(n, rows, columns, axes)`.

    Returns the mean absolute difference of each image, `(n,)`, and the mean of `images - rebuilt` over each row of
    each axis, `(n, axes, rows)`.
    """
    count, rows, columns, axes = images.shape
    errors = np.zeros(count, np.float32)
    residuals = np.zeros((count, axes, rows), np.float32)

    # A line is one row of all axes, interleaved. A weighted sum over the whole line gives the mean of one axis, and
    # the compiler can use vectors for it, which it cannot for a strided sum.
    image_lines = images.reshape(count, rows, -1)
    rebuilt_lines = rebuilt.reshape(count, rows, -1)
    axis_weights = np.zeros((axes, columns * axes), np.float32)
    for axis in range(axes):
        axis_weights[axis, axis::axes] = 1 / columns

    for i in range(count):
        for row in range(rows):
            image_line = image_lines[i, row]
            rebuilt_line = rebuilt_lines[i, row]
            total = np.float32(0)
            for k in range(len(image_line)):
                total += abs(image_line[k] - rebuilt_line[k])
            errors[i] += total
            for axis in range(axes):
                weights = axis_weights[axis]
                total = np.float32(0)
                for k in range(len(image_line)):
                    total += (image_line[k] - rebuilt_line[k]) * weights[k]
                residuals[i, axis, row] = total
    return errors / np.float32(rows * columns * axes), residuals
