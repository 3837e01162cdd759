"""Mahalanobis distances, which count each direction by how much healthy data varies in it."""

import numpy as np

from judder.arrays import Array

_LEAST_SHRINKAGE_SHARE = 0.02  # however many rows there are, so that no direction counts as having no variance
_LEAST_VARIANCE = 1e-8  # keeps the covariance of constant data invertible


def shrunk_covariance(deviations: Array) -> Array:
    """Return the `(size, size)` covariance of `(rows, size)` deviations from a mean.

    It is shrunk linearly towards a multiple of the identity, and the more so the fewer the rows are.
    """
    rows, size = deviations.shape
    covariance = deviations.T @ deviations / rows
    shrinkage = max(_LEAST_SHRINKAGE_SHARE, size / (size + rows))
    added_variance = shrinkage * np.trace(covariance) / size + _LEAST_VARIANCE
    return np.asarray((1 - shrinkage) * covariance + added_variance * np.eye(size))


def whitening_from_covariance(covariance: Array) -> Array:
    """Return the `(size, size)` matrix for which the length of `deviation @ matrix` is the Mahalanobis distance."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def fit_whitening(deviations: Array) -> Array:
    """Return the whitening matrix for the shrunk covariance of `(rows, size)` deviations from a mean."""
    return whitening_from_covariance(shrunk_covariance(deviations))
