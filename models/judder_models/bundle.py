"""The bundle: a network that many units can share, one unit's baseline, and a card that says what they are."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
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
        rate = (
            f"{self.incidents / days:.0f} false incidents a day ({self.incidents} in {amount} of held-out healthy data)"
        )
        return f"{rate}; that much data shows only that the true rate is under {ceiling:.0f} a day, at 95% confidence"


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
    v: int = 1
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

    @classmethod
    def seal(cls, card: Card, weights: bytes, baseline: dict[str, Array]) -> "Bundle":
        """Give a new bundle its checksums, and an id that derives from all of its content."""
        card.sha256 = {NETWORK: _digest(weights), BASELINE: _digest(safetensors.numpy.save(baseline))}
        card.id = _identity(msgspec.json.encode(card))
        return cls(card, weights, baseline)

    @classmethod
    def from_files(cls, read: Callable[[str], bytes], where: str) -> "Bundle":
        try:
            text = read(CARD)
            card = unpack(text, Card, what=CARD, codec=msgspec.json)
            if card.id != _identity(text):
                raise InputError(f"{CARD} was changed after training")
            files = {name: read(name) for name in (NETWORK, BASELINE)}
            for name, data in files.items():
                if _digest(data) != card.sha256[name]:
                    raise InputError(f"{name} does not match its checksum")
        except (InputError, FileNotFoundError, NotADirectoryError) as error:
            cause = f"{Path(error.filename or str(error)).name} is missing" if isinstance(error, OSError) else error
            raise InputError(f"{where}: not a bundle, or a damaged one: {cause}") from error
        return cls(card, files[NETWORK], safetensors.numpy.load(files[BASELINE]))

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        return cls.from_files(lambda name: (folder / name).read_bytes(), str(folder))

    def files(self) -> dict[str, bytes]:
        """The card comes last: a bundle exists once it does."""
        card = msgspec.json.format(msgspec.json.encode(self.card)) + b"\n"
        return {NETWORK: self.weights, BASELINE: safetensors.numpy.save(self.baseline), CARD: card}

    def save(self, folder: Path) -> None:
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
