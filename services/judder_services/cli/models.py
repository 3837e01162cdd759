"""`judder models`: the registry."""

from typing import TYPE_CHECKING, Annotated

import typer

from judder_services.cli.options import Format, RegistryUrl, settings_of
from judder_services.cli.output import print_rows

if TYPE_CHECKING:
    from judder_models.registry import Registry

app = typer.Typer(no_args_is_help=True, help="List, promote and roll back bundles.")
Pattern = Annotated[str, typer.Option("--sensor", help="A sensor id, or a pattern such as pump-*.")]
Reason = Annotated[str, typer.Option(help="Kept in the history.")]


@app.command("list")
def list_bundles(context: typer.Context, output: Format = "table", registry: RegistryUrl = None) -> None:
    """Show every bundle, and the sensors that it serves."""
    from judder.moments import format_moment
    from judder_models.registry import Assignments

    opened = _open_registry(context, registry)
    in_force = Assignments(opened.events()).current.values()
    rows = [
        {"bundle": event.bundle, "sensors": event.sensors, "since": format_moment(event.at_ns), "reason": event.reason}
        for event in in_force
    ]
    unused_ids = set(opened.ids()) - {event.bundle for event in in_force}
    rows += [{"bundle": bundle_id, "sensors": None, "since": None, "reason": None} for bundle_id in sorted(unused_ids)]
    print_rows(rows, output)


@app.command()
def promote(
    context: typer.Context,
    bundle: Annotated[str, typer.Argument(help="A bundle's folder, or its id in the registry.")],
    sensor: Pattern = "*",
    reason: Reason = "",
    registry: RegistryUrl = None,
) -> None:
    """Give a bundle to sensors. Running services pick it up."""
    opened = _open_registry(context, registry)
    found = opened.find(bundle)
    opened.promote(found, sensor, reason)
    print(f"{sensor} is served by {found.card.id}")


@app.command()
def rollback(context: typer.Context, sensor: Pattern = "*", reason: Reason = "", registry: RegistryUrl = None) -> None:
    """Undo the last promotion for this id or pattern."""
    event = _open_registry(context, registry).rollback(sensor, reason)
    print(f"{sensor} is served by {event.bundle if event else 'no bundle'}")


@app.command()
def history(context: typer.Context, output: Format = "table", registry: RegistryUrl = None) -> None:
    """Show every promotion, rollback and refused candidate, with its reason."""
    from judder.moments import format_moment

    rows = [
        {
            "time": format_moment(event.at_ns),
            "action": event.action,
            "sensors": event.sensors,
            "bundle": event.bundle,
            "reason": event.reason,
        }
        for event in _open_registry(context, registry).history()
    ]
    print_rows(rows, output)


def _open_registry(context: typer.Context, url: str | None) -> "Registry":
    from judder_models.registry import Registry

    return Registry(settings_of(context, registry=url).store("registry"))
