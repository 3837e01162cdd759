"""All that a worker knows of Kafka and Faust. `KafkaBus` is the real thing; unit tests have a fake.

A term is a period of work on one set of partitions. It ends with each rebalance and each rewind, and the next one
starts again at the last commit.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from judder_services.bus.topics import Layout, Topic


class InputPartition(NamedTuple):
    """One partition of a topic that a service reads."""

    topic: str  # with its prefix
    partition: int


class Record(Protocol):
    """A message as Kafka delivers it."""

    topic: str  # with its prefix
    partition: int
    offset: int
    timestamp: int  # when it was sent, in Unix milliseconds
    key: bytes | None
    value: bytes | None


class Output(NamedTuple):
    """A message to send."""

    topic: Topic
    partition: int | None  # None leaves it to the key
    key: bytes | None
    value: bytes | None  # None deletes the key from a compacted topic


@dataclass
class Fetch:
    """One poll of the inputs."""

    term: int
    positions: dict[InputPartition, int]  # offsets past these records, and past any markers of transactions
    opens_term: bool = False  # it then has no records
    records: list[Record] = field(default_factory=list)
    ends: dict[InputPartition, int] = field(default_factory=dict)  # of the partitions whose broker is answering
    lost: dict[InputPartition, range] = field(default_factory=dict)  # offsets that were deleted before they were read

    @property
    def lag(self) -> int:
        """The number of messages that wait behind this fetch."""
        return sum(max(0, end - self.positions[source]) for source, end in self.ends.items())

    @property
    def is_up_to_date(self) -> bool:
        """Every partition's broker is answering, and no message waits."""
        return len(self.ends) == len(self.positions) and not self.lag


class Bus(Protocol):
    """Calls block, come from one thread, and raise `UnavailableError` when Kafka does not answer or refuses."""

    layout: Layout

    def is_current(self, term: int) -> bool:
        """Return false as soon as the partitions of this term are being taken away."""

    def rewind(self) -> None:
        """Give up on what is unconfirmed, and start a new term after a pause."""

    def send(self, output: Output) -> None:
        """Queue a message behind the earlier ones."""

    def confirm(self) -> None:
        """Return once Kafka has all that was sent."""

    def write(self, outputs: Iterable[Output]) -> list[int]:
        """Send and confirm messages, and return their offsets."""

    def commit(self, positions: Mapping[InputPartition, int]) -> None:
        """Store the offsets at which the next term starts."""

    def offsets(self, topic: Topic, partitions: Collection[int]) -> dict[int, range]:
        """Return the offsets that each partition holds now."""

    def read(self, topic: Topic, offsets: Mapping[int, range]) -> Iterator[Record]:
        """Yield the records at these offsets, each partition in order."""
