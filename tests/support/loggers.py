"""Random simulated loggers: a rate, a way of losing samples, jitter, and a way of stamping rows."""

from typing import NamedTuple

import numpy as np

LOSSES = ("none", "random", "episodes", "regular", "packets", "pauses")
STAMPINGS = ("microseconds", "milliseconds", "seconds", "batches", "polled", "drained")


class Log(NamedTuple):
    stamps_ns: np.ndarray
    samples: np.ndarray
    tone_hz: float
    story: dict  # how it was made


def random_log(seed):
    rng = np.random.default_rng(seed)
    rate_hz = float(rng.choice([100, 200, 400, 833, 1000, 1600, 3200, 6664]) * rng.choice([1, rng.uniform(0.97, 1.03)]))
    rows = int(max(rng.integers(4000, 30_000), 8 * rate_hz))
    ratio = float(rng.choice([1, 1, 1, 1, 0.5, 0.8, 1.25, 2]))  # of the rate from some row on
    story = {
        "rate_hz": rate_hz,
        "ratio": ratio,
        "loss": str(rng.choice(LOSSES)),
        "share": float(rng.choice([0.005, 0.03, 0.1, 0.3])),
        "stamping": str(rng.choice(STAMPINGS)),
        "jitter": float(rng.choice([0, 0.05, 0.2, 0.6, 2])),  # in periods
        "batch": int(rng.choice([4, 10, 32, 100])),
        "rows": rows,
    }
    numbers = np.arange(rows)
    periods_s = np.where(numbers < rows * rng.uniform(0.2, 0.8), 1, 1 / ratio) / rate_hz
    sampled_s = rng.uniform(1, 2) + np.cumsum(periods_s)
    tone_hz = rng.uniform(0.05, 0.22) * rate_hz * min(1, ratio)
    samples = np.sin(2 * np.pi * tone_hz * sampled_s) + rng.normal(0, rng.choice([0.02, 0.3]), rows)

    stamps_s = _stamps_s(rng, sampled_s, story)
    is_kept = ~_is_lost(rng, numbers, story)
    tick_ns = {"milliseconds": 10**6, "seconds": 10**9}.get(story["stamping"], 1000)
    return Log((stamps_s[is_kept] * 1e9 // tick_ns * tick_ns).astype(np.int64), samples[is_kept], tone_hz, story)


def _is_lost(rng, numbers, story):
    share = story["share"]
    match story["loss"]:
        case "random":
            return rng.random(len(numbers)) < share
        case "episodes":
            return (rng.random(len(numbers)) < share) & (numbers // 1500 % 2 == 1)
        case "regular":
            return numbers % max(4, round(1 / share)) == 1
        case "packets":
            return (rng.random(len(numbers)) < share / 3)[numbers // story["batch"]]
        case "pauses":
            return numbers % (len(numbers) // 3) > len(numbers) // 4
    return np.zeros(len(numbers), bool)


def _stamps_s(rng, sampled_s, story):
    period_s = 1 / story["rate_hz"]
    numbers = np.arange(len(sampled_s))
    delays_s = np.abs(rng.normal(0, story["jitter"] * period_s, len(numbers)))
    batch = numbers // story["batch"]
    batch_ends_s = sampled_s[np.minimum((batch + 1) * story["batch"], len(numbers)) - 1] + delays_s[batch]
    match story["stamping"]:
        case "batches":
            return batch_ends_s
        case "drained":
            return batch_ends_s + numbers % story["batch"] * period_s * rng.choice([0.02, 0.1, 0.3])
        case "polled":
            poll_s = story["batch"] * period_s * rng.uniform(0.9, 1.1)
            poll = np.ceil((sampled_s - sampled_s[0]) / poll_s).astype(int)
            return sampled_s[0] + poll * poll_s + delays_s[poll]
    return sampled_s + delays_s
