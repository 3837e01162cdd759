"""The machines file. docs/machines.md describes it."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec.structs import astuple

from judder.errors import InputError
from judder.machines.fleet import MACHINE_MARK, Machines, Mounting, is_pattern
from judder.machines.parts import Bearing, GearStage, Parts
from judder.messages.checks import check_name
from judder.messages.findings import Zones

VERSION = 1
MOST_RPM = 1e6  # above any spindle's
_HIGHEST_ORDER = 50  # that of a race with a hundred rollers

# From ISO 20816-3, by group and foundation. Group 1 is above 300 kW, and group 2 from 15 to 300 kW.
_ISO_ZONES_MM_S: dict[tuple[int | None, str | None], Zones] = {
    (1, "rigid"): (2.3, 4.5, 7.1),
    (1, "flexible"): (3.5, 7.1, 11.0),
    (2, "rigid"): (1.4, 2.8, 4.5),
    (2, "flexible"): (2.3, 4.5, 7.1),
}

_Rpm = Annotated[float, msgspec.Meta(gt=0, le=MOST_RPM)]
_Size = Annotated[float, msgspec.Meta(gt=0, le=1e5)]  # in mm or mm/s; the bound refuses infinity
_Count = Annotated[int, msgspec.Meta(ge=1, le=1000)]  # more than any gear's teeth
_Order = Annotated[float, msgspec.Meta(gt=0, le=1e5)]
_Words = Annotated[str, msgspec.Meta(max_length=80)]  # it becomes part of an alert's label
_Entry = TypeVar("_Entry")


class _Strict(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key must not pass for one that was left out."""


class _BearingEntry(_Strict):
    bpfo: _Order | None = None
    bpfi: _Order | None = None
    bsf: _Order | None = None
    ftf: _Order | None = None
    balls: Annotated[int, msgspec.Meta(ge=3, le=200)] | None = None
    ball_mm: _Size | None = None
    pitch_mm: _Size | None = None
    contact_deg: Annotated[float, msgspec.Meta(ge=0, le=90)] = 0.0


class _GearEntry(_Strict):
    teeth: _Count
    mating_teeth: _Count


class _SensorEntry(_Strict):
    at: _Words | None = None
    bearings: list[str] | None = None  # the names of those that it feels; all by default
    rpm: _Rpm | None = None  # of its own shaft, if that is not the machine's
    gears: list[_GearEntry] | None = None  # likewise


class _MachineEntry(_Strict):
    kind: Literal["rotating", "aircraft"] = "rotating"
    rpm: _Rpm | None = None
    blades: Annotated[int, msgspec.Meta(ge=2, le=1000)] | None = None
    gears: list[_GearEntry] = []
    zones: tuple[_Size, _Size, _Size] | None = None
    iso_group: Literal[1, 2] | None = None
    foundation: Literal["rigid", "flexible"] | None = None
    bearings: dict[_Words, Any] = {}
    sensors: dict[str, Any] = {}


class _File(_Strict):
    version: int = VERSION
    machines: dict[str, Any] = {}


def read_machines(path: Path | None) -> Machines:
    """Read and check the file, if there is one, or raise an `InputError` that names the place of the mistake."""
    if path is None:
        return Machines()
    with _at(str(path)):
        try:
            content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            raise InputError("it must be saved as UTF-8") from error
        except (OSError, tomllib.TOMLDecodeError) as error:
            raise InputError(str(error)) from error
        file = _converted(content, _File)
        if file.version != VERSION:
            raise InputError(f"it has version {file.version}, and this release reads version {VERSION}")
        if not file.machines:
            raise InputError("it describes no machine; begin one with [machines.NAME]")
        mountings: dict[tuple[str, str | None], Mounting] = {}
        for name, fields in file.machines.items():
            with _at(f"machine {name}"):
                for mounting in _mountings(name, _converted(fields, _MachineEntry)):
                    key = (mounting.sensor, name if is_pattern(name) else None)
                    if key in mountings:
                        raise InputError(f"sensor {mounting.sensor} is already on {mountings[key].machine}")
                    mountings[key] = mounting
    return Machines(mountings.values())


