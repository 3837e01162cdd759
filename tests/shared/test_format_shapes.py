"""The many shapes within each format: MATLAB, LabVIEW, UFF, JSON, workbooks, and files of no format."""

import json
import subprocess
import sys
import zipfile

import hdf5storage
import numpy as np
import openpyxl
import pytest
import pyuff
import scipy.io

from judder.errors import InputError
from judder.recordings import read_manifest
from judder.recordings.folders import find_recordings
from tests.support.tones import FAN, PUMP, ROWS, TIMES_S, as_csv, assert_reads, read


def struct_array(*elements):
    array = np.zeros((1, len(elements)), [(field, object) for field in elements[0]])
    array[0] = [tuple(element.values()) for element in elements]
    return array


@pytest.fixture(params=["7", "7.3"])
def mat(request, tmp_path):
    def write(**variables):
        if request.param == "7":
            scipy.io.savemat(tmp_path / "a.mat", variables)
        else:
            hdf5storage.savemat(str(tmp_path / "a.mat"), variables, store_python_metadata=False)
        return tmp_path / "a.mat"

    return write


def test_a_shafts_rate_is_not_the_sample_rate(mat):
    (frame,) = assert_reads(PUMP[:1] * 9.80665, mat(bearing={"rate": 25.0, "load": 50.0, "gs": PUMP[0], "sr": 400.0}))
    assert frame.conditions["rpm"] == pytest.approx(1500)


@pytest.mark.parametrize("scalars", [{"rate": 25.0}, {"fs": 400.0, "sr": 800.0}])
def test_a_doubtful_rate_is_asked_for(mat, scalars):
    path = mat(signal=PUMP[0], **scalars)
    with pytest.raises(InputError, match="--rate"):
        read(path)
    assert_reads(PUMP[:1], path, rate_hz=400)


