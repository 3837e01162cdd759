"""The archive of the first release opens whole, and replays."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from judder.archive import Archive, Journal
from judder.storage import Store
from tests.released.raw import assert_whole, json_lines, read_json
from tests.support import judder

SENSORS = ["drone-breaking", "drone-healthy", "drone-open", "pump-1", "pump-retired", "tower-1"]
CONDITION_COLUMNS = {"throttle": "throttle", "rpm": "rpm", "temperature": "condition_temperature"}


@pytest.fixture
def store(v1):
    return Store(str(v1 / "archive"))


def test_every_sensor_is_listed(store):
    assert Archive(store).sensors() == SENSORS


@pytest.mark.parametrize("sensor", SENSORS)
def test_frames_open_whole(v1, store, sensor):
    (file,) = v1.glob(f"archive/frames/sensor={sensor}/*/*.parquet")
    table = pq.ParquetFile(file).read()
    conditions = {name: column for name, column in CONDITION_COLUMNS.items() if column in table.column_names}
    frames = list(Archive(store).frames(sensor))
    assert sum(frame.length for frame in frames) == len(table)
    for frame in frames:
        rows = table.slice(frame.first_sample, frame.length).to_pydict()
        assert frame.sensor == sensor
        assert frame.axes == "xyz"
        assert frame.start_ns == rows["time_ns"][0]
        assert frame.first_sample == rows["sample"][0]
        assert frame.rate_hz == rows["rate_hz"][0]
        np.testing.assert_array_equal(frame.samples, [rows["x"], rows["y"], rows["z"]])
        assert frame.conditions.keys() == conditions.keys()
        for name, column in conditions.items():
            np.testing.assert_array_equal(frame.conditions[name], rows[column])


@pytest.mark.parametrize(("sensor", "state"), [("drone-breaking", "open"), ("drone-open", "closed")])
def test_an_incident_opens_whole_as_it_last_stood(v1, store, sensor, state):
    (file,) = v1.glob(f"archive/incidents/{sensor}/*.{state}.json")
    assert_whole(Journal(store).incidents(sensor), [read_json(file)])


@pytest.mark.parametrize(("sensor", "kinds"), [("drone-breaking", ["false"]), ("drone-open", ["real", "maintenance"])])
def test_feedback_opens_whole(v1, store, sensor, kinds):
    stored = [read_json(file) for file in sorted(v1.glob(f"archive/feedback/{sensor}/*.json"))]
    assert [feedback["kind"] for feedback in stored] == kinds
    assert_whole(Journal(store).feedback(sensor), stored)


def test_a_replay_gives_the_windows_and_alarms_of_the_live_run(v1):
    def windows(results):
        return sorted((r["sensor"], r["start_ns"], r["end_ns"], r["model"]) for r in results if not r["replay"])

    done = judder("replay", "--archive", v1 / "archive", "--registry", v1 / "registry", "--format", "jsonl")
    replayed = [json.loads(line) for line in done.stdout.splitlines()]
    live = json_lines(v1 / "earlier", "scores") + json_lines(v1 / "later", "scores")
    assert windows(replayed) == windows(live)
    assert {result["sensor"] for result in replayed if result["alarm"]} == {"drone-open", "drone-breaking"}
