"""Writes the dashboards, and the alerts for Grafana and the Prometheus operator: `python deploy/generate.py`.

The dashboards are defined in monitoring/dashboards.py, and the alerts in prometheus/alerts.yml.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # this is a script, so the repository is not on the path

from deploy.monitoring import alert_rules, dashboards

ROOT = Path(__file__).parents[1]  # of the repository
ALERTS_HEADER = "# Written by deploy/generate.py from deploy/prometheus/alerts.yml.\n"


def files() -> Iterator[tuple[Path, str]]:
    """Yield the path of each generated file, and the text that it should have."""
    by_name = {"fleet": dashboards.fleet(), "sensor": dashboards.sensor(), "pipeline": dashboards.pipeline()}
    for name, dashboard in by_name.items():
        yield ROOT / f"deploy/grafana/dashboards/{name}.json", json.dumps(dashboard, indent=1) + "\n"

    rules = (ROOT / "deploy/prometheus/alerts.yml").read_text()
    yield ROOT / "deploy/grafana/alerts.yml", ALERTS_HEADER + alert_rules.for_grafana(rules)
    yield ROOT / "k8s/components/prometheus-operator/rules.yaml", ALERTS_HEADER + alert_rules.for_operator(rules)


if __name__ == "__main__":
    for path, text in files():
        path.write_text(text)
