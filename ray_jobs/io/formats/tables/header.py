"""What CSV files and spreadsheets share: rows of cells below a header that has to be found."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

from ecre_models.errors import Rejected
from ray_jobs.io.formats.rows import RawRow, StreamedRows, normalized

HEADER_SEARCH_ROWS = 50
"""The header has to be among this many of a table's first rows."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class Header(NamedTuple):
    """The row that names a table's columns. The rows above it, such as a title, are not read."""

    row: int
    names: list[str]
    known_names: int
    """How many of the text columns and `id` it names. With no text column, this is 0."""


class CellRows(StreamedRows[tuple[Header, Sequence[Any]]]):
    """A reader of a grid of cells, in which an empty cell is null and an empty row is no row."""

    _headers: list[Header]

    def names(self) -> Collection[str]:
        return {name for header in self._headers for name in header.names if name.strip()}

    def _find_header(self, rows: Iterable[Sequence[Any]]) -> Header:
        """Return the first row that names the most known columns, or else the widest row."""
        text_columns = set(map(normalized, self._options.text_columns))
        headers, table_width = [], 0
        for number, cells in enumerate(islice(rows, HEADER_SEARCH_ROWS)):
            names = [str(cell) for cell in cells]
            known = set(map(normalized, names)) & {*text_columns, "id"}
            width = _width(names)
            # Below a row that is as wide, a lone "text" is a value, such as a message's type.
            is_header = known & text_columns and (width > table_width or len(known) > 1)
            headers.append(Header(number, names, len(known) if is_header else 0))
            if count_filled(names) > 1:
                table_width = max(table_width, width)
        best = max(headers, key=lambda header: header.known_names, default=Header(0, [], 0))
        if not best.known_names:
            # A table with no text column is refused, and its columns are listed in the message.
            return max(headers, key=lambda header: _width(header.names), default=best)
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


def parse_cell(text: str) -> object:
    """Return the number, ISO date or boolean that a text stands for beyond doubt, or the text."""
    bare = text.strip().lower()
    with suppress(ValueError):
        if _NUMBER.fullmatch(bare) or bare in ("true", "false"):
            return json.loads(bare)
        if re.fullmatch(r"\d{4}-\d\d-\d\d", bare):
            return date.fromisoformat(bare)
    return text
