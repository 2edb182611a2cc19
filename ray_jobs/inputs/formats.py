"""The rows of one file, whichever format it has."""

import gzip
import io
import json
import re
import zlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import Any, BinaryIO, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from ecre_models.errors import InputError, Rejected
from ecre_models.records import MAX_CHARACTERS
from ray_jobs.storage import Changed, Location

RawRow = dict[str, Any] | Rejected
TERMS = b"ecre.terms"
"""A key of a Parquet file's metadata."""


class Rows(ABC):
    """An open file. Reading ranges in rising order takes one pass over it in all."""

    location: Location
    terms = ""
    """What the file says of who labelled it, and of how it may be used."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def names(self) -> Iterator[Collection[str]]:
        """The file's columns, in groups, of which the caller may need only the first."""

    @abstractmethod
    def types(self) -> dict[str, pa.DataType]:
        """Of the columns that it was opened for."""

    @abstractmethod
    def read(self, start: int, stop: int) -> list[RawRow]: ...


@contextmanager
def open_rows(
    location: Location, columns: Collection[str], version: str | None = None
) -> Iterator[Rows]:
    """Text goes by its name. Parquet, as Spark and Trino write it, may have no extension."""
    named = re.search(r"\.(jsonl|ndjson|json|txt)(\.gz)?$", location.name.lower())
    kind = _Parquet if not named else _Plain if named[1] == "txt" else _JsonLines
    explained = _explained_as_text if named else _explained_as_parquet
    with location.open(version) as stream, explained(location):
        yield kind(location, stream, columns)


def reread(
    location: Location, version: str, columns: Collection[str], numbers: Iterable[int]
) -> list[RawRow]:
    """Some rows, in rising order, of a file that has to be still at this version."""
    with open_rows(location, columns, version) as reader:
        rows = [row for n in numbers for row in reader.read(n, n + 1)]
    if location.version() != version:
        raise Changed(location)
    return rows


