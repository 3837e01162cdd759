"""Alerts and dashboards, against real Prometheus, Alertmanager and InfluxDB."""

import json
import re
import runpy
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from judder.simulation import Damage
from judder_services.bus.broker import free_port
from judder_services.processes import await_ready, child
from tests.support import ROOT, eventually, flight, program, write_parquet
from tests.support.cluster import metric
from tests.support.servers import QUIET, Prometheus

RULES_FILE = ROOT / "deploy/prometheus/alerts.yml"
RULES = {rule["alert"]: rule for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for rule in group["rules"]}
UP = {
    f'judder_messages_total{{service="{name}"}}': "0+600x60" for name in ("gateway", "features", "recorder", "archiver")
}
UP["judder_sensors"] = "1x60"
LAG = 'judder_lag_messages{service="features"}'
CONCERN = 'judder_concern{{sensor="a",verdict="{}",reason="why"}}'.format
# The alert, series that make it fire (a value a minute), the minute, its labels and its text, and series that do not.
CASES = [
    (
        "JudderMachineFault",
        {'judder_incident{sensor="a",incident="a-1",reason="1x"}': "1x5"},
        2,
        {"sensor": "a", "incident": "a-1", "reason": "1x"},
        "a is getting worse: 1x",
        {},
    ),
    (
        "JudderSensorFault",
        {CONCERN("sensor_fault"): "1x9"},
        5,
        {"sensor": "a", "reason": "why"},
        "The sensor a is at fault: why",
        {CONCERN("sensor_fault"): "1 stale"},
    ),
    (
        "JudderSensorSilent",
        {'judder_overdue_seconds{sensor="a"}': "60+60x9"},
        4,
        {"sensor": "a"},
        "a should be reporting, and has been silent for 5m 0s",
        {'judder_verdict{sensor="a",verdict="silent"}': "1x9"},
    ),
    *(
        (
            "JudderBaselineDoesNotFit",
            {CONCERN(v): "1x40"},
            35,
            {"sensor": "a", "verdict": v, "reason": "why"},
            f"a stays {v}: why",
            {CONCERN(v): "1x20 stale"},
        )
        for v in ("changed", "unfamiliar", "no_model")
    ),
    (
        "JudderPipelineLagging",
        {LAG: "5000x20"},
        15,
        {"service": "features"},
        "features is more than a minute behind, by 5k messages",
        {LAG: "500x20"},
    ),
    (
        "JudderPipelineStalled",
        {LAG: "7x20", 'judder_messages_total{service="features"}': "5x20"},
        9,
        {"service": "features"},
        "features has work and does none, or keeps waiting for a server",
        {LAG: "7x20"},
    ),
    (
        "JudderPipelineStalled",
        {'judder_retries_total{service="recorder"}': "0+20x20"},
        9,
        {"service": "recorder"},
        "recorder has work and does none, or keeps waiting for a server",
        {'judder_retries_total{service="recorder"}': "0 1x20"},
    ),
    ("JudderServiceDown", {"judder_sensors": "1 stale"}, 9, {"service": "scorer"}, "No scorer answers Prometheus", {}),
    (
        "JudderMessagesRejected",
        {'judder_rejected_total{service="features"}': "0x20 1x20"},
        30,
        {"service": "features"},
        "features has refused about 1 messages in 15 minutes",
        {'judder_rejected_total{service="features"}': "3x40"},
    ),
    (
        "JudderRetrainingFailed",
        {"judder_retraining_failed": "1x9"},
        8,
        {},
        "The last retraining had an error, or was killed",
        {"judder_retraining_failed": "0x9"},
    ),
    (
        "JudderBundleDamaged",
        {"judder_damaged_bundles": "1x9"},
        8,
        {},
        "A promoted bundle cannot be loaded, so an older one is serving",
        {"judder_damaged_bundles": "0x9"},
    ),
]


