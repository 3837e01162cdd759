"""Text whose lines name their values. A sample may take one line, or several of different forms."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from judder.errors import InputError
from judder.recordings.file_errors import quoted
from judder.recordings.table import ColumnBlock, Heading, Table
from judder.recordings.text.blocks import TextSource, line_blocks
from judder.recordings.text.damage import Damage
from judder.recordings.text.head import MONITOR_PREFIX, MONITOR_TIME, Head
from judder.recordings.text.labels import Form, KnownForm, LineSplitter, find_forms

_LEAST_REGULAR_SHARE = 0.8  # of the axis' lines; a form that is printed less often holds its values in between


class _Place(NamedTuple):
    """Where a column's values stand."""

    form: KnownForm | None  # None for the monitor's time
    position: int = 0  # among the values of its line

    @property
    def is_time(self) -> bool:
        return self.form is None or self.form.are_times[self.position]


def open_labelled(source: TextSource, head: Head) -> Table:
    """Return a column for each value of each form that the first lines often have."""
    forms = find_forms(head.lines)
    if not forms:
        raise InputError("the lines name their values, but no two of them alike")
    places = [_Place(form, position) for form in forms for position in range(len(form.names))]
    headings = [Heading(name) for form in forms for name in form.names]
    if head.has_monitor_times:
        places.append(_Place(None))
        headings.append(MONITOR_TIME)
    notes: list[str] = []

    def read(indices: Sequence[int]) -> Iterator[ColumnBlock]:
        damage = Damage(notes)
        rows = _Rows(
            [places[index] for index in indices if index < len(places)], forms, LineSplitter(head.lines), damage
        )
        for block in line_blocks(source, encoding=head.encoding):
            lines = io.StringIO(block.data.decode(errors="replace"), newline=None)
            *columns, losses = rows.columns_of(lines, first_line=block.lines_before + 1)
            damage.check(is_at_end=block.is_last)
            remaining = iter(columns)
            yield [next(remaining) if index < len(places) else losses for index in indices]

    def first_rows() -> Sequence[pa.Array]:
        commonest = max(places, key=lambda place: place.form.lines if place.form else 0)
        return _Rows([commonest, *places], forms, LineSplitter(head.lines), Damage([])).columns_of(
            head.lines, first_line=1
        )[1:-1]

    return Table(headings, read, head=first_rows, losses_column=len(places), notes=notes)


class _Rows:
    """Gathers lines into rows. A row is whole once each form that is printed for every sample has come."""

    def __init__(self, places: list[_Place], forms: list[KnownForm], splitter: LineSplitter, damage: Damage) -> None:
        """The first of the places is an axis."""
        self._places = places
        self._splitter = splitter
        self._damage = damage
        self._known = {form.form for form in forms}
        wanted = [place.form for place in places if place.form]
        self._needed = {form.form for form in wanted if form.lines >= _LEAST_REGULAR_SHARE * wanted[0].lines}
        self._is_one_line = len(forms) == 1
        self._values: dict[Form, list[str]] = {}  # of the last line of each form
        self._seen: set[Form] = set()  # of the row under way
        self._first_form: Form | None = None  # of a row

    def columns_of(self, lines: Iterable[str], *, first_line: int) -> list[pa.Array]:
        """Return a column for each place, and then the samples that were lost before each row."""
        rows = []
        for number, text in enumerate(lines, first_line):
            prefix = MONITOR_PREFIX.match(text)
            assert prefix is not None
            line = self._splitter.split(text[prefix.end() :])
            if line.form not in self._known:
                self._add_unknown(number, text, has_values=bool(line.values))
                continue
            self._values[line.form] = line.values
            if line.form in self._needed and self._completes_row(number, line.form):
                row = [self._value_at(place, monitor_time=prefix["time"]) for place in self._places]
                rows.append([*row, self._damage.add_rows(1)])

        kinds = [pa.string() if place.is_time else pa.float64() for place in self._places] + [pa.int64()]
        return [pa.array([row[column] for row in rows], kind) for column, kind in enumerate(kinds)]

    def _add_unknown(self, number: int, text: str, *, has_values: bool) -> None:
        """A line with no value is a message. Where a row has several lines, the next one shows what was lost."""
        if not self._is_one_line or not has_values:
            return
        ((first_label, *_),) = self._known
        samples = text.lower().count(first_label) if first_label else 0
        if samples or self._values:  # or else it is part of a greeting
            self._damage.add_broken(number, f"is {quoted(text.strip())}", samples=max(1, samples))

    def _completes_row(self, number: int, form: Form) -> bool:
        self._first_form = self._first_form or form
        if form == self._first_form:
            if self._seen:
                self._damage.add_broken(number, "starts a sample before the last one is whole")
            self._seen = {form}
        elif self._seen:
            self._seen.add(form)
        if self._seen != self._needed:
            return False
        self._seen = set()
        return True

    def _value_at(self, place: _Place, *, monitor_time: str | None) -> str | float | None:
        if place.form is None:
            return monitor_time
        if place.form.form not in self._values:
            return None
        text = self._values[place.form.form][place.position]
        if (":" in text) != place.is_time:
            return None
        return text if place.is_time else float(text)
