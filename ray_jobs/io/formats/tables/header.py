"""What CSV files and spreadsheets share: rows of cells below a header that has to be found."""

import re
from collections.abc import Collection, Iterable, Sequence, Set
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from ecre_models.errors import Rejected
from ray_jobs.io.formats.rows import RawRow, StreamedRows, normalized

HEADER_SEARCH_ROWS = 50
"""The header has to be among this many of a table's first rows."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"}


class Header(NamedTuple):
    """The row that names a table's columns. The rows above it, such as a title, are not read."""

    row: int
    names: list[str]
    known_names: int
    """How many of the text and id columns it names. With no text column, this is 0."""


class CellRows(StreamedRows[tuple[Header, Sequence[Any]]]):
    """A reader of a grid of cells, in which an empty cell is null and an empty row is no row."""

    _headers: list[Header]

    def names(self) -> Collection[str]:
        return {name for header in self._headers for name in header.names if name.strip()}

    def _find_header(self, rows: Iterable[Sequence[Any]]) -> Header:
        """Return the first row that names a text column, or else the widest row.

        A lone cell, or a row above an empty one, may be a title. A later row then wins if it names
        more known columns, or if more of the rows below it are as wide as it is.
        """
        grid = [[str(cell) for cell in cells] for cells in islice(rows, HEADER_SEARCH_ROWS)]
        widths = list(map(_width, grid))
        text_columns = set(map(normalized, self._options.text_columns))
        id_columns = {"id", normalized(self._options.id_column)} - {""}
        headers, is_in_data = [], False
        for number, names in enumerate(grid):
            known = set(map(normalized, names)) & (text_columns | id_columns)
            is_in_data = is_in_data and widths[number] > 0
            if is_in_data or not known & text_columns:
                continue
            if not (is_in_data := _is_data(grid, number, text_columns, id_columns)):
                headers.append(Header(number, names, len(known)))
                if count_filled(names) > 1 and any(widths[number + 1 : number + 2]):
                    break
        if not headers:
            # A table with no text column is refused, and its columns are listed in the message.
            others = (Header(number, names, 0) for number, names in enumerate(grid))
            return max(others, key=lambda header: widths[header.row], default=Header(0, [], 0))
        best = max(headers, key=lambda h: (h.known_names, widths[h.row :].count(widths[h.row])))
        self._match(best.names)  # This refuses a column that is there twice.
        return best

    def _parse(self, record: tuple[Header, Sequence[Any]]) -> RawRow:
        header, cells = record
        if not fits_header(header, cells):
            return Rejected(
                "the row has more or fewer cells than the header; put quotes around a text "
                "that holds the separator or a line break"
            )
        values = (None if cell == "" else cell for cell in cells)
        return dict(zip(header.names, values, strict=False))

    def _type_of(self, values: list[Any]) -> pa.DataType:
        return super()._type_of([v for v in values if not (isinstance(v, str) and is_missing(v))])


def _is_data(
    grid: Sequence[Sequence[str]], number: int, text_columns: Set[str], id_columns: Set[str]
) -> bool:
    """Return whether `text` in a row is a value, such as a message's type, and names no column.

    It can be one only below a row that is as wide, which is then either the header or a title.
    """
    cells = list(map(normalized, grid[number]))
    above = [row for row in grid[:number] if count_filled(row) > 1 and _width(row) >= _width(cells)]
    if not above:
        return False
    column = next(index for index, cell in enumerate(cells) if cell in text_columns)
    below = (list(map(normalized, row)) for row in grid[number + 1 :])
    # The same row again is the header of a second file that was appended.
    if any(row != cells and row[column : column + 1] == [cells[column]] for row in below):
        return True
    if not id_columns.isdisjoint(cells):
        return False
    has_number = any(isinstance(parse_cell(cell), int | float) for cell in cells)
    is_deep_in_a_table = len(above) > 1 and count_filled(grid[number - 1]) > 0
    # A title has capitals, and does not name the id column.
    has_header = "".join(above[0]).islower() or not id_columns.isdisjoint(map(normalized, above[0]))
    return has_number or is_deep_in_a_table or has_header


def count_filled(cells: Iterable[Any]) -> int:
    """Return the number of cells that are not blank."""
    return sum(1 for cell in cells if str(cell).strip())


def _width(names: Sequence[str]) -> int:
    """Return the number of cells up to the last one that is not blank."""
    return max((number for number, name in enumerate(names, 1) if name.strip()), default=0)


def fits_header(header: Header, cells: Sequence[Any]) -> bool:
    """Return whether a row has a cell for each named column, and no value beyond the header."""
    return not count_filled(cells[len(header.names) :]) and not count_filled(
        header.names[len(cells) :]
    )


def is_missing(text: str) -> bool:
    """Return whether a text is blank, or is how R, pandas, Excel or a database writes a null."""
    return text.strip().lower() in _MISSING


def parse_cell(text: str) -> object:
    """Return the number, ISO date or boolean that a text stands for beyond doubt, or the text."""
    bare = text.strip().lower()
    with suppress(ValueError):
        if _NUMBER.fullmatch(bare):
            return int(bare) if bare.lstrip("-").isdigit() else float(bare)
        if bare in ("true", "false"):
            return bare == "true"
        if re.fullmatch(r"\d{4}-\d\d-\d\d", bare):
            return date.fromisoformat(bare)
    return text
