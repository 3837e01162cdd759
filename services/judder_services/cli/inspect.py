"""`judder inspect`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from judder.errors import InputError
from judder_services.cli.options import Format
from judder_services.cli.output import print_table
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.exit_status import ExitStatus
from judder_services.runtime.terminal import complain, printable

if TYPE_CHECKING:
    from judder.inspection.overview import Inspection


@reads_recordings
def inspect(
    file: Annotated[str, typer.Argument(help="A recording, or a folder of them.")],
    *,
    output: Format = "table",
    reader: Reader,
) -> None:
    """Show a recording's rate, unit, gaps, levels and strongest lines. It needs no model."""
    import msgspec

    from judder.inspection import overview
    from judder.recordings.folders import find_recordings

    status = ExitStatus.OK
    for path in find_recordings(file):
        try:
            found = overview.inspect(reader.open(path))
        except InputError as error:
            status = ExitStatus.BAD_INPUT
            complain(error)
            continue
        reader.print_notes()
        if output == "json":
            print(msgspec.json.encode(found).decode())
        else:
            _print_overview(found)
    raise typer.Exit(status)


def _print_overview(found: "Inspection") -> None:
    print(printable(f"{found.source}: {found.samples} samples at {found.rate_hz:g} Hz, {found.duration_s:.1f} s"))
    print(f"unit: {found.unit or 'unknown'}; conditions: {', '.join(found.conditions) or 'none'}")
    if found.device or found.start_time:
        print(printable(f"device: {found.device or 'unknown'}; start: {found.start_time or 'unknown'}"))
    print(f"gaps: {found.gaps}, losing {found.missing_s:g} s")
    _print_levels(found)
    if found.velocity_band_hz:
        low_hz, high_hz = found.velocity_band_hz
        print(f"velocity band: {low_hz:g} to {high_hz:g} Hz")
    lines = ", ".join(f"{line.hz:g} Hz ({line.amplitude:.3g} on {line.axis})" for line in found.lines)
    print(f"strongest lines: {lines or found.notes[-1]}\n")  # the last note says why there are none


def _print_levels(found: "Inspection") -> None:
    columns: dict[str, Sequence[float]] = {
        "mean": found.mean,
        "rms": found.rms,
        "peak": found.peak,
        "crest": found.crest,
        "clipped": found.clipped,
        "not_finite": found.not_finite,
    }
    if found.velocity_mm_s:
        columns["velocity_mm_s"] = found.velocity_mm_s
    rows = [[axis, *(f"{values[row]:g}" for values in columns.values())] for row, axis in enumerate(found.axes)]
    print_table(["axis", *columns], rows)