def test_each_alert_fires_and_stays_quiet(tmp_path):
    tests = []
    for name, firing, minute, labels, summary, quiet in CASES:
        alert = {
            "exp_labels": labels | RULES[name]["labels"],
            "exp_annotations": RULES[name]["annotations"] | {"summary": summary},
        }
        for series, alerts in (firing, [alert]), (quiet, []):
            inputs = [{"series": key, "values": values} for key, values in (UP | series).items()]
            check = {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": alerts}
            tests.append({"interval": "1m", "input_series": inputs, "alert_rule_test": [check]})
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(RULES_FILE)], "tests": tests}))
    for command in (
        ("test", "rules", tmp_path / "tests.yml"),
        ("check", "config", RULES_FILE.with_name("prometheus.yml")),
    ):
        done = subprocess.run([program("promtool"), *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert {case[0] for case in CASES} == RULES.keys()


@pytest.mark.parametrize("name", RULES)
def test_each_alert_has_a_wait_and_a_runbook(name):
    page, _, anchor = RULES[name]["annotations"]["runbook"].partition("#")
    assert (bool(RULES[name]["for"]), anchor) == (True, name.lower())
    assert f"\n## {name}\n" in (ROOT / page).read_text()


def test_generated_files_are_current():
    assert [
        path for path, text in runpy.run_path(ROOT / "deploy/generate.py")["files"]() if path.read_text() != text
    ] == []


def queries(node):
    if isinstance(node, dict):
        yield from (node[key] for key in ("expr", "query") if key in node)
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from queries(inner)


class Passing(Damage):
    def at(self, time_s):
        return 0.5 * ((time_s > 5) & (time_s < 15))


def test_a_brief_fault_beyond_the_series_cap_reaches_a_webhook_and_every_dashboard_has_data(
    cluster, bundle, influx, tmp_path
):
    pages = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            pages.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    hook = cluster.enter_context(HTTPServer(("127.0.0.1", 0), Hook))
    threading.Thread(target=hook.serve_forever, daemon=True).start()
    cluster.callback(hook.shutdown)
    config, port = yaml.safe_load(RULES_FILE.with_name("alertmanager.yml").read_text()), free_port()
    config["receivers"][0]["webhook_configs"] = [{"url": f"http://127.0.0.1:{hook.server_port}"}]
    (tmp_path / "alertmanager.yml").write_text(json.dumps(config))
    options = [f"--config.file={tmp_path}/alertmanager.yml", f"--storage.path={tmp_path}", "--cluster.listen-address="]
    command = [program("prometheus-alertmanager"), *options, f"--web.listen-address=127.0.0.1:{port}"]
    await_ready(cluster.enter_context(child(command, **QUIET)), port, "/-/ready")
    cluster.options |= influx.options | {"max_sensor_series": 1, "silent_after_s": 600}
    process = cluster.serve("features", "scorer", "recorder", "--model", bundle)
    alerting = {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}
    prometheus = cluster.enter_context(
        Prometheus(tmp_path, [process.port], rule_files=[str(RULES_FILE)], alerting=alerting)
    )

    for sensor, damage in ("a", None), ("b", Passing("imbalance")):
        cluster.run(
            "play",
            write_parquet(tmp_path / f"{sensor}.parquet", flight(40, damage=damage)),
            "--sensor",
            sensor,
            "--speed",
            0,
        )
    (page,) = eventually(lambda: pages)
    assert re.fullmatch("b is getting worse: 1x .* likely imbalance", page["annotations"]["summary"])
    assert metric(process, "judder_alarm", sensor="b") is None

    values = {"${sensor:regex}": "b", "$timeFilter": "time > now() - 1h", "$__interval": "5s", "$__rate_interval": "5m"}
    found = [
        query
        for path in (ROOT / "deploy/grafana/dashboards").iterdir()
        for query in queries(json.loads(path.read_text()))
    ]
    for query in found:
        for name, value in values.items():
            query = query.replace(name, value)
        assert (influx if query.startswith(("SELECT", "SHOW")) else prometheus).query(query), query
    assert len(found) == 23
