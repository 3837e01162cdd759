from collections import Counter

import numpy as np
import pytest

from judder.errors import InputError
from judder.simulation import Damage
from judder_models import api
from judder_models.bundle import Bundle
from tests.support import alike, flight, scored, write_parquet


def test_read_train_and_score(tmp_path):
    (tmp_path / "healthy").mkdir()
    write_parquet(tmp_path / "healthy/a.parquet", flight(60, throttle=60))
    path = write_parquet(tmp_path / "bent.parquet", flight(20, throttle=60, damage=Damage("imbalance")))
    bundle = api.train(tmp_path / "healthy", epochs=1)
    bundle.save(tmp_path / "bundle")

    (frame,) = api.read(path)
    rows = api.score(bundle, api.from_array(frame.samples, rate_hz=800, throttle=60))
    assert rows[-1]["evidence"]["cause"] == "imbalance"

    from_the_command = scored(tmp_path / "bundle", path)
    from_paths = api.score(tmp_path / "bundle", path)
    for other in from_the_command, from_paths:
        assert [row.keys() for row in other] == [row.keys() for row in rows]
        assert alike([row["score"] for row in other], [row["score"] for row in rows])


def test_read_gives_a_frame_for_each_unbroken_run(tmp_path):
    whole = flight(10)
    path = write_parquet(tmp_path / "broken.parquet", whole.cut(0, 3000), whole.cut(6000, 8000))
    assert [frame.length for frame in api.read(path)] == [3000, 2000]


def test_an_array_with_time_first_is_refused():
    with pytest.raises(InputError, match="shape"):
        api.from_array(np.zeros((100, 3)), rate_hz=800)


def test_each_array_in_a_list_is_a_recording_of_its_own(bundle, tmp_path):
    healthy = api.from_array(flight(20, throttle=60).samples, rate_hz=800, throttle=60)
    worn = api.from_array(flight(20, throttle=60, damage=Damage("imbalance")).samples, rate_hz=800, throttle=60)
    Bundle.load(str(bundle)).save(str(tmp_path / "copy"))
    rows = api.score(str(tmp_path / "copy"), [healthy, worn])
    assert Counter(row["source"] for row in rows) == {"frames": 30, "frames-2": 30}
    assert {row["source"] for row in rows if row["alarm"]} == {"frames-2"}
    assert {row["source"] for row in api.score(bundle, list(healthy.split(1000)))} == {"frames"}
    assert {(row["type"], row["source"]) for row in api.events(bundle, healthy, worn)} == {("incident", "frames-2")}
