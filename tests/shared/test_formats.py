"""Each format, written here byte by byte or with its own library, gives the same samples."""

import gzip
import json
import struct
from collections import namedtuple

import numpy as np
import openpyxl
import pytest
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsWriter

from judder.errors import InputError
from judder.inspection.overview import inspect
from judder.recordings import ReadOptions, Recording
from judder.recordings.folders import find_recordings
from judder.windowing.features import features_of
from tests.support import DATA, flight, needs_recordings, write_parquet

COUNTS = np.rint(1000 * np.sin(2 * np.pi * 100 * np.arange(2048) / 800 + np.arange(3)[:, None])).astype(int)
SAMPLES = COUNTS / 500
TIMES_US = 5_000_000 + 1250 * np.arange(2048)


def jsonl(path):
    rows = (
        {"time_us": int(t), "imu": {"accelerometer_m_s2": row}, "tag": "a"}
        for t, row in zip(TIMES_US, SAMPLES.T.tolist(), strict=True)
    )
    text = "\n".join(map(json.dumps, rows)) + '\n{"time_us": 99'
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def xlsx(path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("data")
    for row in ["Pump 3"], [], ["Time (ms)", "X", "Y", "Z"], *np.vstack([TIMES_US / 1000, SAMPLES]).T.tolist():
        sheet.append(row)
    book.save(path)


def wav(path):
    soundfile.write(path, SAMPLES.T, 800, "FLOAT")


def mat(path):
    scipy.io.savemat(path, {"run": {"accel": SAMPLES.T, "Fs": 800}, "comment": "text"})


def lvm(path):
    head = "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tNo\n***End_of_Header***\t\n\t\n"
    head += "Channels\t3\t\t\t\nY_Unit_Label\tm/s^2\tm/s^2\tm/s^2\t\n"
    head += "Delta_X\t0,00125\t0,00125\t0,00125\t\n***End_of_Header***\t\n"
    rows = "".join("\t{}\t{}\t{}\n".format(*row).replace(".", ",") for row in SAMPLES.T)
    path.write_text(head + "X_Value\ta\tb\tc\tComment\n" + rows + "\t0,5", newline="\r\n")


def tdms(path):
    with TdmsWriter(path) as writer:
        for part in np.split(SAMPLES / 9.80665, 2, axis=1):
            facts = {"wf_increment": 1 / 800, "unit_string": "g"}
            writer.write_segment([ChannelObject("rig", f"ai{n}", row, facts) for n, row in enumerate(part)])


def ulog(path):
    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    fifo = "uint64_t timestamp;uint64_t timestamp_sample;float dt;float scale;"
    fifo += "int16_t[32] x;int16_t[32] y;int16_t[32] z;uint8_t samples;"
    data = b"ULog\x01\x125\x01" + bytes(8) + message("F", f"sensor_accel_fifo:{fifo}".encode())
    data += message("F", b"sensor_accel:uint64_t timestamp;float x;float y;float z;")
    data += message("F", b"actuator_motors:uint64_t timestamp;float[3] control;")
    for number, (imu, name) in enumerate([(0, b"sensor_accel_fifo"), (1, b"sensor_accel"), (0, b"actuator_motors")]):
        data += message("A", struct.pack("<BH", imu, number) + name)
    for start in range(0, 2048, 8):
        last_us = TIMES_US[start + 7]
        values = np.pad(COUNTS[:, start : start + 8], ((0, 0), (0, 24)))
        data += message("D", struct.pack("<HQQff96hB", 0, last_us + 99, last_us, 1250, 1 / 500, *values.ravel(), 8))
        data += message("D", struct.pack("<HQfff", 1, last_us, 1, 2, 3))
        data += message("D", struct.pack("<HQfff", 2, last_us, 0.5, 0.7, np.nan))
    path.write_bytes(data + data[-40:-25])


MessageKind = namedtuple("MessageKind", ["name", "letters", "layout", "columns"])


def dataflash(path, batches=False):
    kinds = {
        128: MessageKind("FMT", "BBnNZ", "<BB4s16s64s", "Type,Length,Name,Format,Columns"),
        1: MessageKind("IMU", "QBfff", "<QBfff", "TimeUS,I,AccX,AccY,AccZ"),
        2: MessageKind("ACC", "QBQfff", "<QBQfff", "TimeUS,I,SampleUS,AccX,AccY,AccZ"),
        3: MessageKind("ISBH", "QHBBHHQf", "<QHBBHHQf", "TimeUS,N,type,instance,mul,smp_cnt,SampleUS,smp_rate"),
        4: MessageKind("ISBD", "QHHaaa", "<QHH96h", "TimeUS,N,seqno,x,y,z"),
        5: MessageKind("CTUN", "Qf", "<Qf", "TimeUS,ThO"),
    }

    def message(kind, *values):
        return b"\xa3\x95" + bytes([kind]) + struct.pack(kinds[kind].layout, *values)

    data = b"".join(
        message(128, kind, 3 + struct.calcsize(layout), name.encode(), letters.encode(), columns.encode())
        for kind, (name, letters, layout, columns) in kinds.items()
    )
    for time_us in TIMES_US[::32]:
        data += message(1, time_us, 0, 1, 2, 3) + message(1, time_us, 1, 1, 2, 3) + message(5, time_us, 0.6)
    if batches:
        # The second batch is a gyroscope's.
        for number, (sensor_type, start) in enumerate([(0, 0), (1, 0), (0, 1024)]):
            data += message(3, 1, number, sensor_type, 0, 500, 1024, 5_000_000 + 3_000_000 * number, 800)
            parts = np.split(COUNTS[:, start : start + 1024], 32, axis=1)
            data += b"".join(message(4, 1, number, n, *part.ravel()) for n, part in enumerate(parts))
    else:
        for time_us, row in zip(TIMES_US, SAMPLES.T, strict=True):
            data += message(2, time_us + 500, 0, time_us, *row)
    path.write_bytes(data)


WRITERS = {
    "a.jsonl": jsonl,
    "a.jsonl.gz": jsonl,
    "a.xlsx": xlsx,
    "a.WAV": wav,
    "a.mat": mat,
    "a.lvm": lvm,
    "a.tdms": tdms,
    "a.ulg": ulog,
    "a.BIN": dataflash,
    "batches.bin": lambda path: dataflash(path, batches=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_samples_the_rate_and_the_tone(tmp_path, name):
    WRITERS[name](tmp_path / name)
    recording = Recording(tmp_path / name)
    found = inspect(recording)
    frames = list(recording)
    np.testing.assert_allclose(np.hstack([frame.samples for frame in frames]), SAMPLES, atol=1e-5)
    assert found.rate_hz == 800
    assert found.gaps == (1 if name == "batches.bin" else 0)
    assert (found.lines[0].hz, found.lines[0].amplitude) == pytest.approx((100, 2), rel=0.002)
    assert (found.unit is None) == name.endswith(("xlsx", "WAV", "mat"))
    if name.lower().endswith(("ulg", "bin")):
        assert frames[0].conditions["throttle"] == pytest.approx(60)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", [*WRITERS, "a.parquet", "a.csv.gz"])
@pytest.mark.parametrize("content", [b"", b"\x89PNG" + bytes(range(256)) * 4, "head"], ids=["empty", "foreign", "cut"])
def test_a_broken_file_gets_a_message_that_names_it(tmp_path, name, content):
    if content == "head":
        WRITERS.get(name, lambda path: path.write_bytes(b"PAR1" * 9))(tmp_path / name)
        content = (tmp_path / name).read_bytes()[:25]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        list(Recording(tmp_path / name))


@pytest.mark.parametrize(("name", "rate_hz", "parameter"), [("a.ulg", 100, None), ("a.BIN", 25, "INS_LOG_BAT_MASK")])
def test_another_imu_can_be_chosen_and_a_slow_one_gets_advice(tmp_path, name, rate_hz, parameter):
    WRITERS[name](tmp_path / name)
    found = inspect(Recording(tmp_path / name, ReadOptions(imu=1)))
    assert (found.rate_hz, found.mean) == (rate_hz, [1, 2, 3])
    assert parameter is None or any(parameter in note for note in found.notes)
    with pytest.raises(InputError, match="no IMU 2, only 0, 1"):
        Recording(tmp_path / name, ReadOptions(imu=2))


def test_inspect_reports_clipping_and_samples_that_are_not_finite(tmp_path):
    frame = flight(10, throttle=60)
    frame.samples[0] = frame.samples[0].clip(-1.5, 1.5)
    frame.samples[1, :7] = np.nan
    found = inspect(Recording(write_parquet(tmp_path / "a.parquet", frame)))
    assert found.clipped[0] == pytest.approx(np.mean(np.abs(frame.samples[0]) == 1.5), abs=0.001)
    assert found.not_finite == [0, 7, 0]
    assert found.rms[1] == pytest.approx(np.nanstd(frame.samples[1]), rel=1e-4)


def test_a_folder_gives_its_recordings_only(tmp_path):
    (tmp_path / "day").mkdir()
    for name in "day/b.ULG", "a.csv.gz", "README.md", "._a.csv", "~$c.xlsx", "x.segments.csv":
        (tmp_path / name).touch()
    assert find_recordings(str(tmp_path)) == [f"{tmp_path}/a.csv.gz", f"{tmp_path}/day/b.ULG"]


@needs_recordings
@pytest.mark.parametrize(
    ("name", "options", "rate_hz", "rows", "rms", "gaps"),
    [
        ("px4-flight.ulg", {}, 222.4, 16644, [17.04, 10.80, 20.44], 0),
        ("px4-small.ulg", {}, 204.6, 1298, [0.0247, 0.0282, 0.0406], 1),
        ("px4-appended.ulg", {}, 248.5, 2373, [0.0274, 0.0986, 0.1092], 1),
        ("px4-jittered.jsonl", {"time_unit": "us"}, 198, 4000, [1.057, 0.707, 0.975], None),
        ("ardupilot-25hz.bin", {}, 25, 965, [0.0744, 0.0397, 0.0111], 0),
        ("phyphox.csv", {}, 198.9, 3890, [0.0494, 0.0456, 0.4021], 0),
        ("adxl345-counts.csv", {}, 1600, 30099, [664.7, 780.5, 135.2], 0),
        ("arduino-ragged.txt", {"columns": "t,x,y,z", "time_unit": "us"}, 900, 13799, [2958, 1477, 4226], 863),
        (
            "bearing-snapshot.csv",
            {"columns": "_,_,_,_,x,y", "rate_hz": 25600, "unit": "g"},
            25600,
            2560,
            [5.509, 4.274],
            0,
        ),
        ("labview.lvm", {}, 1024, 16384, [1.993, 0.171, 0.232], 0),
        ("cwru-inner-race.mat", {"columns": "X105_DE_time", "rate_hz": 12000, "unit": "g"}, 12000, 121265, [2.856], 0),
    ],
)
def test_public_files(name, options, rate_hz, rows, rms, gaps):
    found = inspect(Recording(DATA / "files" / name, ReadOptions(**options)))
    assert found.rate_hz == pytest.approx(rate_hz, rel=0.008)
    assert found.samples == rows
    assert found.rms == pytest.approx(rms, rel=0.005)
    assert gaps in (None, found.gaps)
    assert (found.lines == []) == (name == "arduino-ragged.txt")


@needs_recordings
def test_the_envelope_of_a_public_inner_race_fault():
    (first, *_) = Recording(DATA / "files/cwru-inner-race.mat", ReadOptions(rate_hz=12000, columns="X105_DE_time"))
    envelope = next(features_of([first], lambda _: None))[-1].long_view.envelope
    assert (4 + envelope.amplitudes[0, 4:].argmax()) * envelope.bin_hz == pytest.approx(161.5, abs=0.5)


@pytest.mark.parametrize("number", ["{}", '"{}"'])
def test_json_lines_as_loggers_write_them(tmp_path, number):
    values = [number.format(n / 4) for n in range(100)]
    values[40:42] = ["NaN", "-Infinity"]
    lines = [
        f'{{"time_s": {number.format(n / 100)}, "x (m/s2)": {value}, "y (m/s2)": 1,}}' for n, value in enumerate(values)
    ]
    path = tmp_path / "log.jsonl"
    path.write_text("\n".join(["# started", *lines]))
    (frame,) = Recording(path)
    expected = np.arange(100) / 4
    expected[40:42] = np.nan
    assert frame.rate_hz == 100
    np.testing.assert_array_equal(frame.samples[0], expected)
