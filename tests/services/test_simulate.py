import signal
import sys

import pyarrow.parquet as pq
import pytest

from judder_services.cli import main


@pytest.fixture
def simulate(monkeypatch):
    """Runs `judder simulate` in this process, and gives its exit status."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # or `main` would leave it set

    def run(arguments, out):
        monkeypatch.setattr(sys, "argv", ["judder", "simulate", *arguments.split(), "--out", str(out)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return run


@pytest.mark.parametrize(
    ("arguments", "rows", "condition"),
    [
        ("rotor --seconds 2 --damage cut", 1600, "throttle"),
        ("quadcopter --seconds 30 --damage chipped-propeller", 24_000, "throttle"),
        ("gearmotor --seconds 3 --days 30 --damage wear", 76_800, "rpm"),
    ],
)
def test_each_machine_writes_a_recording(simulate, tmp_path, arguments, rows, condition):
    assert simulate(arguments, tmp_path / "new.parquet") == 0
    table = pq.read_table(tmp_path / "new.parquet")
    assert table.column_names == ["time_ns", "x", "y", "z", condition]
    assert table.num_rows == rows


def test_damage_of_another_machine_is_refused(simulate, tmp_path, capsys):
    assert simulate("quadcopter --damage wear", tmp_path / "new.parquet") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "choose from chipped-propeller, loose-mount" in line
    assert not (tmp_path / "new.parquet").exists()
