"""A file that neither its name nor its start gives a format. It is read only if it is plainly a table."""

from pathlib import Path

from judder.errors import InputError
from judder.recordings.formats import delimited
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table
from judder.recordings.text.cells import REMARK_MARKS
from judder.recordings.text.dialect import detect_dialect
from judder.recordings.text.head import read_head
from judder.recordings.text.labels import has_labels

_LEAST_DATA_SHARE = 0.75  # of the first lines; another format has blocks of numbers too, but more around them


def open_table(path: Path, options: ReadOptions) -> Table:
    """Open a text table, or raise an `InputError` for anything else."""
    if not is_plain_table(path):
        raise InputError("this is of no format that judder knows; if it is a text table, give it the ending .txt")
    return delimited.open_table(path, options)


def is_plain_table(path: Path) -> bool:
    """Say whether a file has regular rows of numbers, either under a name for each column or under nothing.

    Numbers under any other text may be one signal that was wrapped into lines, and would be misread as columns.
    """
    try:
        lines = read_head(path).lines
        if has_labels(lines):
            return True
        dialect = detect_dialect(lines)
    except InputError:
        return False
    header = dialect.header
    has_titles = any(line.strip() and not line.startswith(REMARK_MARKS) for line in lines[: header.rows_before_data])
    is_explained = not has_titles or all(header.names[: header.widths[0]])
    is_regular = len(dialect.first_rows) >= _LEAST_DATA_SHARE * (len(dialect.first_rows) + dialect.other_lines)
    is_mostly_numbers = len(dialect.word_columns) <= header.widths[0] / 2
    return is_explained and is_regular and is_mostly_numbers
