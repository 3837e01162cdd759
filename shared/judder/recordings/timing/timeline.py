"""Takes a whole log from its stamps to evenly sampled pieces, and keeps count of what it finds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from judder.messages.frames import span_ns
from judder.recordings.timing.clock import LEARNING_ROWS, Clock, Piece
from judder.recordings.timing.drains import Drains, examine_waits
from judder.recordings.timing.period import Stamping
from judder.recordings.timing.repeats import without_repeats
from judder.recordings.timing.rows import TimedRows, with_first_rows
from judder.recordings.timing.sections import numbered_sections
from judder.recordings.timing.turns import refuse_sensors_in_turns
from judder.recordings.timing.wander import NOTED_HIDDEN_SHARE
from judder.units import NS_PER_S

_LEAST_GAP_PERIODS = 2  # between two sections, whose clocks are each good to about one
_MOST_NOTED_CHANGES = 3  # of rate, so that a log which keeps changing does not fill the screen


class Timeline:
    """One pass over a log. Its figures count up while `pieces` is iterated."""

    def __init__(self, stamping: Stamping, *, axis_count: int, notes: list[str]) -> None:
        """The first `axis_count` channels of the rows are acceleration. `notes` gets what is inferred."""
        self._stamping = stamping
        self._axis_count = axis_count
        self._notes = notes
        self.rows_by_rate_hz: Counter[float] = Counter()
        self.gaps = 0  # breaks of every kind
        self.single_losses = 0  # the gaps in which one sample is lost
        self.missing_s = 0.0  # the length of all gaps together

    def pieces(self, blocks: Iterable[TimedRows]) -> Iterator[Piece]:
        """Take all of a log's blocks, with integer stamps, and yield its rows in order, less any logged twice.

        Raises an `InputError` if the stamps give no rate, or no sure one.
        """
        if not self._stamping.has_batches:
            blocks = map(without_repeats, blocks)
        blocks = self._examined(blocks)
        origin_ns = 0
        last: Piece | None = None
        for number, section in groupby(numbered_sections(blocks, self._stamping), key=itemgetter(0)):
            shift_ns = None
            for piece in self._section_pieces(block for _, block in section):
                if last is None:
                    origin_ns = piece.start_ns
                    shift_ns = 0
                elif shift_ns is None:
                    shift_ns = self._join(last, piece)
                    if number <= _MOST_NOTED_CHANGES:
                        self._note_change(last, piece, after_ns=piece.start_ns + shift_ns - origin_ns)
                last = piece._replace(start_ns=piece.start_ns + shift_ns) if shift_ns else piece
                self.rows_by_rate_hz[piece.rate_hz] += piece.rows.shape[1]
                yield last

    def _examined(self, blocks: Iterable[TimedRows]) -> Iterable[TimedRows]:
        """Hold the first stamps against their samples, and return the blocks with any drains made batches."""
        if self._stamping.has_batches or self._stamping.has_sample_times:
            return blocks
        first, blocks = with_first_rows(blocks, LEARNING_ROWS)
        if first is None:
            return blocks
        refuse_sensors_in_turns(first.times_ns, first.rows[: self._axis_count])
        waits = examine_waits(first.times_ns, first.rows[: self._axis_count], stated_hz=self._stamping.stated_hz)
        if not isinstance(waits, Drains):
            self._stamping = self._stamping._replace(pauses=waits)
            return blocks
        self._notes.append("the rows were stamped as a buffer drained, so they are timed by their count")
        return waits.as_batches(blocks)

    def _section_pieces(self, blocks: Iterable[TimedRows]) -> Iterator[Piece]:
        first, blocks = with_first_rows(blocks, LEARNING_ROWS)
        assert first is not None
        clock = Clock(first.times_ns, self._stamping)
        if clock.hidden_loss_share > NOTED_HIDDEN_SHARE:
            self._notes.append(
                "some samples are lost where the timestamps cannot show it, so frequencies may be 2% off"
            )
        yield from clock.pieces(blocks)
        self.gaps += clock.gaps
        self.single_losses += clock.single_losses
        self.missing_s += clock.missing_s

    def _join(self, last: Piece, first: Piece) -> int:
        """Count any gap between two sections, and return by how much the later one must move so as not to overlap."""
        gap_ns = first.start_ns - last.start_ns - span_ns(last.rows.shape[1], last.rate_hz)
        if gap_ns > span_ns(_LEAST_GAP_PERIODS, min(last.rate_hz, first.rate_hz)):
            self.gaps += 1
            self.missing_s += gap_ns / NS_PER_S
        return max(0, -gap_ns)

    def _note_change(self, last: Piece, first: Piece, *, after_ns: int) -> None:
        change = f"from {last.rate_hz:g} to {first.rate_hz:g} Hz after {after_ns / NS_PER_S:.1f} s"
        self._notes.append(f"the sample rate changes {change}, and each part is read at its own")
