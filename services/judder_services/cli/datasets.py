"""The commands that make recordings and tables from recordings: augment, cycles, inject and simulate."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from judder.errors import InputError
from judder_services.cli.destinations import NewCatalogue, NewRecording, check_new_file
from judder_services.cli.options import Files, Format, Manifest, Seed, numbers
from judder_services.cli.output import print_rows
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import say

RotorDamage = Literal["imbalance", "scratch", "cut", "looseness", "bearing"]
MachineDamage = Literal[
    "chipped-propeller", "loose-mount", "misalignment", "damaged-tooth", "outer-race", "inner-race", "wear"
]
_DAMAGE_HELP = (
    "Of a rotor: imbalance, scratch, cut, looseness, bearing. Of a quadcopter: chipped-propeller, loose-mount. "
    "Of a gearmotor: imbalance, misalignment, damaged-tooth, outer-race, inner-race, loose-mount, wear."
)


@reads_recordings
def augment(
    files: Files = None,
    *,
    out: NewRecording,
    manifest: Manifest = None,
    separate_axes: Annotated[
        bool, typer.Option("--separate-axes", help="Order each axis apart, into its own file.")
    ] = False,
    reader: Reader,
) -> None:
    """Put the throttle plateaus of recordings in order of severity, with a table of them beside the file."""
    from judder_services.offline.ordered_recordings import paths_written, write_ordered

    for path in paths_written(out, separate_axes=separate_axes):
        check_new_file(path)
    segments = reader.plateaus(reader.entries(files, manifest))
    for written in write_ordered(segments, out, separate_axes=separate_axes):
        say(f"wrote {written.table_path}")
        print(f"{written.path}: {written.segment_count} segments, {written.duration_s:.0f} s")


@reads_recordings
def cycles(
    files: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.", show_default=False)],
    *,
    where: Annotated[
        list[str] | None, typer.Option(help="Keep only cycles with, say, 'duration_s>4.8'. May be repeated.")
    ] = None,
    pause: Annotated[float, typer.Option(min=0.05, max=60, help="Seconds of standby that end a cycle.")] = 0.5,
    out: NewCatalogue = None,
    output: Format = "table",
    reader: Reader,
) -> None:
    """List the cycles in recordings, with their phases and features."""
    from judder.inspection.cycles import condition
    from judder_services.offline.cycle_catalogue import list_cycles

    filters = [condition(text) for text in where or ()]
    recordings = [reader.open(entry.path) for entry in reader.entries(files, None)]
    catalogue = list_cycles(recordings, pause_s=pause, filters=filters)
    reader.print_notes()
    say(f"{len(catalogue.rows)} of {catalogue.found_count} cycles")
    if out:
        catalogue.save(out)
        say(f"wrote {out}")
    print_rows(catalogue.rows, output)


@reads_recordings
def inject(
    file: Path,
    *,
    out: NewRecording,
    band: Annotated[str, typer.Option(help="In Hz, as 500,750.")],
    length: Annotated[float, typer.Option(min=0.001, help="Seconds.")] = 0.3,
    strength: Annotated[float, typer.Option(min=0, max=120, help="dB by which the band rises.")] = 10,
    count: Annotated[int, typer.Option(min=1)] = 1,
    within: Annotated[str | None, typer.Option(help="Seconds between which they lie, as 1.5,5.5.")] = None,
    seed: Seed = 0,
    reader: Reader,
) -> None:
    """Copy a recording, with patches of noise added at random times, and a table of them beside the copy."""
    from judder_services.offline.injection import Injection, read_unbroken, table_path_of, write_injected

    check_new_file(table_path_of(out))
    frame = read_unbroken(reader.open(file))
    from_s, to_s = numbers(within, 2, "--within") if within else (0, math.inf)
    low_hz, high_hz = numbers(band, 2, "--band")
    injection = Injection(
        count=count,
        from_s=from_s,
        to_s=to_s,
        length_s=length,
        low_hz=low_hz,
        high_hz=high_hz,
        strength_db=strength,
    )
    table_path = write_injected(frame, out, injection, seed=seed)
    say(f"wrote {table_path}")


def simulate(
    machine: Literal["rotor", "drop-tower", "quadcopter", "gearmotor"],
    out: NewRecording,
    seconds: Annotated[float, typer.Option(min=1, max=86400, help="A drop-tower flight takes ten.")] = 120,
    damage: Annotated[
        Literal[RotorDamage, MachineDamage] | None, typer.Option(help=_DAMAGE_HELP, metavar="KIND")
    ] = None,
    severity: Annotated[float, typer.Option(min=0, max=10, help="What the damage has grown to by the end.")] = 1,
    seed: Seed = 0,
    rpm: Annotated[float, typer.Option(min=60, max=6000, help="Of a gearmotor.")] = 1500,
    days: Annotated[
        float | None, typer.Option(min=1, max=3650, help="Spread a gearmotor's seconds over these, as bursts of 1 s.")
    ] = None,
) -> None:
    """Write a simulated recording."""
    from judder.recordings.writing import write_recording
    from judder.simulation import scenarios

    if days and machine != "gearmotor":
        raise InputError("--days is only for a gearmotor")
    match machine:
        case "drop-tower":
            frames = scenarios.drop_tower_flights(seconds, seed=seed)
        case "rotor":
            frames = scenarios.rotor_run(seconds, seed=seed, damage=damage, severity=severity)
        case "quadcopter":
            frames = scenarios.quadcopter_flights(seconds, seed=seed, damage=damage, severity=severity)
        case "gearmotor":
            frames = scenarios.gearmotor_run(seconds, seed=seed, damage=damage, severity=severity, rpm=rpm, days=days)
    write_recording(out, frames)
    say(f"wrote {out}; it is simulated")
