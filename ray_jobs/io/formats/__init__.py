"""Read the rows of one file. Each format has its reader in this folder."""

import posixpath
import threading
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from ecre_models.errors import InputError
from ray_jobs.io.formats.decoding import DECOMPRESSORS
from ray_jobs.io.formats.json_rows import JsonRows
from ray_jobs.io.formats.parquet import TERMS, ParquetRows
from ray_jobs.io.formats.plain import PlainTextRows
from ray_jobs.io.formats.rows import RawRow, ReadOptions, Rows
from ray_jobs.io.formats.subtitles import SubRipRows, WebVttRows
from ray_jobs.io.formats.tables.delimited import DelimitedRows
from ray_jobs.io.formats.tables.workbook import WorkbookRows
from ray_jobs.io.listing.links import check_not_dangling
from ray_jobs.io.storage import Changed, Location

__all__ = ["TERMS", "RawRow", "ReadOptions", "Rows", "is_one_document", "open_rows", "reread"]

_TEXT_READERS: dict[str, type[Rows]] = {
    ".jsonl": JsonRows,
    ".ndjson": JsonRows,
    ".json": JsonRows,
    ".csv": DelimitedRows,
    ".tsv": DelimitedRows,
    ".txt": PlainTextRows,
    ".vtt": WebVttRows,
    ".srt": SubRipRows,
}
"""These formats may also be compressed."""

_BINARY_READERS: dict[str, type[Rows]] = {".parquet": ParquetRows, ".xlsx": WorkbookRows}
_DEFAULT_OPTIONS = ReadOptions()
_WHOLE_FILE_LOCK = threading.Lock()
_WHOLE_FILE_LOADER = ThreadPoolExecutor(1)
"""One thread loads all such files, because malloc keeps what each thread frees for that thread."""


@contextmanager
def open_rows(
    location: Location,
    columns: Collection[str],
    version: str | None = None,
    options: ReadOptions = _DEFAULT_OPTIONS,
    *,
    take_turns: bool = False,
) -> Iterator[Rows]:
    """Open a file to read these columns. Damage to it comes out as an `InputError`.

    Threads that open many files should `take_turns`, so that only one of them at a time holds a
    whole JSON array or workbook in memory.
    """
    if location.is_local:
        check_not_dangling(location.path)
    with location.open(version) as stream:
        reader = _reader_for(location, stream)
        with reader.explain_errors(location), ExitStack() as stack:
            rows = reader(location, stream, columns, options)
            if take_turns and rows.is_loaded_whole:
                stack.enter_context(_WHOLE_FILE_LOCK)
                _WHOLE_FILE_LOADER.submit(lambda: stack.enter_context(rows.loaded())).result()
            else:
                stack.enter_context(rows.loaded())
            yield rows


def reread(
    location: Location,
    version: str,
    columns: Collection[str],
    numbers: Iterable[int],
    options: ReadOptions = _DEFAULT_OPTIONS,
) -> list[RawRow]:
    """Read some rows, in rising order, of a file that has to be still at this version."""
    with open_rows(location, columns, version, options, take_turns=True) as reader:
        rows = [row for n in numbers for row in reader.read(n, n + 1)]
    if location.version() != version:
        raise Changed(location)
    return rows


def is_one_document(name: str) -> bool:
    """Return whether a file's format makes all of it one document, which its name stands for."""
    reader = _text_reader(name)
    return reader is not None and issubclass(reader, PlainTextRows)


def _text_reader(name: str) -> type[Rows] | None:
    stem, extension = posixpath.splitext(name.lower())
    if extension in DECOMPRESSORS:
        extension = posixpath.splitext(stem)[1]
    return _TEXT_READERS.get(extension)


def _reader_for(location: Location, stream: BinaryIO) -> type[Rows]:
    """Choose by the name. Parquet may have any name, since Hive and Trino give it no extension."""
    extension = posixpath.splitext(location.name.lower())[1]
    if reader := _BINARY_READERS.get(extension) or _text_reader(location.name):
        return reader
    if stream.read(4) == b"PAR1":
        return ParquetRows
    raise InputError(
        f"{location} is a file of an unknown kind; ecre reads "
        f"{', '.join([*_BINARY_READERS, *_TEXT_READERS])}. Convert it, rename it or move it away"
    )
