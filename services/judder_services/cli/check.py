"""`judder check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from judder.errors import InputError
from judder_services.cli.destinations import Report
from judder_services.cli.options import DescribedSensor, MachinesFile, ZonesText, parse_zones, settings_of
from judder_services.cli.output import print_json_lines
from judder_services.cli.reading import Reader, reads_recordings
from judder_services.runtime.terminal import complain, printable

if TYPE_CHECKING:
    from judder.machines.parts import Bearing
    from judder_models.checking.check import Check


@reads_recordings
def check(
    context: typer.Context,
    files: Annotated[list[str], typer.Argument(help="Recordings, or folders of them.", show_default=False)],
    *,
    model: Annotated[Path | None, typer.Option(help="A bundle's folder, to compare with a baseline too.")] = None,
    rpm: Annotated[float | None, typer.Option(help="The shaft's speed, as on its nameplate.")] = None,
    bearing: Annotated[
        list[str] | None, typer.Option(help="Any of its orders, as bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398.")
    ] = None,
    zones: ZonesText = None,
    machines: MachinesFile = None,
    sensor: DescribedSensor = None,
    output: Annotated[Literal["table", "jsonl"], typer.Option("--format")] = "table",
    report: Report = None,
    reader: Reader,
) -> None:
    """Give a verdict on recordings, and name their faults. No baseline is needed.

    Exits with 1 if any is to stop; else 2 if one could not be read; else 4 if one is to be inspected or could not be
    judged; and 0 only if all are ok.
    """
    from judder_models.bundle import Bundle
    from judder_models.scoring.scorer import Model
    from judder_services.offline.descriptions import Descriptions
    from judder_services.offline.file_checking import FileChecking

    overrides = _overrides(rpm, bearing, zones)
    settings = settings_of(context, machines=machines)
    checking = FileChecking(
        descriptions=Descriptions(settings.machines, sensor),
        overrides=overrides,
        model=Model(Bundle.load(model)) if model else None,
        open_recording=reader.open,
        on_error=complain,
    )
    for done in checking.run(files):
        reader.print_notes()
        if output == "jsonl":
            print_json_lines([done])
        else:
            _print_check(done)
    if report:
        from judder_services.reports.check_page import write_check_report

        write_check_report(checking.checks, checking.problems, report)
    raise typer.Exit(checking.exit_status())


def _overrides(rpm: float | None, bearings: list[str] | None, zones: str | None) -> dict[str, Any]:
    """Return the fields of `Parts` that the options give."""
    from judder.machines.file import MOST_RPM

    overrides: dict[str, Any] = {}
    if rpm is not None:
        if not 0 < rpm <= MOST_RPM:
            raise InputError(f"--rpm must be above 0 and at most {MOST_RPM:.0f}, not {rpm:g}")
        overrides["rpm"] = rpm
    if bearings:
        overrides["bearings"] = tuple(map(_parse_bearing, bearings))
    if zones:
        overrides["zones_mm_s"] = parse_zones(zones)
    return overrides


def _parse_bearing(text: str) -> "Bearing":
    from judder.machines.file import bearing_of

    pairs = (part.partition("=") for part in text.lower().split(","))
    try:
        return bearing_of({name.strip(): value.strip() for name, _, value in pairs})
    except InputError as error:
        raise InputError(
            f"--bearing takes multiples of the shaft's speed, as bpfo=3.585,bpfi=5.415: {error}"
        ) from error


def _print_check(done: "Check") -> None:
    details = [f"{finding.fault}: {finding.text}" for finding in done.findings]
    if done.judged:
        details.append(f"judged: {'; '.join(done.judged)}")
    details += (f"not judged: {what}" for what in done.not_judged)
    print(printable(f"{done.source}: {done.verdict}"))
    for detail in details:
        print(f"  {printable(detail)}")
