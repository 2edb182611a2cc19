"""Parquet files."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ecre_models.errors import InputError, Rejected
from ray_jobs.io.formats.rows import RawRow, Rows, were_turns_misread
from ray_jobs.io.storage import Location

TERMS = b"ecre.terms"
"""A key of a Parquet file's metadata."""

_BATCH_BYTES = 8 << 20


class ParquetRows(Rows):
    """The rows of a Parquet file, of which only the row groups that are asked for are fetched."""

    _batch: pa.RecordBatch
    _position: int
    """The number of that batch's first row."""

    @classmethod
    @contextmanager
    def explain_errors(cls, location: Location) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeDecodeError, StopIteration) as error:
            cause = " ".join(str(error).split())
            raise InputError(
                f"{location} cannot be read as Parquet ({cause}); mend it or move it away"
            ) from None

    def _open(self, stream: BinaryIO) -> None:
        # In nanoseconds, Spark's INT96 timestamps wrap around outside the years 1678 to 2261.
        self._stream, self._file = stream, _open_file(stream, int96_unit="us")
        file = self._file
        sizes = (file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
        self._starts = [0, *accumulate(sizes)]
        self._counters = _counters(file)
        self._matches = self._match(self.names())
        self._stored = [name for name in file.schema_arrow.names if name in self._matches.values()]
        self._leaves = [
            number
            for number, path in enumerate(file.reader.column_paths)
            if path[0] in self._stored
        ]
        """The numbers of the physical columns that make up those columns."""

        self.terms = (file.schema_arrow.metadata or {}).get(TERMS, b"").decode(errors="replace")
        self._batch_rows = min(1 + _BATCH_BYTES * self.count() // (1 + self.byte_count()), 256)
        self._seek(0)

    def count(self) -> int:
        return self._starts[-1]

    def byte_count(self) -> int:
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        return sum(g.column(n).total_uncompressed_size for g in groups for n in self._leaves)

    def names(self) -> Collection[str]:
        return [*self._file.schema_arrow.names, *self._counters]

    def types(self) -> dict[str, pa.DataType]:
        types = {field.name: field.type for field in self._file.schema_arrow}
        types |= dict.fromkeys(self._counters, pa.int64())
        return {name: types[stored] for name, stored in self._matches.items()}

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
        return [self._select(row, number) for number, row in enumerate(rows, start)]

    def was_misread(self) -> bool:
        if any(name != stored for name, stored in self._matches.items()):
            return True
        if "turns" in self._stored:
            batches = self._file.iter_batches(
                self._batch_rows, columns=["turns"], use_threads=False
            )
            rows = (row for batch in batches for row in _converted(batch) if isinstance(row, dict))
            if any(were_turns_misread(row["turns"]) for row in rows):
                return True
        paths, schema = self._file.reader.column_paths, self._file.schema
        times = [paths[n][0] for n in self._leaves if schema.column(n).physical_type == "INT96"]
        if not times:
            return False
        right = self._file.read(times, use_threads=False)
        wrapped = _open_file(self._stream, int96_unit="ns").read(times, use_threads=False)
        return not wrapped.cast(right.schema, safe=False).equals(right)

    def _select(self, row: RawRow, number: int) -> RawRow:
        if isinstance(row, Rejected):
            return row
        return {
            name: self._counters[stored][number] if stored in self._counters else row[stored]
            for name, stored in self._matches.items()
        }

    def _seek(self, group: int) -> None:
        groups, size = range(group, self._file.num_row_groups), self._batch_rows
        self._batches = self._file.iter_batches(size, groups, self._stored, use_threads=False)
        self._position, self._batch = self._starts[group], pa.record_batch({})


def _open_file(stream: BinaryIO, int96_unit: str) -> pq.ParquetFile:
    return pq.ParquetFile(
        stream, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit
    )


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
