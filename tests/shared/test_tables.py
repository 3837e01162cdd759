"""Tables as people save them give what the clean table gives."""

import gzip
import pkgutil
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

from judder import messages
from judder.errors import InputError
from judder.recordings import Entry, ReadOptions, Recording, read_manifest
from judder.recordings.text import blocks
from tests.support import flight, write_parquet

FLIGHT = flight(1, throttle=55)
SAMPLES = FLIGHT.samples.astype(float).round(4)
HEADER = "time_s,x (m/s2),y (m/s2),z (m/s2)"


def table(header=HEADER, time=lambda s: f"{s:.5f}", scale=1.0):
    lines = [header]
    for number, row in enumerate(SAMPLES.T):
        values = [f"{value * scale:.7g}" for value in row]
        lines.append(",".join([time(number / 800), *values]))
    return "\n".join(lines) + "\n"


def with_quoted_decimal_commas(text):
    lines = [",".join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines()]
    return "\n".join(lines).replace(".", ",")


def at(pattern, origin="2026-12-31T23:59:59.5"):
    return lambda s: (datetime.fromisoformat(origin) + timedelta(seconds=s)).strftime(pattern)


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    recording = Recording(tmp_path / name, ReadOptions(**options))
    return recording, np.concatenate([frame.samples for frame in recording], axis=1)


CLEAN = table()
BODY = CLEAN.partition("\n")[2]
AS_SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": table("t[s],x[m/s2],y[m/s2],z[m/s2]").replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": with_quoted_decimal_commas(CLEAN),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": table("Zeit [µs],X [m/s²],Y [m/s²],Z [m/s²]", lambda s: f"{s * 1e6:.0f}").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title rows": "Pump 3, north hall\nRate,800\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n", 40).replace("\n", "\n\n", 90),
    "row of units": "time,x,y,z\ns,m/s^2,m/s^2,m/s^2\n" + BODY,
    "upper case in g": table("TIME_MS,ACCEL_X_G,ACCEL_Y_G,ACCEL_Z_G", lambda s: f"{s * 1e3:.2f}", 1 / 9.80665),
    "unix nanoseconds": table("timestamp" + HEADER[6:], lambda s: str(1_800_000_000 * 10**9 + round(s * 1e9))),
    "iso dates": table("timestamp" + HEADER[6:], at("%Y-%m-%dT%H:%M:%S.%f+01:00")),
    "local dates": table("time" + HEADER[6:], at("%d/%m/%Y %H:%M:%S.%f")),
    "clock time over midnight": table("time" + HEADER[6:], at("%H:%M:%S.%f")),
    "extra columns": CLEAN.replace("\n", ",gyro_x,note\n", 1).replace("5\n", '5,1,"a,\nb"\n'),
    "header again and a remark": CLEAN.replace("\n0.50000", f"\n# resumed\n{HEADER}\n0.50000"),
    "last line cut short": CLEAN + "1.00000,0.12",
    "total row": CLEAN + "Total,1,2,3\n",
    "no last newline": CLEAN.strip(),
    "a header in a remark": "# logger 3\n# " + CLEAN,
    "a header with a title": ";Rate, 800,Hz\n;Headers, " + CLEAN,
    "a header with its own separator": "% Columns: t [s] x [m/s2] y [m/s2] z [m/s2]\n" + BODY,
    "a remark under the header": HEADER + "\n# started by timer, at dawn\n" + BODY,
    "a unit behind other brackets": table("t (s),X (raw) [m/s2],Y (raw) [m/s2],Z (raw) [m/s2]"),
    "a phone's g-force": table("time (s),gFx,gFy,gFz", scale=1 / 9.80665),
    "Betaflight": table("time (s), accSmooth[0] (m/s/s), accSmooth[1] (m/s/s), accSmooth[2] (m/s/s)"),
    "g labelled as m/s2": table(scale=1 / 9.80665),
    "m/s2 labelled as g": table("time_s,x (g),y (g),z (g)"),
    "newest row first": "\n".join([HEADER, *reversed(BODY.splitlines())]),
    "newest first over midnight": "\n".join(["time" + HEADER[6:], *table("", at("%H:%M:%S.%f")).split()[::-1]]),
    "a colon before the fraction": table("time" + HEADER[6:], at("%H:%M:%S:%f")),
    "no padding": table(
        "time" + HEADER[6:], lambda s: f"2026-01-02 9:5:{7 + (s > 0.0195)}.{round(s * 1e6 + 9.8e5) % 10**6}"
    ),
    "no trailing zeros": table("time" + HEADER[6:], lambda s: f"09:05:{10.00125 + s:.5f}".rstrip("0").rstrip(".")),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("block", [1 << 21, 3000])
