"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

import pyarrow as pa

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ray_jobs.io.storage import Location

Record = TypeVar("Record")
RawRow = dict[str, Any] | Rejected

SAMPLE_ROWS = 1000
"""A file with no schema is judged by this many of its first rows."""


class ReadOptions(NamedTuple):
    """The settings that decide a file's rows and their numbers, whichever columns are read."""

    text_columns: tuple[str, ...] = ("text", "clauses", "turns")
    """The columns that can hold a document. A table's header is the row that names one."""

    encoding: str | None = None
    """The encoding of a text file. None stands for UTF-8."""

    id_column: str = "id"
    """A row that names this column beside a text column is more surely a header."""


class RejectedRow(dict[str, Any]):
    """A row that holds no document, but still has its id and its other values."""

    def __init__(self, values: Mapping[str, Any], reason: str) -> None:
        super().__init__(values)
        self.reason = reason


class Rows(ABC):
    """A reader of one open file. Reading ranges in rising order takes one pass in all."""

    terms = ""
    """What the file says of who labelled it, and of how it may be used."""

    is_loaded_whole = False
    """Whether `loaded` takes all of the file into memory."""

    def __init__(
        self, location: Location, stream: BinaryIO, columns: Collection[str], options: ReadOptions
    ) -> None:
        self.location, self._options = location, options
        self._columns = frozenset(columns) - {""}
        self._open(stream)

    @classmethod
    @contextmanager
    def explain_errors(cls, location: Location) -> Iterator[None]:
        """Turn the errors of this format's library into an `InputError` that names the file."""
        yield

    @contextmanager
    def loaded(self) -> Iterator[None]:
        """Hold the file's content in memory meanwhile, if the format cannot be read in pieces."""
        yield

    @abstractmethod
    def _open(self, stream: BinaryIO) -> None: ...

    @abstractmethod
    def count(self) -> int:
        """Return the number of rows."""

    @abstractmethod
    def byte_count(self) -> int:
        """Return the uncompressed size of the columns that are read, or an upper bound for it."""

    @abstractmethod
    def names(self) -> Collection[str]:
        """Return the names of the file's columns, as the file spells them.

        In JSON Lines, a key that is not read is listed only if one of the first rows has it.
        """

    @abstractmethod
    def types(self) -> dict[str, pa.DataType]:
        """Return the types of the columns that the file was opened for."""

    @abstractmethod
    def read(self, start: int, stop: int) -> list[RawRow]:
        """Return a range of rows, with each column under the name that was asked for."""

    def present(self) -> set[str]:
        """Return the columns that the file has, of those that it was opened for."""
        stored = set(map(normalized, self.names()))
        return {name for name in self._columns if normalized(name) in stored}

    def was_misread(self) -> bool:
        """Return whether a release before results version 4 took other rows from this file."""
        return False

    def _match(self, stored: Iterable[str]) -> Mapping[str, str]:
        """Return the file's own name for each column that was asked for and is in `stored`."""
        return match_columns(stored, self._columns, self.location)


class Totals(NamedTuple):
    """What one pass over a file finds: its number of rows, their bytes, and its column names."""

    rows: int
    size: int
    names: set[str]


class StreamedRows(Rows, Generic[Record]):
    """A reader of a format with no index or schema, which is read record by record."""

    _cursor: Iterator[Record] | None = None
    _position = 0
    """The number of the record that the cursor gives next."""

    @abstractmethod
    def _records(self) -> Iterator[Record]:
        """Yield one record for each row. Parsing is left to `_parse`, so that skipping is cheap."""

    @abstractmethod
    def _parse(self, record: Record) -> RawRow:
        """Return all of a record's values, under the file's own names."""

    def count(self) -> int:
        return self._totals.rows

    def byte_count(self) -> int:
        return self._totals.size

    def names(self) -> Collection[str]:
        return self._totals.names

    def types(self) -> dict[str, pa.DataType]:
        rows = [row for row in self.read(0, SAMPLE_ROWS) if isinstance(row, dict)]
        return {name: self._type_of([row.get(name) for row in rows]) for name in self._columns}

    def read(self, start: int, stop: int) -> list[RawRow]:
        if self._cursor is None or start < self._position:
            self._cursor, self._position = self._records(), 0
        records = list(islice(self._cursor, start - self._position, stop - self._position))
        self._position = stop
        return [self._select(self._parse(record)) for record in records]

    def _all_rows(self) -> Iterator[RawRow]:
        return map(self._parse, self._all_records())

    def _all_records(self) -> Iterator[Record]:
        self._cursor = None  # It shares the stream, whose position is about to change.
        return self._records()

    def _select(self, row: RawRow) -> RawRow:
        if isinstance(row, Rejected):
            return row
        return {name: row[stored] for name, stored in self._match(row).items()}

    def _type_of(self, values: list[Any]) -> pa.DataType:
        if {date, datetime} <= set(map(type, values)):
            return pa.timestamp("us")  # A spreadsheet gives a time at midnight as a date.
        try:
            return pa.array(values).type
        except (pa.ArrowException, OverflowError, UnicodeError):
            return pa.string()

    @cached_property
    def _totals(self) -> Totals:
        return self._measure()

    def _measure(self) -> Totals:
        rows, size, names = 0, 0, set[str]()
        for row in self._all_rows():
            rows += 1
            if isinstance(row, dict):
                names.update(row)
                size += bytes_of(row[stored] for stored in self._match(row).values())
        return Totals(rows, size, names)


def were_turns_misread(turns: object) -> bool:
    """Return whether some turns need keys besides the two that earlier releases read."""
    for turn in turns if isinstance(turns, list) else ():
        if isinstance(turn, dict) and turn.keys() - {"speaker", "text"}:
            with suppress(Rejected):
                [read] = Document.from_row({"turns": [turn]}).turns or []
                if (read.speaker, read.text) != (turn.get("speaker"), turn.get("text")):
                    return True
    return False


def bytes_of(values: Iterable[object]) -> int:
    """Return the size of some values as UTF-8 text."""
    return sum(len(str(value).encode(errors="replace")) for value in values)


def normalized(name: str) -> str:
    """Return the form in which column names are compared, so that `Text ` is `text`."""
    return name.strip().casefold()


def match_columns(stored: Iterable[str], wanted: Iterable[str], owner: object) -> Mapping[str, str]:
    """Return the stored name of each wanted column that is there. An error names the `owner`."""
    try:
        return _match_columns(tuple(stored), frozenset(wanted))
    except ValueError as clash:
        raise InputError(f"{owner} has {clash}; rename one") from None


@lru_cache(256)
def _match_columns(stored: tuple[str, ...], wanted: frozenset[str]) -> Mapping[str, str]:
    matches = {}
    for name in wanted:
        exact = [own for own in stored if own == name]
        found = exact or [own for own in stored if normalized(own) == normalized(name)]
        if len(found) > 1:
            raise ValueError(f"two columns for `{name}`: `{found[0]}` and `{found[1]}`")
        if found:
            matches[name] = found[0]
    return matches
