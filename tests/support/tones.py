"""A simulated sensor with a tone on each axis, for tests that write it into files and read it back."""

import numpy as np

from judder.recordings import ReadOptions, Recording

RATE_HZ = 400
ROWS = 2000
TIMES_S = np.arange(ROWS) / RATE_HZ


def tones(hz=37, amplitude=1.0, rate_hz=RATE_HZ, rows=ROWS):
    """`(3, rows)` in m/s², to three decimals, with gravity on z."""
    phases = 2 * np.pi * hz * np.arange(rows) / rate_hz + np.arange(3)[:, None]
    return (amplitude * np.sin(phases) + [[0], [0], [9.81]]).round(3)


PUMP = tones()
FAN = tones(61, 4)


def as_csv(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]) + "\n"


def read(path, content=None, **options):
    """Return the recording and all of its samples, after writing any content."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    recording = Recording(path, ReadOptions(**options))
    return recording, np.hstack([frame.samples for frame in recording])


def assert_reads(expected, path, content=None, *, at_hz=RATE_HZ, **options):
    recording, samples = read(path, content, **options)
    assert (samples.shape, round(recording.rate_hz)) == (np.shape(expected), at_hz)
    np.testing.assert_allclose(samples, expected, atol=1e-4)
    return recording