@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_table_as_people_save_it(tmp_path, monkeypatch, content, block):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block)
    recording, samples = read(tmp_path, content)
    assert (recording.rate_hz, recording.axes, recording.unit, recording.gaps) == (800, "xyz", "m/s2", 0)
    np.testing.assert_allclose(samples, SAMPLES, rtol=1e-6)


def test_gzip(tmp_path):
    _, samples = read(tmp_path, gzip.compress(CLEAN.encode()), "table.csv.gz")
    np.testing.assert_allclose(samples, SAMPLES, rtol=1e-6)


def test_thousands_marks_are_not_decimals(tmp_path):
    _, samples = read(tmp_path, "x;y\n" + "987;12\n1.234;-8.965\n" * 4, rate_hz=100)
    assert samples[:, 1].tolist() == [1234, -8965]


def test_options_settle_what_a_file_leaves_open(tmp_path):
    recording, samples = read(tmp_path, BODY, columns="_,z,_,x", rate_hz=400, unit="g", scale=0.5)
    assert (recording.axes, recording.rate_hz, recording.unit) == ("xz", 400, "m/s2")
    np.testing.assert_allclose(samples, SAMPLES[[2, 0]] * 9.80665 / 2, rtol=1e-6)
    _, samples = read(tmp_path, table("t[s],a,b,c"), columns="x=c")
    np.testing.assert_allclose(samples, SAMPLES[2:], rtol=1e-6)


def test_an_unstated_unit_is_not_guessed(tmp_path):
    recording, _ = read(tmp_path, table("time_s,x,y,z"))
    assert recording.unit is None
    assert "--unit" in recording.notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (bytes(range(256)) * 9, "not a text table"),
        (BODY, "--columns"),
        (table("t,x,y,z", lambda s: f"{s * 1e3:.2f}"), "--time-unit"),
        (table("n,x,y,z"), "--rate"),
        (table("t[s],acc1_x,acc2_x,acc1_y"), "several sensors or devices: 'acc1', 'acc2'; pick one with --select"),
        (CLEAN.replace("500,", "500,oops"), "100 of 800 lines are garbled.*only 5% may be; line 6 has 'oops"),
        (table("t,x,y,z", lambda s: f"{s * 62.5:.6f}"), "12.8 Hz or 12.8 kHz; give --time-unit"),
        (table(time=lambda s: "1.5"), "does not advance"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"table.csv: .*{cause}"):
        read(tmp_path, content)


def test_parquet_with_its_conditions(tmp_path):
    (frame,) = Recording(write_parquet(tmp_path / "flight.parquet", FLIGHT))
    assert (frame.start_ns, frame.rate_hz, frame.conditions["throttle"][0]) == (FLIGHT.start_ns, 800, 55)
    np.testing.assert_array_equal(frame.samples, FLIGHT.samples)


def test_the_messages_can_be_imported_without_arrow():
    modules = [module.name for module in pkgutil.iter_modules(messages.__path__) if module.name != "tables"]
    imports = "".join(f"import judder.messages.{name}\n" for name in modules)
    subprocess.run([sys.executable, "-c", f"{imports}import sys\nassert 'pyarrow' not in sys.modules"], check=True)


def test_a_manifest_as_a_spreadsheet_saves_it(tmp_path):
    text = "Log\r\n\r\nPATH;Label;Group;From (s);To (s)\r\nlogs\\a.csv;Healthy.;Day 1;1,5;\r\n;;;;\r\nb.csv;cut;;;9\r\n"
    (tmp_path / "list.csv").write_text(text, "utf-8-sig")
    entries = read_manifest(tmp_path / "list.csv")
    assert entries == [
        Entry(tmp_path / "logs/a.csv", "day 1", "Healthy.", 1.5),
        Entry(tmp_path / "b.csv", None, "cut", 0, 9),
    ]
    assert [entry.is_healthy for entry in entries] == [True, False]


def test_a_span_keeps_only_its_samples(tmp_path):
    kept = list(Entry(tmp_path, from_s=0.25, to_s=0.5).clip(FLIGHT.split(300)))
    np.testing.assert_array_equal(np.concatenate([frame.samples for frame in kept], axis=1), FLIGHT.samples[:, 200:400])
