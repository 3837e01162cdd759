"""`judder reproduce`: the tables of the three papers, on your recordings or on simulated ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from judder_services.cli.options import Device, Epochs, Format, Search, Seed, WindowSamples
from judder_services.cli.output import print_rows
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import say, training_bar

if TYPE_CHECKING:
    from judder_models.research.papers.table import Table

app = typer.Typer(
    no_args_is_help=True, help="Run a paper's protocol and print its tables. The data is not the paper's."
)
LabelledManifest = Annotated[
    Path | None, typer.Option("--manifest", help="Labelled recordings. Without them, data is simulated.")
]


@app.command()
@reads_recordings
def uav(
    *,
    manifest: LabelledManifest = None,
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
    from judder_models.research.augmentation import cut_plateaus
    from judder_models.research.papers.uav import reproduce

    segments = reader.plateaus(reader.entries(None, manifest)) if manifest else cut_plateaus(campaign(step_s))
    schedule = Schedule(epochs=epochs, seed=seed, device=device)
    with training_bar() as progress:
        tables = reproduce(segments, schedule, progress)
    _print_tables(tables, manifest, output)


@app.command()
@reads_recordings
def selective_embedding(
    *,
    manifest: LabelledManifest = None,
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
    from judder_models.networks.optimisation import Schedule
    from judder_models.research.papers.selective_embedding import examples_of, reproduce

    if manifest:
        recordings = [(entry, reader.open(entry.path)) for entry in reader.entries(None, manifest)]
        examples = examples_of(recordings, window_samples=window)
    else:
        examples = examples_of(hovers(), window_samples=window)
    reader.print_notes()
    schedule = Schedule(epochs=epochs, seed=seed, device=device)
    tables = reproduce(examples, schedule, seeds=seeds, announce=say)
    _print_tables(tables, manifest, output)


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
    from judder_models.networks.optimisation import Schedule
    from judder_models.research.papers.drop_tower import Cycles, reproduce

    cycles = Cycles.read(reader.entries(None, manifest), reader.open) if manifest else Cycles.simulated(flights)
    reader.print_notes()
    schedule = Schedule(epochs=epochs, seed=seed, device=device, search_trials=search)
    with training_bar() as progress:
        tables = reproduce(cycles, schedule, strength_db=strength, progress=progress)
    _print_tables(tables, manifest, output)


def _print_tables(tables: "list[Table]", manifest: Path | None, output: str) -> None:
    """Each table names its data, so that it is not taken for the paper's own."""
    data = str(manifest or "simulated")
    if output == "json":
        print_rows([{"table": table.title, "data": data, "rows": table.rows} for table in tables], output)
        return
    for table in tables:
        print(f"\n{table.title} (data: {data}, not the paper's)")
        print_rows(table.rows, output)
