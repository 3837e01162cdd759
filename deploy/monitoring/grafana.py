"""The parts of Grafana's dashboard JSON that judder uses: queries, panels, annotations and the dashboard itself."""

from typing import Any, NamedTuple

Json = dict[str, Any]

PROMETHEUS = {"type": "prometheus", "uid": "judder-prometheus"}
INFLUXDB = {"type": "influxdb", "uid": "judder-influxdb"}
# A score of 1 is at its limit, and a count of 1 is one too many.
RED_FROM_ONE = {"mode": "absolute", "steps": [{"color": "green", "value": None}, {"color": "red", "value": 1}]}
GRID_COLUMNS = 24  # the width of every Grafana dashboard

_OF_CHOSEN_SENSOR = '"sensor" =~ /^${sensor:regex}$/ AND $timeFilter'
_SENSOR_LINK = {"title": "Open", "url": "/d/judder-sensor?var-sensor=${__value.raw:percentencode}"}


class Size(NamedTuple):
    """Of a panel, in cells of the grid."""

    width: int
    height: int


HALF_ROW = Size(GRID_COLUMNS // 2, 8)  # two plots side by side
FULL_ROW = Size(GRID_COLUMNS, 8)  # one plot of the same height
TILE = Size(GRID_COLUMNS // 4, 4)  # four single numbers side by side


def promql(expression: str, legend: str = "__auto", **options: Any) -> Json:
    """Return a query of Prometheus. The options are further keys of it."""
    return {"datasource": PROMETHEUS, "expr": expression, "legendFormat": legend, **options}


def influxql(fields: str) -> Json:
    """Return a query of InfluxDB for aggregates of the chosen sensor's results. Each series is named by its column."""
    query = f'SELECT {fields} FROM "results" WHERE {_OF_CHOSEN_SENSOR} GROUP BY time($__interval) fill(none)'
    return {"datasource": INFLUXDB, "rawQuery": True, "query": query, "resultFormat": "time_series", "alias": "$col"}


def panel(
    kind: str,
    title: str,
    query: Json,
    *,
    size: Size = HALF_ROW,
    unit: str = "none",
    field_defaults: Json | None = None,
    **extra: Any,
) -> Json:
    """Return a panel that has no place yet. `extra` holds further keys of it."""
    return {
        "type": kind,
        "title": title,
        "datasource": query["datasource"],
        "targets": [query | {"refId": "A"}],
        "gridPos": {"w": size.width, "h": size.height},
        "fieldConfig": {"defaults": {"unit": unit} | (field_defaults or {}), "overrides": []},
        **extra,
    }


def plot(title: str, query: Json, **options: Any) -> Json:
    """Return a panel of time series. The options are those of `panel`."""
    return panel("timeseries", title, query, **options)


def trouble_count(title: str, expression: str) -> Json:
    """Return a tile with a count that is red unless it is 0. An expression with no result counts as 0."""
    query = promql(f"{expression} or vector(0)", instant=True)
    return panel("stat", title, query, size=TILE, field_defaults={"thresholds": RED_FROM_ONE})


def table(title: str, expression: str, *, headings: dict[str, str], size: Size) -> Json:
    """Return a table of the labels that `headings` names. Its Sensor column links to each sensor's dashboard."""
    order = {label: place for place, label in enumerate(headings)}
    transformations = [
        {"id": "filterFieldsByName", "options": {"include": {"names": list(headings)}}},
        {"id": "organize", "options": {"renameByName": headings, "indexByName": order}},
    ]
    query = promql(expression, instant=True, format="table")
    options = {"sortBy": [{"displayName": "Score", "desc": True}]}
    result = panel("table", title, query, size=size, transformations=transformations, options=options)
    link = {"matcher": {"id": "byName", "options": "Sensor"}, "properties": [{"id": "links", "value": [_SENSOR_LINK]}]}
    result["fieldConfig"]["overrides"].append(link)
    return result


def annotation(name: str, *, colour: str, measurement: str, tag_field: str) -> Json:
    """Return marks on all plots for the chosen sensor's points in a measurement. Each mark shows its reason."""
    target = {
        "refId": "Anno",
        "query": f'SELECT "reason" AS "text", "{tag_field}" AS "tag" FROM "{measurement}" WHERE {_OF_CHOSEN_SENSOR}',
        "rawQuery": True,
        "fromAnnotations": True,
        "textColumn": "text",
        "tagsColumn": "tag",
    }
    return {"name": name, "datasource": INFLUXDB, "enable": True, "iconColor": colour, "target": target}


def dashboard(name: str, panels: list[Json], **extra: Any) -> Json:
    """Return a dashboard that links to judder's others. `extra` holds further keys of it."""
    return {
        "uid": f"judder-{name}",
        "title": f"judder {name}",
        "tags": ["judder"],
        "schemaVersion": 41,
        "refresh": "15s",
        "time": {"from": "now-1h", "to": "now"},
        "links": [{"type": "dashboards", "tags": ["judder"], "keepTime": True}],
        "panels": _in_rows(panels),
        **extra,
    }


def _in_rows(panels: list[Json]) -> list[Json]:
    """Number the panels, and place them from left to right. A full row ends, and the next starts under it."""
    placed = []
    x = 0
    y = 0
    for number, unplaced in enumerate(panels, start=1):
        position = unplaced["gridPos"] | {"x": x, "y": y}
        placed.append(unplaced | {"gridPos": position, "id": number})
        x += position["w"]
        if x >= GRID_COLUMNS:
            x = 0
            y += position["h"]
    return placed
