"""Messages of the first release open whole."""

import base64
import json

import msgspec
import numpy as np
import pytest

from judder.errors import InputError
from judder.messages.features import Level
from judder.messages.frames import decode_frame, retired_sensor
from judder.messages.results import decode_incident, decode_results
from judder.storage import Store
from judder.windowing.decoding import decode_features
from judder_models.registry import Registry
from tests.released.raw import assert_whole, json_lines, records, values


def frames_of(v1, sensor):
    every = records(v1 / "earlier", "frames") + records(v1 / "later", "frames")
    return [record["value"] for record in every if record["key"] == sensor.encode()]


@pytest.mark.parametrize(
    ("sensor", "dtype"),
    [("drone-healthy", "f4"), ("tower-1", "f4"), ("pump-1", "i2"), ("pump-replayed", "f4")],
)
def test_frames_open_whole(v1, sensor, dtype):
    messages = frames_of(v1, sensor)
    assert messages
    for message in messages:
        frame, stored = decode_frame(message), msgspec.msgpack.decode(message)
        assert stored["dtype"] == dtype
        for name in "sensor", "start_ns", "first_sample", "rate_hz", "axes":
            assert getattr(frame, name) == stored[name]
        rows = np.frombuffer(stored["samples"], f"<{dtype}").reshape(-1, len(stored["axes"]))
        np.testing.assert_allclose(frame.samples, rows.T * stored["scale"], rtol=1e-6)
        conditions = stored.get("conditions", {})
        assert frame.conditions.keys() == conditions.keys()
        for name, value in conditions.items():
            np.testing.assert_array_equal(frame.conditions[name], value)
        assert (frame.replay is not None) == stored.get("replay", False)


def test_a_replayed_frame_keeps_its_marks(v1):
    frame = decode_frame(frames_of(v1, "pump-replayed")[0])
    assert_whole(frame.replay, {"run": 7, "overwrite": True})


def test_a_retirement_is_told_from_frames(v1):
    assert list(map(retired_sensor, frames_of(v1, "pump-retired"))) == [None, None, "pump-retired"]


def test_features_keep_their_windows_levels_and_images(v1):
    registry = Registry(Store(str(v1 / "registry")))
    for message in values(v1 / "earlier", "features"):
        item = decode_features(message, lambda name: name and registry.load(name).card.profile)
        stored = msgspec.msgpack.decode(message)
        assert_whole(item.window, stored["window"])
        dtype, shape, data = stored["levels"]
        levels = np.frombuffer(data, dtype).reshape(shape)
        np.testing.assert_array_equal(item.levels[:, [Level.RMS, Level.VELOCITY_RMS]], levels[:, [1, 10]])
        if image := stored["arrays"].get("scalogram") or stored["arrays"].get("spectrogram"):
            assert item.image.tobytes() == image[2]


@pytest.mark.parametrize("moment", ["earlier", "later"])
def test_results_open_whole(v1, moment):
    results = [result for message in values(v1 / moment, "scores") for result in decode_results(message)]
    assert_whole(results, json_lines(v1 / moment, "scores"))


@pytest.mark.parametrize("moment", ["earlier", "later"])
def test_incidents_open_whole(v1, moment):
    incidents = list(map(decode_incident, values(v1 / moment, "incidents")))
    assert_whole(incidents, json_lines(v1 / moment, "incidents"))


def test_a_rejected_frame_is_still_refused(v1):
    (message,) = values(v1 / "earlier", "rejected")
    with pytest.raises(InputError, match="axes"):
        decode_frame(base64.b64decode(json.loads(message)["value_base64"]))