class _Parquet(Rows):
    _batch: pa.RecordBatch
    _position: int
    """The number of that batch's first row."""

    def __init__(self, location: Location, stream: BinaryIO, columns: Collection[str]) -> None:
        self.location, self._columns = location, columns
        self._file = file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        sizes = (file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
        self._starts = [0, *accumulate(sizes)]
        self._stored, self._counters = file.schema_arrow.names, _counters(file)
        self.terms = (file.schema_arrow.metadata or {}).get(TERMS, b"").decode(errors="replace")
        self._seek(0)

    def count(self) -> int:
        return self._starts[-1]

    def names(self) -> Iterator[Collection[str]]:
        yield [*self._stored, *self._counters]

    def types(self) -> dict[str, pa.DataType]:
        types = {field.name: field.type for field in self._file.schema_arrow}
        types |= dict.fromkeys(self._counters, pa.int64())
        return {name: kind for name, kind in types.items() if name in self._columns}

    def read(self, start: int, stop: int) -> list[RawRow]:
        group = bisect_right(self._starts, start) - 1
        if not self._starts[group] <= self._position + len(self._batch) or start < self._position:
            self._seek(group)
        rows: list[RawRow] = []
        while (first := start + len(rows)) < min(stop, self.count()):
            if first < self._position + len(self._batch):
                rows += _converted(self._batch[first - self._position : stop - self._position])
            else:
                self._position += len(self._batch)
                self._batch = next(self._batches)
        counters = {name: rule for name, rule in self._counters.items() if name in self._columns}
        return [
            row | {name: numbers[n] for name, numbers in counters.items()}
            if isinstance(row, dict)
            else row
            for n, row in enumerate(rows, start)
        ]

    def _seek(self, group: int) -> None:
        groups = range(group, self._file.num_row_groups)
        present = [name for name in self._stored if name in self._columns]
        self._batches = self._file.iter_batches(256, groups, present, use_threads=False)
        self._position, self._batch = self._starts[group], pa.record_batch({})


class _JsonLines(Rows):
    def __init__(self, location: Location, stream: BinaryIO, columns: Collection[str]) -> None:
        self.location, self._columns = location, columns
        self._text, self._position = _decoded(location, stream), 0

    def count(self) -> int:
        return sum(1 for _ in self._lines_from(0))

    def names(self) -> Iterator[Collection[str]]:
        objects = (row for row in map(_parse, self._lines_from(0)) if isinstance(row, dict))
        if (first := next(objects, None)) is None:
            raise InputError(
                f"{self.location} is not JSON Lines; save it as UTF-8, with one object on each line"
            )
        yield first
        yield from objects

    def types(self) -> dict[str, pa.DataType]:
        rows, types = [row for row in self.read(0, 1000) if isinstance(row, dict)], {}
        for name in self._columns:
            try:
                types[name] = pa.array([row.get(name) for row in rows]).type
            except (pa.ArrowException, OverflowError, UnicodeError):
                types[name] = pa.string()
        return types

    def read(self, start: int, stop: int) -> list[RawRow]:
        return [
            {k: row[k] for k in self._columns if k in row} if isinstance(row, dict) else row
            for row in map(_parse, islice(self._lines_from(start), stop - start))
        ]

    def _lines_from(self, start: int) -> Iterator[str]:
        if start < self._position:
            self._position = self._text.seek(0)
        for line in filter(str.strip, iter(self._text.readline, "")):
            self._position += 1
            if self._position > start:
                yield line


class _Plain(Rows):
    """The whole file is the `text` of its one row."""

    def __init__(self, location: Location, stream: BinaryIO, columns: Collection[str]) -> None:
        self.location, text = location, _decoded(location, stream).read(MAX_CHARACTERS + 1)
        if "\0" in text:
            raise InputError(f"{location} is not UTF-8; save it as UTF-8")
        if isinstance(_parse(text.lstrip().partition("\n")[0]), dict):
            raise InputError(f"{location} holds JSON Lines; end its name in .jsonl")
        self._row: RawRow = {"text": text}
        if len(text) > MAX_CHARACTERS:
            self._row = Rejected(f"it is over the limit of {MAX_CHARACTERS:,} characters; split it")

    def count(self) -> int:
        return 1

    def names(self) -> Iterator[Collection[str]]:
        yield ["text"]

    def types(self) -> dict[str, pa.DataType]:
        return {"text": pa.string()}

    def read(self, start: int, stop: int) -> list[RawRow]:
        return [self._row][start:stop]


def _decoded(location: Location, stream: BinaryIO) -> TextIO:
    source = gzip.open(stream) if location.name.lower().endswith(".gz") else stream  # noqa: SIM115
    return io.TextIOWrapper(source, encoding="utf-8-sig")


@contextmanager
def _explained_as_parquet(location: Location) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError, StopIteration) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{location} cannot be read as Parquet ({cause}). Mend it or move it away; "
            "end the name of JSON Lines in .jsonl, and that of plain text in .txt"
        ) from None


@contextmanager
def _explained_as_text(location: Location) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{location} is not UTF-8; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{location} is damaged ({error}); copy it again") from None


def _counters(file: pq.ParquetFile) -> dict[str, range]:
    """pandas stores an index of evenly spaced integers as a rule, and not as a column."""
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    rules = [index for index in indexes if isinstance(index, dict) and index["name"]]
    counters = {rule["name"]: range(rule["start"], rule["stop"], rule["step"]) for rule in rules}
    return {
        name: numbers
        for name, numbers in counters.items()
        if len(numbers) == file.metadata.num_rows and name not in file.schema_arrow.names
    }


def _converted(batch: pa.RecordBatch) -> list[RawRow]:
    try:
        return list(batch.to_pylist())
    except UnicodeDecodeError:
        if len(batch) == 1:
            return [Rejected("a string is not valid UTF-8")]
        return [row for n in range(len(batch)) for row in _converted(batch[n : n + 1])]


def _parse(line: str) -> RawRow:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return Rejected("the line is not valid JSON")
    return row if isinstance(row, dict) else Rejected("the line is not a JSON object")
