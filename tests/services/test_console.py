from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from judder.archive import Journal
from judder.simulation import Damage
from judder.storage import Store
from judder_services.bus.topics import Topic
from tests.support import flight, refusal
from tests.support.cluster import metric

NOTE = "<script>document.title = 'taken'</script><img src=x> & <b>bold</b>"
TOKEN = "sixteen-or-more-characters"


def test_a_thousand_sensors_an_incident_feedback_and_retirement(cluster, bundle, page, tmp_path):
    cluster.options |= {"archive": tmp_path, "console_token": TOKEN, "silent_after_s": 900}
    process = cluster.serve("features", "scorer", "console", "--model", bundle)
    calm = flight(3, throttle=60)
    with pytest.raises(HTTPError, match="401"):  # the scorer's series would name the fleet
        metric(process, "judder_sensors")
    process.headers = {"Authorization": f"Bearer {TOKEN}"}
    cluster.send(replace(calm, sensor=f"unit-{n}", conditions={"throttle": 60.0}) for n in range(999))
    url = f"http://127.0.0.1:{process.port}"
    requested = []
    page = page.context.browser.new_page(http_credentials={"username": "anyone", "password": TOKEN})
    page.on("request", lambda request: requested.append(request.url))
    page.goto(url)
    expect(page.locator("tr")).to_have_count(1000, timeout=60_000)
    cluster.send([flight(20, sensor="worst", damage=Damage("imbalance", onset_s=10))])
    expect(page.locator("tr").nth(1)).to_contain_text("worst", timeout=60_000)  # with no reload
    expect(page.locator("tr")).to_have_count(1001)

    page.get_by_text("Open incident").click()
    expect(page.locator("p").nth(1)).to_contain_text("likely imbalance")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [960, 960]
    page.get_by_label("Note").fill(NOTE)
    page.get_by_text("False alarm").click()
    expect(page.locator("#feedback td").last).to_have_text(NOTE)
    assert (page.title(), page.locator("#feedback b, #feedback img").count()) == ("judder worst", 0)
    assert [(item.kind, item.note) for item in Journal(Store(str(tmp_path))).feedback("worst")] == [("false", NOTE)]
    assert all(address.startswith((url, "data:")) for address in requested)

    page.goto(url)
    cluster.run("retire", "worst")
    expect(page.locator("tr")).to_have_count(1000, timeout=60_000)
    assert metric(process, "judder_alarm", sensor="worst") is None
    assert [incident["state"] for incident in cluster.read(Topic.INCIDENTS)][-2:] == ["open", "closed"]
    process.kill()
    expect(page.locator("#lost")).to_be_visible(timeout=20_000)


def test_the_console_keeps_strangers_out(cluster):
    assert "JUDDER_CONSOLE_TOKEN" in refusal("serve", "console", "--host", "0.0.0.0")
    for tokens in {"JUDDER_TOKEN": TOKEN}, {"JUDDER_TOKEN": TOKEN, "JUDDER_CONSOLE_TOKEN": TOKEN}:
        assert "JUDDER_CONSOLE_TOKEN" in refusal("serve", "console", env=cluster.env | tokens)
    url = f"http://127.0.0.1:{cluster.serve('console').port}"
    assert b"No sensor" in urlopen(url).read()
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(url, headers={"Host": "rebound.example"}))
