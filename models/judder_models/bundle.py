"""The bundle: a network that many units can share, one unit's baseline, and a card that says what they are."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import safetensors.numpy
from scipy.special import gammaincinv

from judder.arrays import Array
from judder.errors import DamagedDataError, InputError, NewerFormatError
from judder.messages.packing import unpack
from judder.units import DAY_S, HOUR_S, MINUTE_S
from judder.windowing.profile import Profile

# The three files of a bundle.
CARD = "bundle.json"
NETWORK = "network.safetensors"
BASELINE = "baseline.safetensors"

CLASSIFIER_PREFIX = "classifier."  # starts the name of each of a classifier's arrays in the baseline file
VERSION = 2  # of the card; earlier versions are still read

_ID_DIGITS = 12  # hexadecimal, so 48 bits: short enough to type, and too many for two bundles to collide
_CONFIDENCE = 0.95  # the customary level, for the upper bound on the rate of false incidents
_LEAST_TRIAL_HOURS = 1e-6  # the resolution at which a trial's length is stored; keeps its rate finite
_IN_MINUTES_BELOW_HOURS = 2  # tenths of an hour are too coarse for a shorter trial

# The content of the baseline file. Each owner of arrays converts its part to a typed baseline as the bundle is loaded.
NamedArrays = dict[str, Array]


class SourceRecord(msgspec.Struct):
    """One recording that a bundle was trained on. `windows` counts all that it held, whether used or not."""

    name: str
    group: str | None
    windows: int


class HeldOutTrial(msgspec.Struct):
    """How many incidents a baseline opened on healthy data that it had not seen. All of them are false."""

    incidents: int
    hours: float

    def __str__(self) -> str:
        days = max(self.hours, _LEAST_TRIAL_HOURS) / (DAY_S / HOUR_S)
        found_per_day = self.incidents / days
        most_per_day = gammaincinv(self.incidents + 1, _CONFIDENCE) / days  # the exact upper bound of a Poisson rate
        return (
            f"{_format_rate(found_per_day)} false incidents a day "
            f"({self.incidents} in {_format_hours(self.hours)} of held-out healthy data); "
            f"that much data shows only that the true rate is under {_format_rate(most_per_day)} a day, "
            f"at {_CONFIDENCE:.0%} confidence"
        )


def _format_rate(per_day: float) -> str:
    """Show at least two digits, and no exponent for a large rate."""
    return f"{per_day:.0f}" if per_day >= 10 else f"{per_day:.2g}"


def _format_hours(hours: float) -> str:
    if hours < _IN_MINUTES_BELOW_HOURS:
        return f"{hours * (HOUR_S / MINUTE_S):.1f} min"
    return f"{hours:.1f} h"


class Provenance(msgspec.Struct):
    """What a bundle was trained on, and what training found."""

    sources: list[SourceRecord]
    seed: int
    training_windows: int
    held_out_windows: int
    conditions: dict[str, tuple[float, float]] = {}  # the lowest and the highest value that the baseline covers
    warnings: list[str] = []  # sentences for the user
    parent: str | None = None  # the id of the bundle whose network this one keeps
    trial: HeldOutTrial | None = None


class Architecture(msgspec.Struct):
    """Which network to build before the weights are loaded. `options` are keyword arguments of its class."""

    name: str = "cnn-bigru-ssm"
    options: dict[str, Any] = {}


class ClassifierCard(msgspec.Struct):
    """Describes a classifier. Its arrays are in the baseline file, under names that start with `CLASSIFIER_PREFIX`."""

    labels: list[str]
    loading: str  # how the axes are shown to the network: one axis' letter, `parallel` or `selective`
    window_samples: int


class Card(msgspec.Struct, kw_only=True):
    """The content of `bundle.json`. `Bundle.seal` fills in `id` and `sha256`."""

    v: int = VERSION
    id: str = ""
    detector: str
    profile: Profile
    architecture: Architecture = msgspec.field(default_factory=Architecture)
    classifier: ClassifierCard | None = None
    sensitivity: float = 1.0  # the baseline's margins are already divided by it
    zones_mm_s: tuple[float, float, float] | None = None  # the velocities at which zones B, C and D begin
    trained_on: Provenance
    sha256: dict[str, str] = {}  # of the other two files, by name


@dataclass(frozen=True)
class Bundle:
    """A bundle's files in memory. The weights stay as bytes, so that reading a bundle does not need torch."""

    card: Card
    weights: bytes
    baseline: NamedArrays
    card_json: bytes  # as it was first written; a later release would write more fields, and so change the id

    @classmethod
    def seal(cls, card: Card, weights: bytes, baseline: NamedArrays) -> "Bundle":
        """Make a new bundle. The checksums, and an id that derives from all of the content, are written into `card`."""
        card.sha256 = {NETWORK: _sha256(weights), BASELINE: _sha256(safetensors.numpy.save(baseline))}
        card.id = _id_of(msgspec.json.encode(card))
        card_json = msgspec.json.format(msgspec.json.encode(card)) + b"\n"
        return cls(card, weights, baseline, card_json)

    @classmethod
    def from_files(cls, read: Callable[[str], bytes], where: str) -> "Bundle":
        """Read and check a bundle. `read` maps a file's name to its content, and `where` names the place in errors.

        Raises `DamagedDataError` if a file is missing or fails its checks, and `NewerFormatError` for a card that
        a later release wrote.
        """
        problem = f"{where}: not a bundle, or a damaged one"
        try:
            card_json = read(CARD)
            card = _checked_card(card_json)
            weights = read(NETWORK)
            baseline = read(BASELINE)
            _check_file(NETWORK, weights, card)
            _check_file(BASELINE, baseline, card)
        except (FileNotFoundError, NotADirectoryError) as error:
            missing = Path(error.filename or str(error)).name
            raise DamagedDataError(f"{problem}: {missing} is missing") from error
        except NewerFormatError as error:
            raise NewerFormatError(f"{problem}: {error}") from error
        except InputError as error:
            raise DamagedDataError(f"{problem}: {error}") from error
        return cls(card, weights, safetensors.numpy.load(baseline), card_json)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Bundle":
        """Read and check the bundle in a local folder. It raises what `from_files` does."""
        return cls.from_files(lambda name: Path(folder, name).read_bytes(), str(folder))

    def files(self) -> dict[str, bytes]:
        """Return each file's content, in the order of writing. The card comes last: a bundle exists once it does."""
        return {NETWORK: self.weights, BASELINE: safetensors.numpy.save(self.baseline), CARD: self.card_json}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the files into a folder. None replaces an older bundle's until all three have been written in full."""
        folder = Path(path)
        folder.mkdir(parents=True, exist_ok=True)
        files = self.files()
        for name, data in files.items():
            (folder / f".{name}").write_bytes(data)
        for name in files:
            (folder / f".{name}").replace(folder / name)

    def classifier_arrays(self) -> NamedArrays:
        """Return the classifier's part of the baseline file, which is empty if there is no classifier."""
        return {name: array for name, array in self.baseline.items() if name.startswith(CLASSIFIER_PREFIX)}


def _checked_card(card_json: bytes) -> Card:
    card = unpack(card_json, Card, what=CARD, version=VERSION, codec=msgspec.json)
    if card.id != _id_of(card_json):
        raise DamagedDataError(f"{CARD} was changed after training")
    return card


def _check_file(name: str, data: bytes, card: Card) -> None:
    if _sha256(data) != card.sha256[name]:
        raise DamagedDataError(f"{name} does not match its checksum")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _id_of(card_json: bytes) -> str:
    """Hash the JSON as it is stored, so that a field added by a later release leaves old ids valid."""
    fields = msgspec.json.decode(card_json) | {"id": ""}
    return _sha256(msgspec.json.encode(fields, order="sorted"))[:_ID_DIGITS]
