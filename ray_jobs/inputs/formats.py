"""The rows of one file, whichever format it has."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ecre_models.errors import InputError, Rejected
from ray_jobs.storage import Location

RawRow = dict[str, Any] | Rejected


class Shape(NamedTuple):
    rows: int
    columns: list[str]


class ParquetFile:
    def __init__(self, location: Location) -> None:
        self.location = location

    def shape(self) -> Shape:
        with self._open() as file:
            return Shape(file.metadata.num_rows, [*file.schema_arrow.names, *_counters(file)])

    def rows(self, columns: Collection[str], start: int, stop: int) -> Iterator[RawRow]:
        with self._open() as file:
            present = [name for name in file.schema_arrow.names if name in columns]
            counters = {name: rule for name, rule in _counters(file).items() if name in columns}
            group, position = 0, 0
            while group < file.num_row_groups:
                if position + (size := file.metadata.row_group(group).num_rows) > start:
                    break
                group, position = group + 1, position + size
            groups = range(group, file.num_row_groups)
            for batch in file.iter_batches(min(1024, max(stop - start, 1)), groups, present):
                first = max(start, position)
                for n, row in enumerate(
                    batch[first - position : stop - position].to_pylist(), first
                ):
                    yield row | {name: numbers[n] for name, numbers in counters.items()}
                position += len(batch)
                if position >= stop:
                    return

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with self.location.open() as stream:
            try:
                yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
                cause = " ".join(str(error).split())
                raise InputError(
                    f"{self.location} cannot be read as Parquet ({cause}). Mend it or move it "
                    "away; if it is JSON Lines, end its name in .jsonl"
                ) from None


class JsonLinesFile:
    def __init__(self, location: Location) -> None:
        self.location = location

    def shape(self) -> Shape:
        count, columns = 0, dict[str, Any]()
        for row in map(_parse, self._lines()):
            count += 1
            if isinstance(row, dict):
                columns |= row
        if count and not columns:
            raise InputError(
                f"{self.location} is not JSON Lines; save it as UTF-8, with one object on each line"
            )
        return Shape(count, list(columns))

    def rows(self, columns: Collection[str], start: int, stop: int) -> Iterator[RawRow]:
        for row in map(_parse, islice(self._lines(), start, stop)):
            yield {k: row[k] for k in columns if k in row} if isinstance(row, dict) else row

    def _lines(self) -> Iterator[str]:
        with self.location.open() as stream:
            source = gzip.open(stream) if self.location.name.lower().endswith(".gz") else stream  # noqa: SIM115
            try:
                yield from filter(str.strip, io.TextIOWrapper(source, encoding="utf-8-sig"))
            except UnicodeDecodeError:
                raise InputError(f"{self.location} is not UTF-8; save it as UTF-8") from None
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(f"{self.location} is damaged ({error}); copy it again") from None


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


def _parse(line: str) -> RawRow:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return Rejected("the line is not valid JSON")
    return row if isinstance(row, dict) else Rejected("the line is not a JSON object")


def open_rows(location: Location) -> ParquetFile | JsonLinesFile:
    """JSON Lines goes by its name. Parquet, as Spark and Trino write it, may have no extension."""
    is_json = re.search(r"\.(jsonl|ndjson|json)(\.gz)?$", location.name, re.IGNORECASE)
    return JsonLinesFile(location) if is_json else ParquetFile(location)
