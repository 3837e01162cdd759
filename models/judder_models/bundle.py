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
from judder.errors import InputError
from judder.messages.packing import unpack
from judder.windowing.profile import Profile

CARD, NETWORK, BASELINE = "bundle.json", "network.safetensors", "baseline.safetensors"
CLASSIFIER = "classifier."
VERSION = 2


class Source(msgspec.Struct):
    name: str
    group: str | None
    windows: int


class Trial(msgspec.Struct):
    """False incidents on held-out healthy data."""

    incidents: int
    hours: float

    def __str__(self) -> str:
        days = max(self.hours, 1e-6) / 24
        ceiling = gammaincinv(self.incidents + 1, 0.95) / days  # of a Poisson rate
        amount = f"{self.hours * 60:.1f} min" if self.hours < 2 else f"{self.hours:.1f} h"
        found = f"{self.incidents} in {amount} of held-out healthy data"
        shown = f"that much data shows only that the true rate is under {_rate(ceiling)} a day, at 95% confidence"
        return f"{_rate(self.incidents / days)} false incidents a day ({found}); {shown}"


def _rate(per_day: float) -> str:
    return f"{per_day:.0f}" if per_day >= 10 else f"{per_day:.2g}"


class Provenance(msgspec.Struct):
    """What a bundle was trained on, and what training made of it."""

    sources: list[Source]
    seed: int
    training_windows: int
    held_out_windows: int
    conditions: dict[str, tuple[float, float]] = {}
    warnings: list[str] = []
    parent: str | None = None  # the bundle whose network this one keeps
    trial: Trial | None = None


class Architecture(msgspec.Struct):
    name: str = "cnn-bigru-ssm"
    options: dict[str, Any] = {}


class ClassifierCard(msgspec.Struct):
    """Its arrays are in the baseline, under names that start with `CLASSIFIER`."""

    labels: list[str]
    loading: str
    window_samples: int


class Card(msgspec.Struct, kw_only=True):
    v: int = VERSION
    id: str = ""
    detector: str
    profile: Profile
    architecture: Architecture = msgspec.field(default_factory=Architecture)
    classifier: ClassifierCard | None = None
    sensitivity: float = 1.0
    zones_mm_s: tuple[float, float, float] | None = None
    trained_on: Provenance
    sha256: dict[str, str] = {}


@dataclass(frozen=True)
class Bundle:
    card: Card
    weights: bytes
    baseline: dict[str, Array]
    card_json: bytes  # as it was first written; a later release would write more fields, and so change the id

    @classmethod
    def seal(cls, card: Card, weights: bytes, baseline: dict[str, Array]) -> "Bundle":
        """Give a new bundle its checksums, and an id that derives from all of its content."""
        card.sha256 = {NETWORK: _digest(weights), BASELINE: _digest(safetensors.numpy.save(baseline))}
        card.id = _identity(msgspec.json.encode(card))
        return cls(card, weights, baseline, msgspec.json.format(msgspec.json.encode(card)) + b"\n")

    @classmethod
    def from_files(cls, read: Callable[[str], bytes], where: str) -> "Bundle":
        try:
            text = read(CARD)
            card = unpack(text, Card, what=CARD, version=VERSION, codec=msgspec.json)
            if card.id != _identity(text):
                raise InputError(f"{CARD} was changed after training")
            files = {name: read(name) for name in (NETWORK, BASELINE)}
            for name, data in files.items():
                if _digest(data) != card.sha256[name]:
                    raise InputError(f"{name} does not match its checksum")
        except (InputError, FileNotFoundError, NotADirectoryError) as error:
            cause = f"{Path(error.filename or str(error)).name} is missing" if isinstance(error, OSError) else error
            raise InputError(f"{where}: not a bundle, or a damaged one: {cause}") from error
        return cls(card, files[NETWORK], safetensors.numpy.load(files[BASELINE]), text)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Bundle":
        return cls.from_files(lambda name: Path(folder, name).read_bytes(), str(folder))

    def files(self) -> dict[str, bytes]:
        """The card comes last: a bundle exists once it does."""
        return {NETWORK: self.weights, BASELINE: safetensors.numpy.save(self.baseline), CARD: self.card_json}

    def save(self, path: str | PathLike[str]) -> None:
        folder = Path(path)
        folder.mkdir(parents=True, exist_ok=True)
        files = self.files()
        for name, data in files.items():
            (folder / f".{name}").write_bytes(data)
        for name in files:
            (folder / f".{name}").replace(folder / name)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _identity(card_json: bytes) -> str:
    """Hashes the JSON as stored, so that a field added by a later release leaves old ids valid."""
    return _digest(msgspec.json.encode(msgspec.json.decode(card_json) | {"id": ""}, order="sorted"))[:12]
