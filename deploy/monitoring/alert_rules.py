"""Turns a Prometheus rules file into the forms that Grafana and the Prometheus operator read."""

import textwrap

import yaml

from deploy.monitoring.grafana import PROMETHEUS, Json

_QUERY_RANGE_S = 600  # Grafana wants a range with each query; an instant query is evaluated at its end
_OPERATOR_HEAD = """\
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: judder}
spec:
"""


def for_operator(rules_yaml: str) -> str:
    """Return a PrometheusRule resource. The rules keep their text, comments included."""
    return _OPERATOR_HEAD + textwrap.indent(rules_yaml, "  ")


def for_grafana(rules_yaml: str) -> str:
    """Return a provisioning file with the alerting rules. Recording rules are left out."""
    groups = [_grafana_group(group) for group in yaml.safe_load(rules_yaml)["groups"]]
    return yaml.safe_dump({"apiVersion": 1, "groups": groups}, sort_keys=False, allow_unicode=True, width=120)


def _grafana_group(group: Json) -> Json:
    return {
        "orgId": 1,
        "name": group["name"],
        "folder": "judder",
        "interval": "10s",
        "rules": [_grafana_rule(rule) for rule in group["rules"] if "alert" in rule],
    }


def _grafana_rule(rule: Json) -> Json:
    query = {
        "refId": "A",
        "datasourceUid": PROMETHEUS["uid"],
        "relativeTimeRange": {"from": _QUERY_RANGE_S, "to": 0},
        "model": {"refId": "A", "expr": rule["expr"], "instant": True, "range": False},
    }
    # In Prometheus, every series that a rule returns fires, even with the value 0. This makes Grafana do the same.
    condition = {
        "refId": "B",
        "datasourceUid": "__expr__",
        "model": {"refId": "B", "type": "math", "expression": "is_number($A)"},
    }
    return {
        "uid": rule["alert"],
        "title": rule["alert"],
        "condition": "B",
        "data": [query, condition],
        "for": rule["for"],
        "noDataState": "OK",
        "execErrState": "Error",
        "labels": rule["labels"],
        "annotations": {name: text.replace("$value", "$values.A.Value") for name, text in rule["annotations"].items()},
    }
