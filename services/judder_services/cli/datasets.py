"""The commands that make recordings and tables from recordings: augment, cycles, inject and simulate."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from judder.errors import InputError
from judder_services.cli.options import Files, Format, Manifest, Seed, numbers
from judder_services.cli.output import print_rows
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import say

Out = Annotated[Path, typer.Option(help="A new .parquet file. Its table is written beside it.")]


def _save_table(path: Path, rows: list[dict[str, Any]]) -> None:
    from judder.recordings.writing import write_table

    with path.open("x", newline="", encoding="utf-8") as file:
        write_table(file, rows)
    say(f"wrote {path}")


@reads_recordings
def augment(
    files: Files = None,
    *,
    out: Out,
    manifest: Manifest = None,
    separate_axes: Annotated[
        bool, typer.Option("--separate-axes", help="Order each axis apart, into its own file.")
    ] = False,
    reader: Reader,
) -> None:
    """Put the throttle plateaus of recordings in order of severity."""
    from msgspec.structs import replace

    from judder.recordings.writing import write_recording
    from judder_models.research.augmentation import by_severity, laid_out

    segments = reader.plateaus(reader.entries(files, manifest))
    for axis in range(len(segments[0].axes)) if separate_axes else [None]:
        path = out if axis is None else out.with_stem(f"{out.stem}-{segments[0].axes[axis]}")
        ordered, chosen = list(laid_out(by_severity(segments, axis))), slice(axis, None if axis is None else axis + 1)
        write_recording(path, (replace(f, axes=f.axes[chosen], samples=f.samples[chosen]) for _, f in ordered))
        rows = [
            {"path": path.name, "label": s.label, "from_s": frame.start_ns / 1e9, "to_s": frame.end_ns / 1e9}
            | {
                "level": s.level,
                "severity": round(s.severity if axis is None else float(s.severities[axis]), 4),
                "source": s.source,
            }
            for s, frame in ordered
        ]
        _save_table(path.with_suffix(".segments.csv"), rows)
        print(f"{path}: {len(rows)} segments, {rows[-1]['to_s']:.0f} s")


@reads_recordings
def cycles(
    files: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.", show_default=False)],
    *,
    where: Annotated[
        list[str] | None, typer.Option(help="Keep only cycles with, say, 'duration_s>4.8'. May be repeated.")
    ] = None,
    pause: Annotated[float, typer.Option(min=0.05, max=60, help="Seconds of standby that end a cycle.")] = 0.5,
    out: Annotated[Path | None, typer.Option(help="Write the catalogue to this new CSV, for train --manifest.")] = None,
    output: Format = "table",
    reader: Reader,
) -> None:
    """List the cycles in recordings, with their phases and features."""
    from judder.cycles.shape import learn_shape
    from judder.inspection.cycles import catalogue, condition

    tests = [condition(text) for text in where or ()]
    recordings = [reader.open(entry.path) for entry in reader.entries(files, None)]
    shape = learn_shape((frame for recording in recordings for frame in recording), pause)
    found = [{"path": recording.name} | row for recording in recordings for row in catalogue(recording, shape)]
    rows = [row for row in found if all(test(row) for test in tests)]
    reader.report()
    say(f"{len(rows)} of {len(found)} cycles")
    if out and not rows:
        raise InputError("there is no cycle to write; a cycle must end in standby, and pass every --where")
    if out:
        _save_table(out, [row | {"path": os.path.relpath(row["path"], out.parent)} for row in rows])
    print_rows(rows, output)


@reads_recordings
def inject(
    file: Path,
    *,
    out: Out,
    band: Annotated[str, typer.Option(help="In Hz, as 500,750.")],
    length: Annotated[float, typer.Option(min=0.001, help="Seconds.")] = 0.3,
    strength: Annotated[float, typer.Option(min=0, max=120, help="dB by which the band rises.")] = 10,
    count: Annotated[int, typer.Option(min=1)] = 1,
    within: Annotated[str | None, typer.Option(help="Seconds between which they lie, as 1.5,5.5.")] = None,
    seed: Seed = 0,
    reader: Reader,
) -> None:
    """Copy a recording, with patches of noise added at random times."""
    import numpy as np

    from judder.messages.frames import Frame
    from judder.recordings.writing import write_recording
    from judder.simulation import anomalies

    recording, rng = reader.open(file), np.random.default_rng(seed)
    whole = Frame.joined(list(recording))
    if recording.gaps:
        raise InputError(f"{file} has gaps; anomalies can be put only into an unbroken recording")
    from_s, to_s = numbers(within, 2, "--within") if within else (0, np.inf)
    low_hz, high_hz = numbers(band, 2, "--band")
    placed = anomalies.place(
        rng, (from_s, min(to_s, whole.length / whole.rate_hz)), (low_hz, high_hz), length, strength, count
    )
    write_recording(out, [anomalies.inject(whole, placed, rng)])
    _save_table(
        out.with_suffix(".anomalies.csv"), [{"path": out.name, "label": "injected"} | asdict(a) for a in placed]
    )


RotorDamage = Literal["imbalance", "scratch", "cut", "looseness", "bearing"]
MachineDamage = Literal[
    "chipped-propeller", "loose-mount", "misalignment", "damaged-tooth", "outer-race", "inner-race", "wear"
]
_DAMAGE_HELP = (
    "Of a rotor: imbalance, scratch, cut, looseness, bearing. Of a quadcopter: chipped-propeller, loose-mount. "
    "Of a gearmotor: imbalance, misalignment, damaged-tooth, outer-race, inner-race, loose-mount, wear."
)


def simulate(
    machine: Literal["rotor", "drop-tower", "quadcopter", "gearmotor"],
    out: Annotated[Path, typer.Option(help="A new .parquet file.")],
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
