from judder.simulation import Damage, spoil
from tests.support import flight, judder, write_parquet

HOSTILE = "<img src=x onerror=alert(1)>"


def test_a_folder_gets_a_line_for_each_recording_and_a_report_that_works_offline(bundle, tmp_path, page):
    write_parquet(tmp_path / "a-fine.parquet", flight(30))
    write_parquet(tmp_path / f"b{HOSTILE}.parquet", flight(30, damage=Damage("imbalance", onset_s=15)))
    write_parquet(tmp_path / "c-stuck.parquet", *spoil(flight(30), "stuck-axis"))
    write_parquet(tmp_path / "d-short.parquet", flight(1))
    (tmp_path / "c-torn.ulg").write_bytes(b"ULog")
    done = judder("score", "--model", bundle, tmp_path, "--report", tmp_path / "report.html", expect=1)
    assert [line.split(".parquet")[1].split()[0] for line in done.stdout.splitlines()[1:]] == [
        "fine",
        "fault",
        "look",
        "not",
    ]
    assert "c-torn.ulg" in done.stderr

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    rows = page.locator("table").first.locator("tr").all_inner_texts()[1:]
    assert [row.split("\t")[0] for row in rows] == ["fault", "look", "not enough data", "fine", "unreadable"]
    assert HOSTILE in rows[0]
    assert "likely imbalance" in rows[0]
    titles = [title.split()[0] for title in page.locator("h3").all_inner_texts()]
    assert titles[:5] == ["Score", "Waveform", "Spectrum", "Scalogram", "RMS"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [960] * len(titles)
    assert [url for url in requested if not url.startswith("data:")] == [page.url]