def bearing_of(fields: object, name: str = "") -> Bearing:
    """Return the bearing that a mapping describes, by its orders or its geometry, or raise an `InputError`."""
    entry = _converted(fields, _BearingEntry)
    orders = (entry.bpfo, entry.bpfi, entry.bsf, entry.ftf)
    geometry = (entry.balls, entry.ball_mm, entry.pitch_mm)
    if any(orders) and not any(geometry):
        if max(filter(None, orders)) > _HIGHEST_ORDER or (entry.ftf or 0) >= 1:
            raise InputError("an order is too high; give multiples of the shaft's speed, not Hz")
        if entry.bpfo and entry.bpfi and entry.bpfo >= entry.bpfi:
            raise InputError("bpfo must be less than bpfi; they may have been swapped")
        return Bearing(*orders, name=name)
    if any(orders) or not (entry.balls and entry.ball_mm and entry.pitch_mm):
        raise InputError("give either some of bpfo, bpfi, bsf and ftf, or all of balls, ball_mm and pitch_mm")
    if entry.ball_mm >= entry.pitch_mm:
        raise InputError("ball_mm must be less than pitch_mm")
    ball_share = entry.ball_mm / entry.pitch_mm
    return Bearing.from_geometry(balls=entry.balls, ball_share=ball_share, contact_deg=entry.contact_deg, name=name)


def _mountings(name: str, machine: _MachineEntry) -> Iterator[Mounting]:
    """A machine that lists no sensors has one, whose id is the machine's name."""
    bearings = {}
    for bearing_name, fields in machine.bearings.items():
        with _at(f"bearing {bearing_name}"):
            bearings[bearing_name] = bearing_of(fields, bearing_name)
    zones_mm_s = _zones(machine)
    for sensor_id, fields in (machine.sensors or {MACHINE_MARK: {}}).items():
        with _at(f"sensor {sensor_id.replace(MACHINE_MARK, name)}"):
            sensor = _converted(fields, _SensorEntry)
            felt = list(bearings) if sensor.bearings is None else sensor.bearings
            if unknown := set(felt) - set(bearings):
                raise InputError(f"the machine has no bearing called {min(unknown)}")
            gears = machine.gears if sensor.gears is None else sensor.gears
            parts = Parts(
                rpm=sensor.rpm or machine.rpm,
                bearings=tuple(bearings[bearing_name] for bearing_name in felt),
                gears=tuple(GearStage(*astuple(stage)) for stage in gears),
                blades=machine.blades,
                zones_mm_s=zones_mm_s,
                is_aircraft=machine.kind == "aircraft",
                place=sensor.at,
            )
            yield Mounting(name, _checked_id(sensor_id, name), parts)


def _checked_id(sensor_id: str, machine: str) -> str:
    if is_pattern(machine):
        if sensor_id.count(MACHINE_MARK) != 1 or is_pattern(sensor_id):
            raise InputError(f"under a pattern of machines, an id holds {MACHINE_MARK} once, and no other pattern")
        return sensor_id
    sensor_id = sensor_id.replace(MACHINE_MARK, check_name(machine, "machine name"))
    return sensor_id if is_pattern(sensor_id) else check_name(sensor_id)


def _zones(machine: _MachineEntry) -> Zones | None:
    iso_class = (machine.iso_group, machine.foundation)
    if any(iso_class) and (machine.zones or not all(iso_class)):
        raise InputError("give either zones, or both iso_group and foundation")
    if machine.zones and any(low >= high for low, high in pairwise(machine.zones)):
        raise InputError("zones must be three rising numbers")
    return machine.zones or _ISO_ZONES_MM_S.get(iso_class)


def _converted(fields: object, kind: type[_Entry]) -> _Entry:
    """Numbers may be text, as they are on a command line."""
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from error


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
