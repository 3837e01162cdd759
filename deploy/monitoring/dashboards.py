"""The three dashboards: the fleet, one sensor, and the pipeline."""

from deploy.monitoring.grafana import (
    FULL_ROW,
    GRID_COLUMNS,
    INFLUXDB,
    RED_FROM_ONE,
    TILE,
    Json,
    Size,
    annotation,
    dashboard,
    influxql,
    panel,
    plot,
    promql,
    table,
    trouble_count,
)

_VERDICT_COLOURS = {
    "normal": "green",
    "idle": "text",
    "fault": "red",
    "sensor_fault": "purple",
    "silent": "purple",
    "changed": "yellow",
    "unfamiliar": "yellow",
    "no_model": "yellow",
}


def fleet() -> Json:
    """Which machines and sensors need attention now, from Prometheus."""
    verdicts = "max by (sensor, verdict) (judder_verdict)"
    scores = "max by (sensor) (judder_score)"
    worst_first = f"sort_desc({verdicts} * on (sensor) group_left {scores} or 0 * {verdicts})"  # no score counts as 0
    sensor_headings = {"sensor": "Sensor", "verdict": "Verdict", "Value": "Score"}
    firing = 'ALERTS{alertname=~"Judder.*", alertstate="firing"}'
    alert_headings = {
        "alertname": "Alert",
        "severity": "Severity",
        "level": "Level",
        "sensor": "Sensor",
        "service": "Service",
        "reason": "Reason",
    }
    panels = [
        trouble_count("Machines in alarm", "count(max by (sensor) (judder_alarm) == 1)"),
        trouble_count("Sensor faults", 'count(judder_concern{verdict="sensor_fault"})'),
        trouble_count("Silent sensors", 'count(judder_verdict{verdict="silent"})'),
        panel("stat", "Sensors", promql("sum(judder_sensors)", instant=True), size=TILE, options={"colorMode": "none"}),
        table("Worst first", worst_first, headings=sensor_headings, size=Size(9, 14)),
        table("Alerts", firing, headings=alert_headings, size=Size(15, 14)),
        plot("The ten highest scores", promql(f"topk(10, {scores})", "{{sensor}}"), size=FULL_ROW),
    ]
    return dashboard("fleet", panels)


def sensor() -> Json:
    """The history of one sensor, from InfluxDB, with its incidents and notices marked."""
    colours = {verdict: {"color": colour} for verdict, colour in _VERDICT_COLOURS.items()}
    verdict_timeline = panel(
        "state-timeline",
        "Verdict",
        influxql('last("verdict") AS "verdict"'),
        size=Size(GRID_COLUMNS, 4),
        field_defaults={"mappings": [{"type": "value", "options": colours}]},
    )
    scores_and_limit = plot(
        "Score and novelty",
        influxql('max("score") AS "score", max("novelty") AS "novelty"'),
        size=FULL_ROW,
        field_defaults={"thresholds": RED_FROM_ONE, "custom": {"thresholdsStyle": {"mode": "dashed"}}},
    )
    panels = [
        verdict_timeline,
        scores_and_limit,
        plot("Acceleration RMS", influxql("mean(/^rms_ms2_/)"), unit="accMS2"),
        plot("Velocity RMS", influxql("mean(/^velocity_mm_s_/)"), unit="suffix: mm/s"),
        plot("RMS in octave bands, by upper edge in Hz", influxql("mean(/^octave_/)"), unit="accMS2"),
        plot("Conditions and shaft speed", influxql("mean(/^condition_|^shaft_hz$/)")),
    ]
    annotations = [
        annotation("Incidents", colour="red", measurement="incidents", tag_field="level"),
        annotation("Notices", colour="yellow", measurement="notices", tag_field="state"),
    ]
    sensor_choice = {
        "name": "sensor",
        "type": "query",
        "datasource": INFLUXDB,
        "refresh": 1,  # when the dashboard loads
        "sort": 1,  # alphabetically
        "query": 'SHOW TAG VALUES FROM "results" WITH KEY = "sensor"',
    }
    return dashboard("sensor", panels, annotations={"list": annotations}, templating={"list": [sensor_choice]})


def pipeline() -> Json:
    """Whether judder's own services keep up, from Prometheus."""
    lag = "sum by (service) (judder_lag_messages)"
    latency = "histogram_quantile(0.99, sum by (service, le) (rate(judder_latency_seconds_bucket[$__rate_interval])))"
    unworked = "max by (service) (judder_partitions) - sum by (service) (judder_partitions_worked)"
    cores = 'rate(process_cpu_seconds_total{job="judder"}[$__rate_interval])'
    memory = 'process_resident_memory_bytes{job="judder"}'
    panels = [
        _rate_plot("Messages", "judder_messages_total"),
        plot("Lag, in messages", promql(lag, "{{service}}")),
        plot("Latency, 99th percentile", promql(latency, "{{service}}"), unit="s"),
        _rate_plot("Windows by verdict", "judder_windows_total", label="verdict"),
        _rate_plot("Frames by outcome", "judder_frames_total", label="outcome"),
        plot("Partitions that nobody works on", promql(unworked, "{{service}}")),
        _rate_plot("Rejected", "judder_rejected_total"),
        _rate_plot("Waiting for a server", "judder_retries_total"),
        plot("Cores", promql(cores, "{{instance}}")),
        plot("Memory", promql(memory, "{{instance}}"), unit="bytes"),
    ]
    return dashboard("pipeline", panels)


def _rate_plot(title: str, counter: str, *, label: str = "service") -> Json:
    """Plot how fast a counter rises, with one line for each value of a label."""
    query = promql(f"sum by ({label}) (rate({counter}[$__rate_interval]))", legend="{{" + label + "}}")
    return plot(title, query, unit="ops")
