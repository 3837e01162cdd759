"""Alerts and dashboards, against real Prometheus, Alertmanager and InfluxDB."""

import itertools
import json
import re
import runpy
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import yaml

from judder.archive import Journal
from judder.simulation import DAY_S, Damage, Fault, Gearmotor
from judder.storage import Store
from judder_models import api
from judder_services.bus.topics import Topic
from judder_services.processes import await_ready, child, free_port
from tests.support import ROOT, eventually, flight, program, write_parquet
from tests.support.cluster import metric
from tests.support.servers import QUIET, Prometheus

RULES_FILE = ROOT / "deploy/prometheus/alerts.yml"
RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load(RULES_FILE.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}
UP = {
    f'judder_messages_total{{service="{name}"}}': "0+600x60" for name in ("gateway", "features", "recorder", "archiver")
}
UP["judder_sensors"] = "1x60"
LAG = 'judder_lag_messages{service="features"}'
WORKED = 'judder_partitions_worked{{service="features",instance="{}"}}'.format
TWELVE = {'judder_partitions{service="features"}': "12x60"}
LOST = 'judder_lost_messages_total{service="archiver"}'
INCIDENT = 'judder_incident{sensor="a",incident="a-1",level="danger",reason="1x"}'
CONCERN = 'judder_concern{{sensor="a",verdict="{}",reason="why"}}'.format
# The alert, series that make it fire (a value a minute), the minute, its labels and its text, and series that do not.
CASES = [
    (
        "JudderMachineFault",
        {INCIDENT: "1x5"},
        2,
        {"sensor": "a", "incident": "a-1", "level": "danger", "reason": "1x"},
        "a is getting worse (danger): 1x",
        {},
    ),
    *(
        (
            "JudderMachineFault",
            {INCIDENT: "1x5 stale"} | unwatched,
            40,
            {"sensor": "a", "incident": "a-1", "level": "danger", "reason": "1x"},
            "a is getting worse (danger): 1x",
            {INCIDENT: "1x5 stale"} | TWELVE | {WORKED("a"): "12x5 0x20 12x30"},
        )
        for unwatched in (TWELVE | {WORKED("a"): "12x5 0x50"}, {"judder_sensors": "1x5 stale"})
    ),
    (
        "JudderSensorSilent",
        {'judder_overdue_seconds{sensor="a"}': "60+60x5 stale", "judder_sensors": "1x5 stale"},
        40,
        {"sensor": "a"},
        "a should be reporting, and has been silent for 6m 0s",
        {'judder_overdue_seconds{sensor="a"}': "60+60x5 stale"},
    ),
    (
        "JudderPartitionsUnworked",
        TWELVE | {WORKED("a"): "6x9", WORKED("b"): "6 0x9"},
        5,
        {"service": "features"},
        "No features works on 6 of its partitions",
        TWELVE | {WORKED("a"): "6 6 12x9", WORKED("b"): "6 0x9"},
    ),
    *(
        (
            "JudderMessagesLost",
            {LOST: values},
            80,
            {"service": "archiver"},
            "Kafka deleted messages before archiver had read them",
            {LOST: "0 7x90"},
        )
        for values in ("0x70 7x20", "_x70 7x20")
    ),
    (
        "JudderMqttUnread",
        {'judder_mqtt_subscribed{client="c",instance="a"}': "0x9"},
        5,
        {"client": "c"},
        "No gateway holds the MQTT session c",
        {f'judder_mqtt_subscribed{{client="c",instance="{value}"}}': f"{value}x9" for value in (0, 1)},
    ),
    (
        "JudderMqttSlowed",
        {"judder_mqtt_slowed_seconds_total": "0+55x20"},
        18,
        {},
        "A sensor stays over its limit, and holds up all that comes over MQTT",
        {"judder_mqtt_slowed_seconds_total": "0+55x4 220x20"},
    ),
    (
        "JudderRegistryUnreadable",
        {"judder_registry_unreadable": "1x9"},
        8,
        {},
        "The registry is absent or cannot be read, so the last known bundles serve",
        {"judder_registry_unreadable": "1 0x9"},
    ),
    (
        "JudderWeakTopics",
        {"judder_weak_topics": "2x20"},
        18,
        {},
        "A topic has fewer partitions or replicas than it should",
        {"judder_weak_topics": "0x20"},
    ),
    (
        "JudderMachineChanged",
        {'judder_notice{sensor="a",notice="a-1",reason="why"}': "1x5"},
        2,
        {"sensor": "a", "notice": "a-1", "reason": "why"},
        "a has changed, and is no louder: why",
        {CONCERN("changed"): "1x5"},
    ),
    (
        "JudderHardImpact",
        {'judder_impact_ms2{sensor="a"}': "291.5x5"},
        2,
        {"sensor": "a"},
        "a took a blow of 292 m/s²",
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
        for v in ("unfamiliar", "no_model")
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


def test_grafana_gets_every_alert_with_its_own_name_for_the_value():
    groups = yaml.safe_load((ROOT / "deploy/grafana/alerts.yml").read_text())["groups"]
    managed = {rule["title"]: rule for group in groups for rule in group["rules"]}
    assert managed.keys() == RULES.keys()
    for name, rule in managed.items():
        assert (rule["data"][0]["model"]["expr"], rule["labels"]) == (RULES[name]["expr"], RULES[name]["labels"])
        assert not re.search(r"\$value\b", rule["annotations"]["summary"])
        assert len(rule["uid"]) <= 40


def queries(node):
    if isinstance(node, dict):
        yield from (node[key] for key in ("expr", "query") if key in node)
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from queries(inner)


class Passing(Damage):
    def severity_at(self, time_s):
        return 0.2 * ((time_s > 5) & (time_s < 15))


class Receiver:
    """A webhook that keeps the alerts that it is sent."""

    def __init__(self, stack):
        self.alerts = alerts = []

        class Hook(BaseHTTPRequestHandler):
            def do_POST(self):
                alerts.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
                self.send_response(200)
                self.end_headers()

        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Hook))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        self.config = [{"url": f"http://127.0.0.1:{server.server_port}"}]

    def summaries(self, sensor):
        return {alert["annotations"]["summary"] for alert in self.alerts if alert["labels"].get("sensor") == sensor}


