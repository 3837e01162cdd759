"""How unlike the baseline a window is: a Mahalanobis distance on the autoencoder's residual per band and axis."""

import numpy as np

from judder.arrays import Array, Floats

RECENT_SHARE = 0.4  # of each new window in the running mean, which starts at the baseline
_HEADROOM = 1.2


def learn(residuals: Floats, knot: Array, folds: Array, fresh: Array, sensitivity: float) -> dict[str, Array]:
    """Return each knot's mean and a whitening matrix, scaled so that the limit is 1.

    The limit comes from each fold as the other folds see it. The last fold is one that the network never saw either.
    """
    flat = residuals.reshape(len(residuals), -1).astype(float)
    distances = np.zeros(len(flat))
    for fold in np.unique(folds):
        tested = folds == fold
        means, whitening = _fit(flat, knot, ~tested if not tested.all() else tested)
        mean = np.zeros(flat.shape[1])
        for i, deviation in zip(np.flatnonzero(tested), (flat - means[knot])[tested] @ whitening, strict=True):
            mean = RECENT_SHARE * deviation + (0 if fresh[i] else 1 - RECENT_SHARE) * mean
            distances[i] = np.linalg.norm(mean)
    highest = max(np.quantile(distances, 0.97), np.quantile(distances[folds == folds.max()], 0.97))
    means, whitening = _fit(flat, knot, np.ones(len(flat), bool))
    limit = max(highest * _HEADROOM / sensitivity, 1e-9)
    return {"residuals": means.astype(np.float32), "whitening": np.ascontiguousarray(whitening / limit, np.float32)}


def _fit(flat: Array, knot: Array, used: Array) -> tuple[Array, Array]:
    """The covariance is shared by all knots."""
    members = [knot == k for k in range(knot.max() + 1)]
    means = np.array([flat[mask & used if (mask & used).any() else mask].mean(axis=0) for mask in members])
    return means, whitening_of((flat - means[knot])[used])


def whitening_of(deviations: Array) -> Array:
    """Return the matrix that makes a length a Mahalanobis distance. The fewer the rows, the more it is shrunk."""
    size = deviations.shape[1]
    covariance = deviations.T @ deviations / len(deviations)
    shrinkage = max(0.02, size / (size + len(deviations)))
    covariance = (1 - shrinkage) * covariance + (shrinkage * np.trace(covariance) / size + 1e-8) * np.eye(size)
    return np.linalg.inv(np.linalg.cholesky(covariance)).T
