"""The rows of one file, whichever format it has."""

import gzip
import io
import json
import re
import zlib
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ecre_models.errors import InputError, Rejected
from ray_jobs.storage import Location

RawRow = dict[str, Any] | Rejected


class Rows(ABC):
    """An open file. Reading ranges in rising order takes one pass over it in all."""

    location: Location

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def names(self) -> Iterator[Collection[str]]:
        """The file's columns, in groups, of which the caller may need only the first."""

    @abstractmethod
    def read(self, start: int, stop: int) -> list[RawRow]: ...


@contextmanager
def open_rows(
    location: Location, columns: Collection[str], version: str | None = None
) -> Iterator[Rows]:
    """JSON Lines goes by its name. Parquet, as Spark and Trino write it, may have no extension."""
    is_json = re.search(r"\.(jsonl|ndjson|json)(\.gz)?$", location.name, re.IGNORECASE)
    explained = _explained_as_json if is_json else _explained_as_parquet
    with location.open(version) as stream, explained(location):
        yield (_JsonLines if is_json else _Parquet)(location, stream, columns)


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
        self._seek(0)

    def count(self) -> int:
        return self._starts[-1]

    def names(self) -> Iterator[Collection[str]]:
        yield [*self._stored, *self._counters]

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
        source = gzip.open(stream) if location.name.lower().endswith(".gz") else stream  # noqa: SIM115
        self._text = io.TextIOWrapper(source, encoding="utf-8-sig")
        self._position = 0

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


@contextmanager
def _explained_as_parquet(location: Location) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError, StopIteration) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"{location} cannot be read as Parquet ({cause}). Mend it or move it away; "
            "if it is JSON Lines, end its name in .jsonl"
        ) from None


@contextmanager
def _explained_as_json(location: Location) -> Iterator[None]:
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
