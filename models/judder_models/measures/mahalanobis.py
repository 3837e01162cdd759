"""Distances that count each direction by how much healthy data varies in it."""

import numpy as np

from judder.arrays import Array

_LEAST_SHRINKAGE = 0.02


def shrunk_covariance(deviations: Array) -> Array:
    """For `(rows, size)` with no mean. The fewer the rows, the more it is shrunk towards a sphere."""
    rows, size = deviations.shape
    covariance = deviations.T @ deviations / rows
    shrinkage = max(_LEAST_SHRINKAGE, size / (size + rows))
    sphere = (shrinkage * np.trace(covariance) / size + 1e-8) * np.eye(size)
    return np.asarray((1 - shrinkage) * covariance + sphere)


def whitening_for(covariance: Array) -> Array:
    """Return the matrix that makes the length of a row a Mahalanobis distance."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def whitening_of(deviations: Array) -> Array:
    return whitening_for(shrunk_covariance(deviations))
