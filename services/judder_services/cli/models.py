"""`judder models`: the registry."""

from typing import TYPE_CHECKING, Annotated

import typer

from judder_services.cli.options import Format, RegistryUrl
from judder_services.cli.output import print_rows

if TYPE_CHECKING:
    from judder_models.registry import Registry

app = typer.Typer(no_args_is_help=True, help="List, promote and roll back bundles.")
Pattern = Annotated[str, typer.Option("--sensor", help="A sensor id, or a pattern such as pump-*.")]
Reason = Annotated[str, typer.Option(help="Kept in the history.")]


def _open(url: str | None) -> "Registry":
    from judder_models.registry import Registry
    from judder_services.runtime.settings import load_settings

    return Registry(load_settings(registry=url).store("registry"))


@app.command("list")
def list_bundles(output: Format = "table", registry: RegistryUrl = None) -> None:
    """Show every bundle, and the sensors that it serves."""
    from judder.moments import format_moment
    from judder_models.registry import Assignments

    opened = _open(registry)
    serving = Assignments(opened.events()).current.values()
    rows = [
        {"bundle": e.bundle, "sensors": e.sensors, "since": format_moment(e.at_ns), "reason": e.reason} for e in serving
    ]
    idle = sorted(set(opened.ids()) - {event.bundle for event in serving})
    print_rows(rows + [{"bundle": name, "sensors": None, "since": None, "reason": None} for name in idle], output)


@app.command()
def promote(
    bundle: Annotated[str, typer.Argument(help="A bundle's folder, or its id in the registry.")],
    sensor: Pattern = "*",
    reason: Reason = "",
    registry: RegistryUrl = None,
) -> None:
    """Give a bundle to sensors. Running services pick it up."""
    opened = _open(registry)
    opened.promote(found := opened.find(bundle), sensor, reason)
    print(f"{sensor} is served by {found.card.id}")


@app.command()
def rollback(sensor: Pattern = "*", reason: Reason = "", registry: RegistryUrl = None) -> None:
    """Undo the last promotion for this id or pattern."""
    event = _open(registry).rollback(sensor, reason)
    print(f"{sensor} is served by {event.bundle if event else 'no bundle'}")


@app.command()
def history(output: Format = "table", registry: RegistryUrl = None) -> None:
    """Show every promotion, rollback and refused candidate, with its reason."""
    from judder.moments import format_moment

    rows = [
        {
            "time": format_moment(e.at_ns),
            "action": e.action,
            "sensors": e.sensors,
            "bundle": e.bundle,
            "reason": e.reason,
        }
        for e in _open(registry).history()
    ]
    print_rows(rows, output)
