import numpy as np
import pytest

from judder.errors import InputError
from judder.simulation import Damage
from judder_models import api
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
    for other in scored(tmp_path / "bundle", path), api.score(tmp_path / "bundle", path):
        assert [row.keys() for row in other] == [row.keys() for row in rows]
        assert alike([row["score"] for row in other], [row["score"] for row in rows])
    with pytest.raises(InputError, match="shape"):
        api.from_array(np.zeros((100, 3)), rate_hz=800)
