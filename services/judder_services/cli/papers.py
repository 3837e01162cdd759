"""`judder reproduce`: the tables of the three papers, on your recordings or on simulated ones."""

from pathlib import Path
from typing import Annotated, Any

import typer

from judder_services.cli.options import Device, Epochs, Format, Search, Seed, WindowSamples
from judder_services.cli.output import print_rows
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import say, training_bar

app = typer.Typer(
    no_args_is_help=True, help="Run a paper's protocol and print its tables. The data is not the paper's."
)
Data = Annotated[Path | None, typer.Option("--manifest", help="Labelled recordings. Without them, data is simulated.")]


def _show(tables: dict[str, list[dict[str, Any]]], manifest: Path | None, output: str) -> None:
    data = str(manifest or "simulated")
    if output == "json":
        print_rows([{"table": title, "data": data, "rows": rows} for title, rows in tables.items()], output)
        return
    for title, rows in tables.items():
        print(f"\n{title} (data: {data}, not the paper's)")
        print_rows(rows, output)


@app.command()
@reads_recordings
def uav(
    *,
    manifest: Data = None,
    step_s: Annotated[float, typer.Option(min=5, max=40, help="Simulated seconds at each throttle.")] = 40,
    output: Format = "table",
    seed: Seed = 0,
    epochs: Epochs = 20,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Tables 2 and 4 of the UAV scalogram autoencoder, and Table 2 again on true labels."""
    from judder.simulation.campaign import campaign
    from judder_models.networks.optimisation import Schedule
    from judder_models.research.augmentation import plateaus
    from judder_models.research.papers.uav import reproduce

    segments = reader.plateaus(reader.entries(None, manifest)) if manifest else plateaus(campaign(step_s))
    with training_bar() as progress:
        tables = reproduce(segments, Schedule(epochs=epochs, seed=seed, device=device), progress)
    _show(tables, manifest, output)


@app.command()
@reads_recordings
def selective_embedding(
    *,
    manifest: Data = None,
    seeds: Annotated[int, typer.Option(min=1, help="Trainings for each left-out domain.")] = 2,
    window: WindowSamples = 4096,
    output: Format = "table",
    seed: Seed = 0,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the training windows.")] = 30,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """The fault classifier under each loading: by time domain, by whole runs, and with an axis missing."""
    from judder.simulation.campaign import hovers
    from judder.windowing.profile_fitting import derive_profile
    from judder_models.diagnosis.examples import gather
    from judder_models.networks.optimisation import Schedule
    from judder_models.research.papers.selective_embedding import reproduce

    recordings = (
        [(entry, reader.open(entry.path)) for entry in reader.entries(None, manifest)] if manifest else hovers()
    )
    examples = gather(recordings, derive_profile(frame for _, frames in recordings for frame in frames), window)
    reader.report()
    _show(reproduce(examples, seeds, Schedule(epochs=epochs, seed=seed, device=device), say), manifest, output)


@app.command()
@reads_recordings
def drop_tower(
    *,
    manifest: Annotated[Path | None, typer.Option(help="One cycle in each row. Without it, data is simulated.")] = None,
    flights: Annotated[int, typer.Option(min=16, max=2000, help="Simulated flights.")] = 484,
    strength: Annotated[float, typer.Option(min=0, max=120, help="dB by which an anomaly raises its band.")] = 10,
    search: Search = 0,
    output: Format = "table",
    seed: Seed = 0,
    epochs: Epochs = 20,
    device: Device = "auto",
    reader: Reader,
) -> None:
    """Table 2 of the drop-tower autoencoder, with limits per region and the latent distance as further rows."""
    from judder.simulation.drop_tower import drop_tower_flight
    from judder_models.networks.optimisation import Schedule
    from judder_models.research.papers.drop_tower import Injection, reproduce

    entries = reader.entries(None, manifest) if manifest else []
    healthy, faulty = (
        [list(e.clip(reader.open(e.path))) for e in entries if e.is_healthy == sound] for sound in (True, False)
    )
    schedule = Schedule(epochs=epochs, seed=seed, device=device, trials=search)
    with training_bar() as progress:
        cycles = healthy if manifest else [[drop_tower_flight(number)] for number in range(flights)]
        tables = reproduce(cycles, faulty, Injection(strength), schedule, progress)
    _show(tables, manifest, output)