MATLAB_SHAPES = {
    "time first": {"data": np.vstack([TIMES_S, PUMP]).T},
    "time last, in rows": {"data": np.vstack([PUMP, TIMES_S])},
    "a count first": {"acc": np.vstack([np.arange(ROWS), PUMP]).T, "dt": 0.0025},
    "a time that rows share": {"data": np.vstack([TIMES_S[np.arange(ROWS) // 10 * 10], PUMP]).T},
    "a rate of its own": {"acc": PUMP.T, "fs_acc": 400.0, "mic": FAN[0], "fs": 44100.0},
    "vectors": {"t": TIMES_S, "ax": PUMP[0], "ay": PUMP[1], "az": PUMP[2], "gyro": FAN.T},
    "Simulink's": {"out": {"time": TIMES_S, "signals": {"values": PUMP.T, "dimensions": 3.0}}},
    "a struct for each channel": {
        "Fs": 400.0,
        "channels": struct_array(
            *({"Name": f"Acc {axis}", "Data": row} for axis, row in zip("XYZ", PUMP, strict=True))
        ),
    },
}


@pytest.mark.parametrize("variables", MATLAB_SHAPES.values(), ids=MATLAB_SHAPES)
def test_matlab_shapes(mat, variables):
    assert_reads(PUMP, mat(**variables))


def test_each_element_of_a_struct_array_is_a_sensor_with_its_own_rate(mat):
    path = mat(runs=struct_array({"acc": PUMP.T, "fs": 400.0}, {"acc": FAN.T, "fs": 800.0}))
    with pytest.raises(InputError, match=r"several sensors or devices: 'runs\(1\).*', 'runs\(2\).*'"):
        read(path)
    assert_reads(FAN, path, select="2", at_hz=800)


def test_variables_are_sensors(mat):
    path = mat(X1_DE_time=PUMP[0], X1_FE_time=FAN[0], X1RPM=1797.0)
    with pytest.raises(InputError, match="'X1_DE_time', 'X1_FE_time'; pick one with --select"):
        read(path, rate_hz=400)
    assert_reads(FAN[:1], path, rate_hz=400, select="FE")


def lvm(x_columns, units, steps, names, *columns):
    head = f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\n***End_of_Header***\t\n\t\n"
    padding = "\t" * len(units)
    head += f"Channels\t2{padding}\nY_Unit_Label\t{chr(9).join(units)}\t\nDelta_X\t{chr(9).join(steps)}\t\n"
    return head + "***End_of_Header***\t\n" + as_csv(names, *columns).replace(",", "\t")


SLOW_S = [*TIMES_S[::10], *[""] * (ROWS - 200)]
SLOW_RPM = [*[1500] * 200, *[""] * (ROWS - 200)]
IN_G = PUMP[0] / 9.80665
LABVIEW_SHAPES = {
    "a time for each channel": lvm(
        "Multi",
        ["rpm", "", "g"],
        ["0.025", "", "0.0025"],
        "X_Value,Speed,X_Value,ai1,Comment",
        SLOW_S,
        SLOW_RPM,
        TIMES_S,
        IN_G,
    ),
    "a channel with no unit": lvm("One", ["", "g"], ["0.0025"] * 2, "X_Value,a,b,Comment", TIMES_S, FAN[0], IN_G),
    "brackets in the name": lvm(
        "No", ["N", "g"], ["0.0025"] * 2, "X_Value,F,Sound (Filtered),Comment", [""] * ROWS, FAN[0], IN_G
    ),
}


@pytest.mark.parametrize("text", LABVIEW_SHAPES.values(), ids=LABVIEW_SHAPES)
def test_labview_units_stay_with_their_channels(tmp_path, text):
    assert assert_reads(PUMP[:1], tmp_path / "a.lvm", text).unit == "m/s2"


def write_uff(path, *records, **shared):
    usual = {"type": 58, "binary": 0, "func_type": 1, "ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1, "x": TIMES_S}
    usual |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
    usual |= {"ordinate_axis_units_lab": "g", "rsp_ent_name": "NONE", "ref_ent_name": "NONE"}
    pyuff.UFF(str(path)).write_sets([usual | shared | record for record in records], mode="add")
    return path


@pytest.mark.parametrize("shared", [{}, {"binary": 1}, {"abscissa_spacing": 0}], ids=["text", "binary", "with times"])
@pytest.mark.parametrize("name", ["a.uff", "a.txt"])
def test_uff_nodes_are_sensors_and_directions_are_axes(tmp_path, name, shared):
    records = [
        {"rsp_node": node, "rsp_dir": direction, "data": samples[abs(direction) - 1] / 9.80665}
        for node, samples in ((7, FAN), (12, PUMP))
        for direction in (3, -1, 2)
    ]
    path = write_uff(tmp_path / name, *records, **shared)
    with pytest.raises(InputError, match=r"several sensors or devices: 'node 12.*', 'node 7"):
        read(path)
    assert_reads(PUMP, path, select="12")


def test_a_spectrum_is_no_recording(tmp_path):
    path = write_uff(tmp_path / "a.uff", {"rsp_node": 1, "rsp_dir": 1, "data": PUMP[0]}, func_type=2)
    with pytest.raises(InputError, match="no time history"):
        read(path)


def test_edge_impulse(tmp_path):
    sensors = [{"name": name, "units": "m/s2"} for name in ("accX", "accY", "accZ")] + [
        {"name": "gyrX", "units": "dps"}
    ]
    payload = {
        "device_name": "ac:87",
        "interval_ms": 2.5,
        "sensors": sensors,
        "values": np.vstack([PUMP, FAN[0]]).T.tolist(),
    }
    for indent in None, 2:
        recording = assert_reads(PUMP, tmp_path / "a.json", json.dumps({"payload": payload}, indent=indent))
        assert (recording.unit, recording.device_id) == ("m/s2", "ac:87")


BATCH_SHAPES = {
    "an array for each axis": lambda t, s: {"ts": t[0], **dict(zip("xyz", s.tolist(), strict=True))},
    "only a rate": lambda t, s: {"meta": {"odr": 400}, **dict(zip("xyz", s.tolist(), strict=True))},
    "rows": lambda t, s: {"time_ms": round(t[-1] * 1000), "fs": 400, "accel": s.T.tolist(), "flags": [0, 1, 0, 0, 1]},
    "channels": lambda t, s: {"ts": t[0], "samples": s.tolist()},
    "rows with times": lambda t, s: {"data": np.vstack([t, s]).T.tolist()},
    "objects": lambda t, s: {
        "ts": 5,
        "rows": [dict(zip("txyz", row, strict=True)) for row in np.vstack([t, s]).T.tolist()],
    },
}


def batches(shape, samples=PUMP, times_s=1.7e9 + TIMES_S, rows=40, **more):
    return [shape(times_s[row : row + rows], samples[:, row : row + rows]) | more for row in range(0, ROWS, rows)]


def as_lines(objects):
    return "\n".join(map(json.dumps, objects))


@pytest.mark.parametrize("shape", BATCH_SHAPES.values(), ids=BATCH_SHAPES)
def test_json_with_a_batch_on_each_line(tmp_path, shape):
    assert assert_reads(PUMP, tmp_path / "a.jsonl", as_lines(batches(shape))).gaps == 0
    assert_reads(PUMP, tmp_path / "a.json", json.dumps(batches(shape), indent=1))


def test_batches_of_two_devices_newest_first(tmp_path):
    shape = BATCH_SHAPES["an array for each axis"]
    pairs = zip(batches(shape, device="pump"), batches(shape, FAN, device="fan"), strict=True)
    with pytest.raises(InputError, match="'fan', 'pump'; pick one"):
        read(tmp_path / "a.jsonl", as_lines([line for pair in pairs for line in pair][::-1]))
    assert_reads(PUMP, tmp_path / "a.jsonl", select="pump")


def test_batches_that_are_snapshots_go_by_their_stated_rate(tmp_path):
    lines = batches(BATCH_SHAPES["channels"], times_s=1.7e9 + 600 * TIMES_S, rows=400, sample_rate=400)
    assert assert_reads(PUMP, tmp_path / "a.jsonl", as_lines(lines)).gaps == 4
    assert_reads(PUMP[:, :400], tmp_path / "one.jsonl", as_lines(lines[:1]))
    with pytest.raises(InputError, match="'sample_rate' changes from 400 to 800"):
        read(tmp_path / "a.jsonl", as_lines([*lines[:-1], lines[-1] | {"sample_rate": 800}]))


WRAPPED = "Acme export 3\nPump end\nPoints 2000\n" + "\n".join(
    " ".join(map(str, row)) for row in PUMP[0].reshape(-1, 5)
)
MARKUP = "<data>\n" + "".join(f"<v> {value} </v>\n" for value in PUMP[0])


@pytest.mark.parametrize("content", [WRAPPED, MARKUP, bytes(range(256)) * 9], ids=["wrapped", "markup", "binary"])
@pytest.mark.parametrize("name", ["a.dat", "a.log", "2004.02.12"])
def test_an_unknown_format_is_not_read_as_a_table(tmp_path, name, content):
    with pytest.raises(InputError, match="no format that judder knows"):
        read(tmp_path / name, content, columns="_,x", rate_hz=400)


def test_a_folder_of_files_with_no_ending(tmp_path):
    table = as_csv("", *PUMP, FAN[0]).replace(",", "\t").lstrip()
    for name in "2004.02.12.10.32.39", "2004.02.12.10.42.39", "last":
        (tmp_path / name).write_text(table)
    (tmp_path / "README").write_text("Test 2 ran for 7 days.\n")
    (tmp_path / "settings.json").write_text('{"rate": 20000}')
    (tmp_path / "run.log").write_text("started at 10\n")
    found = find_recordings(str(tmp_path))
    assert [path.rpartition("/")[2] for path in found] == ["2004.02.12.10.32.39", "2004.02.12.10.42.39", "last"]
    assert_reads(FAN[:1], tmp_path / "2004.02.12.10.32.39", columns="_,_,_,x", rate_hz=400)


def workbook(path, stray_cell=None):
    book = openpyxl.Workbook()
    for sheet, samples in (book.active, PUMP), (book.create_sheet("Fan 2"), FAN):
        for row in ["t [s]", "x", "y", "z"], *np.vstack([TIMES_S, samples]).T.tolist():
            sheet.append(row)
    if stray_cell:
        book.active[stray_cell] = "checked"
    book.save(path)
    return path


def test_a_sheet_can_be_picked(tmp_path):
    assert_reads(FAN, workbook(tmp_path / "a.xlsx"), select="fan")


@pytest.mark.parametrize("cell", ["BZ900000", "XFD1", "XFD1048576"])
def test_a_far_off_cell_costs_no_memory(tmp_path, cell):
    path = workbook(tmp_path / "a.xlsx", cell)
    code = "import sys; from judder.recordings import Recording; assert Recording(sys.argv[1]).duration_ns() == 5e9"
    code += "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    peak_kb = subprocess.run([sys.executable, "-c", code, path], check=True, capture_output=True).stdout
    assert int(peak_kb) < 300_000


def test_a_far_off_cell_in_ods_is_refused(tmp_path):
    value = '<table:table-cell office:value-type="float" office:value="1"/>'
    rows = f'<table:table-row>{value}</table:table-row><table:table-row table:number-rows-repeated="900000"/>'
    rows += f'<table:table-row><table:table-cell table:number-columns-repeated="90"/>{value}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", f"<table:table>{rows}</table:table>")
    with pytest.raises(InputError, match="a cell far from the table"):
        read(tmp_path / "a.ods")


@pytest.mark.parametrize("total", ["Total,,12", ",Grand Total,12", "Summe:,,", "TOTAL (2 files),,"])
def test_a_manifests_row_of_totals_is_no_recording(tmp_path, total):
    (tmp_path / "list.csv").write_text(f"path,label,to_s\ntotal.csv,ok,5\nb.csv,cut,7\n{total}\n")
    assert [entry.path.name for entry in read_manifest(tmp_path / "list.csv")] == ["total.csv", "b.csv"]
