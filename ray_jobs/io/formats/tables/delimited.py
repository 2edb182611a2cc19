"""CSV and TSV files."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa

from ecre_models.data.records import MAX_CHARACTERS
from ecre_models.errors import InputError
from ray_jobs.io.formats.decoding import TextFile
from ray_jobs.io.formats.tables.header import (
    CellRows,
    Header,
    count_filled,
    fits_header,
    parse_cell,
)

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 100_000
_MAX_CELL_CHARACTERS = 10 * MAX_CHARACTERS
"""A quote that is never closed stops here, and does not take the rest of the file into memory."""


class DelimitedRows(CellRows):
    """The rows of a CSV or TSV file. Its separator is the one that reveals the header."""

    def _open(self, stream: BinaryIO) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
        self._text = TextFile(self.location, stream, self._options.encoding)
        sample = io.StringIO(self._text.head(_SAMPLE_CHARACTERS), newline="").readlines()
        # Of separators that fit equally well, the first one is chosen.
        separators = "\t" + _SEPARATORS if ".tsv" in self.location.name.lower() else _SEPARATORS
        separator = max(separators, key=lambda separator: self._rate_separator(sample, separator))
        self._dialect: dict[str, Any] = {"delimiter": separator, "strict": True}

        header = self._find_header(csv.reader(sample, delimiter=separator, skipinitialspace=True))
        self._headers = [header]
        # Spaces that begin a text count in its offsets, unless the header shows them to be padding.
        as_written = next(islice(csv.reader(sample, delimiter=separator), header.row, None), [])
        self._dialect["skipinitialspace"] = any(name.startswith(" ") for name in as_written[1:])
        if separator == "\t" and self._has_literal_quotes(header):
            self._dialect["quoting"] = csv.QUOTE_NONE

    def _rate_separator(self, sample: list[str], separator: str) -> tuple[int, int, int]:
        """Rate a separator by the header that it reveals, and by the rows that fit below."""
        rows = list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
        header = self._find_header(rows)
        fitting = sum(fits_header(header, cells) for cells in rows[header.row + 1 :])
        return header.known_names, count_filled(header.names), fitting

    def _has_literal_quotes(self, header: Header) -> bool:
        """Return whether the quotes in a TSV file are part of its texts.

        Spreadsheets quote a TSV's cells as they do a CSV's, but most scripts quote nothing. That
        shows in a quote that closes inside a cell, or in quotes that would join whole rows.
        """
        reader, rows = csv.reader(self._text.lines(), **self._dialect), 0
        try:
            for _ in reader:
                rows += 1
        except csv.Error as error:
            if "expected after" in str(error):
                return True
            rows += 1  # A quote that is open at the end may also mean that the file was cut short.
        tabs = len(header.names) - 1
        if reader.line_num == rows or not tabs:
            return False
        lines = islice(self._text.lines(), header.row, None)
        return all(line.count("\t") == tabs for line in lines if line.strip())

    def _records(self) -> Iterator[tuple[Header, list[str]]]:
        [header] = self._headers
        reader, last_line = csv.reader(self._text.lines(), **self._dialect), 0
        try:
            for number, cells in enumerate(reader):
                last_line = reader.line_num
                if number > header.row and count_filled(cells):
                    yield header, cells
        except csv.Error as error:
            raise InputError(
                f"{self.location}, line {last_line + 1}: the quotes of this row do not match "
                f"({error}); put quotes around its text, and double those inside it"
            ) from None

    def _type_of(self, values: list[Any]) -> pa.DataType:
        return super()._type_of([value and parse_cell(value) for value in values])
