import pyarrow.parquet as pq
import pytest

from tests.support import judder, refusal


@pytest.mark.parametrize(
    ("arguments", "rows", "condition"),
    [
        ("rotor --seconds 2 --damage cut", 1600, "throttle"),
        ("quadcopter --seconds 30 --damage chipped-propeller", 24_000, "throttle"),
        ("gearmotor --seconds 3 --days 30 --damage wear", 76_800, "rpm"),
    ],
)
def test_each_machine_writes_a_recording(tmp_path, arguments, rows, condition):
    judder("simulate", *arguments.split(), "--out", tmp_path / "new.parquet")
    table = pq.read_table(tmp_path / "new.parquet")
    assert table.column_names == ["time_ns", "x", "y", "z", condition]
    assert table.num_rows == rows


def test_damage_of_another_machine_is_refused(tmp_path):
    line = refusal("simulate", "quadcopter", "--damage", "wear", "--out", tmp_path / "new.parquet")
    assert "choose from chipped-propeller, loose-mount" in line
    assert not (tmp_path / "new.parquet").exists()
