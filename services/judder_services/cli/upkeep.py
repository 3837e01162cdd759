"""The commands that keep a fleet in order: retrain, feedback and retire."""

from typing import Annotated, Literal

import typer

from judder_services.cli.options import (
    ArchiveUrl,
    Brokers,
    Device,
    Epochs,
    Format,
    RegistryUrl,
    Seed,
    Sensors,
    settings_of,
)
from judder_services.cli.output import print_rows
from judder_services.runtime.exit_status import ExitStatus
from judder_services.runtime.terminal import complain


def retrain(
    context: typer.Context,
    sensor: Sensors = None,
    days: Annotated[
        float, typer.Option(min=0.001, max=36500, help="How much of each sensor's latest data to use.")
    ] = 7,
    donor: Annotated[str | None, typer.Option("--from", help="A bundle whose network new sensors get.")] = None,
    new_network: Annotated[
        bool, typer.Option("--new-network", help="Train the network again, not only the baseline.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Decide, and change nothing.")] = False,
    output: Format = "table",
    seed: Seed = 0,
    epochs: Epochs = 20,
    device: Device = "auto",
    archive: ArchiveUrl = None,
    registry: RegistryUrl = None,
) -> None:
    """Train on the archive, and promote what is no worse. A refusal is not an error."""
    from judder.archive import Archive
    from judder_models.registry import Registry
    from judder_models.retraining.fleet import RetrainingRun

    settings = settings_of(context, archive=archive, registry=registry)
    opened_archive = Archive(settings.store("archive"))
    opened_registry = Registry(settings.store("registry"))
    run = RetrainingRun(opened_archive, opened_registry, sensor or (), dry_run=dry_run)

    from judder_models.networks.optimisation import Schedule
    from judder_models.retraining.retrain import Retrainer

    retrainer = Retrainer(
        archive=opened_archive,
        registry=opened_registry,
        days=days,
        donor=opened_registry.find(donor) if donor else None,
        new_network=new_network,
        schedule=Schedule(epochs=epochs, seed=seed, device=device),
        dry_run=dry_run,
    )
    print_rows(run.retrain_all(retrainer, on_error=complain), output)
    raise typer.Exit(ExitStatus.FAILURE if run.status.failures else ExitStatus.OK)


def feedback(
    context: typer.Context,
    kind: Annotated[Literal["real", "false", "maintenance"], typer.Argument(help="What there is to say.")],
    subject: Annotated[str, typer.Argument(help="An incident's id; for maintenance, a sensor's.")],
    note: str = "",
    at: Annotated[str, typer.Option(help="When the maintenance was done.")] = "now",
    archive: ArchiveUrl = None,
) -> None:
    """Mark an incident as real or false, or record maintenance. Retraining uses it."""
    from judder.archive import Journal
    from judder.moments import parse_moment

    journal = Journal(settings_of(context, archive=archive).store("archive"))
    journal.record_feedback(kind, subject, note, parse_moment(at))
    print(f"recorded: {subject} {kind}")


def retire(
    context: typer.Context, sensors: Annotated[list[str], typer.Argument(help="Sensor ids.")], brokers: Brokers = None
) -> None:
    """Stop expecting sensors: their incidents close and their series go. One that sends again is back."""
    from judder_services.bus.sending import send_retirements

    send_retirements(sensors, settings_of(context, brokers=brokers))
    print(f"retired: {', '.join(sensors)}")
