"""The commands that keep a fleet in order: retrain, feedback and retire."""

from typing import Annotated, Literal

import typer

from judder.errors import InputError, UnavailableError
from judder_services.cli.options import ArchiveUrl, Brokers, Device, Epochs, Format, RegistryUrl, Seed, Sensors
from judder_services.cli.output import FAILURE, complain, print_rows


def retrain(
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
    from judder_models.retraining.status import RunStatus
    from judder_services.runtime.settings import load_settings

    settings = load_settings(archive=archive, registry=registry)
    frames, bundles, status = Archive(settings.store("archive")), Registry(settings.store("registry")), RunStatus()
    if not (sensors := frames.sensors(sensor or ())) and sensor:
        raise InputError(f"the archive has no sensor that matches {', '.join(sensor)}")

    def save() -> None:
        if not dry_run:
            status.save(bundles.store)

    save()

    from judder_models.networks.optimisation import Schedule
    from judder_models.retraining.retrain import Decision, Retrainer

    schedule = Schedule(epochs=epochs, seed=seed, device=device)
    retrainer = Retrainer(frames, bundles, days, bundles.find(donor) if donor else None, new_network, schedule, dry_run)
    decisions = []
    for name in sensors:
        try:
            decisions.append(retrainer.retrain(name))
        except (InputError, UnavailableError, FileNotFoundError) as error:
            complain(f"{name}: {error}")
            decisions.append(Decision(name, "failed", None, str(error)))
            status.failures += 1
        save()
    status.finished = True
    save()
    print_rows(decisions, output)
    raise typer.Exit(FAILURE if status.failures else 0)


def feedback(
    kind: Annotated[Literal["real", "false", "maintenance"], typer.Argument(help="What there is to say.")],
    subject: Annotated[str, typer.Argument(help="An incident's id; for maintenance, a sensor's.")],
    note: str = "",
    at: Annotated[str, typer.Option(help="When the maintenance was done.")] = "now",
    archive: ArchiveUrl = None,
) -> None:
    """Mark an incident as real or false, or record maintenance. Retraining uses it."""
    from judder.archive import Journal
    from judder.moments import parse_moment
    from judder_services.runtime.settings import load_settings

    Journal(load_settings(archive=archive).store("archive")).tell(kind, subject, note, parse_moment(at))
    print(f"recorded: {subject} {kind}")


def retire(sensors: Annotated[list[str], typer.Argument(help="Sensor ids.")], brokers: Brokers = None) -> None:
    """Stop expecting sensors: their incidents close and their series go. One that sends again is back."""
    from judder.messages.frames import encode_retirement
    from judder_services.bus.sending import send
    from judder_services.runtime.settings import load_settings

    send([(sensor, encode_retirement(sensor)) for sensor in sensors], load_settings(brokers=brokers))
    print(f"retired: {', '.join(sensors)}")