def start_alerting(cluster, process, folder):
    """Return Prometheus, and the receivers `pager` and `inbox` of the deployed routes."""
    config = yaml.safe_load(RULES_FILE.with_name("alertmanager.yml").read_text())
    config["route"]["group_interval"] = "2s"
    receivers = [Receiver(cluster) for _ in config["receivers"]]
    for entry, receiver in zip(config["receivers"], receivers, strict=True):
        entry["webhook_configs"] = receiver.config
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    port = free_port()
    options = [f"--config.file={folder}/alertmanager.yml", f"--storage.path={folder}", "--cluster.listen-address="]
    command = [program("prometheus-alertmanager"), *options, f"--web.listen-address=127.0.0.1:{port}"]
    await_ready(cluster.enter_context(child(command, **QUIET)), port, "/-/ready")
    alerting = {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}
    prometheus = Prometheus(folder, [process.port], rule_files=[str(RULES_FILE)], alerting=alerting)
    return cluster.enter_context(prometheus), *receivers


def play(cluster, folder, sensor, *frames):
    cluster.run("play", write_parquet(folder / f"{sensor}.parquet", *frames), "--sensor", sensor, "--speed", 0)


def test_a_brief_fault_beyond_the_series_cap_reaches_a_webhook_and_every_dashboard_has_data(
    cluster, bundle, influx, tmp_path
):
    cluster.options |= influx.options | {"max_sensor_series": 1, "silent_after_s": 600}
    process = cluster.serve("features", "scorer", "recorder", "--model", bundle)
    prometheus, pager, _ = start_alerting(cluster, process, tmp_path)

    play(cluster, tmp_path, "a", flight(40))
    other_unit = flight(100, unit=3)
    other_unit.start_ns += 41 * 10**9
    play(cluster, tmp_path, "b", flight(40, damage=Passing("imbalance")), other_unit)
    (page,) = eventually(lambda: pager.summaries("b"))
    assert re.fullmatch(r"b is getting worse \(warning\): 1x .* likely imbalance", page)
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
    assert len(found) == 26


def test_a_fault_that_is_no_louder_pages_nobody_and_one_that_grows_pages_again(cluster, influx, tmp_path):
    motor = Gearmotor(rate_hz=12800.0, sensor="loose", start_ns=time.time_ns() - round(40 * DAY_S * 1e9))
    hours = itertools.count(1)

    def bursts(count):
        return [motor.burst(next(hours) * 3600, 1.0, rpm=1480) for _ in range(count)]

    healthy = bursts(48)
    api.train(healthy, epochs=2).save(tmp_path / "bundle")
    cluster.options |= influx.options | {"archive": tmp_path / "archive", "silent_after_s": 600}
    process = cluster.serve("features", "scorer", "recorder", "archiver", "--model", tmp_path / "bundle")
    _, pager, inbox = start_alerting(cluster, process, tmp_path)

    motor.fault = Fault("loose-mount")
    loose = bursts(14)
    assert np.mean([frame.samples.std(axis=1) for frame in loose]) <= np.mean([f.samples.std(axis=1) for f in healthy])
    cluster.send(loose)
    (summary,) = eventually(lambda: inbox.summaries("loose"))
    assert 1500 < int(re.fullmatch(r"loose has changed, .* dB near (\d+) Hz on axis .", summary)[1]) < 2400
    (notice,) = cluster.read(Topic.NOTICES)
    (point,) = eventually(lambda: influx.query("SELECT * FROM notices"))
    (archived,) = eventually(lambda: Journal(Store(str(tmp_path / "archive"))).notices("loose"))
    assert notice["id"] == point["id"] == archived.id == api.events(tmp_path / "bundle", loose)[0]["id"]
    assert not any(result["alarm"] for result in cluster.read(Topic.SCORES))
    assert not pager.summaries("loose")

    for severity, level in (0.3, "warning"), (1.5, "danger"):
        motor.fault = Fault("outer-race", severity)
        cluster.send(bursts(4))
        eventually(lambda level=level: any(f"({level})" in summary for summary in pager.summaries("loose")))
    assert len({alert["labels"]["incident"] for alert in pager.alerts}) == 1
    (point,) = influx.query("SELECT * FROM incidents")
    (archived,) = Journal(Store(str(tmp_path / "archive"))).incidents("loose")
    assert point["level"] == archived.level == "danger"
    assert metric(process, "judder_incidents_opened_total") == 1
