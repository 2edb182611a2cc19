"""Read the input again for parts from before ledger format 4, which have no text digests."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

import pyarrow.compute as pc

from ecre_models.errors import InputError
from ecre_models.tasks.registry import TASKS
from ray_jobs.errors import StorageFailed
from ray_jobs.extraction.forgetting.forgotten import (
    Forgotten,
    normalize_text,
    text_digest,
    words_of,
)
from ray_jobs.io import parquet
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import RawRow, is_one_document, open_rows
from ray_jobs.io.storage import Location
from ray_jobs.ledger.entries import Part, Slice
from ray_jobs.ledger.files.staging import RowPosition

_ROWS_AT_ONCE = 256


def text_digests(
    output: Location, root: Location, part: Part, positions: Set[RowPosition]
) -> dict[RowPosition, str | None]:
    """Return the text digests of a part's rows, with None for those that cannot be read again.

    A row with no words is left out.
    """
    columns, digests = Columns(text=part.setup.text_column), dict[RowPosition, str | None]()
    numbers: dict[str, list[int]] = defaultdict(list)
    for file, row in positions:
        numbers[file].append(row)
    for piece in part.slices:
        wanted = [number for number in numbers[piece.file] if piece.start <= number < piece.stop]
        if not wanted:
            continue
        rows = _rows_as_extracted(output, root, part, piece)
        for number in wanted:
            if rows is None:
                digests[piece.file, number] = None
            elif digest := text_digest(rows[number - piece.start], columns):
                digests[piece.file, number] = digest
    return digests


def forgotten_rows(file: Location, forgotten: Forgotten) -> list[int] | None:
    """Return the numbers of a file's forgotten rows, or None if it cannot be read."""

    def rows() -> Iterator[RawRow]:
        with open_rows(file, set(forgotten.columns()), take_turns=True) as reader:
            start = 0
            while some := reader.read(start, start + _ROWS_AT_ONCE):
                yield from some
                start += len(some)

    try:
        return [number for number, row in enumerate(rows()) if forgotten.holds(row)]
    except StorageFailed:
        raise
    except Exception:  # Damage can surface as any error, and must stop no other file.
        return None


def _rows_as_extracted(
    output: Location, root: Location, part: Part, piece: Slice
) -> list[RawRow] | None:
    """Return a slice's rows, or None unless they are still the documents that were extracted."""
    file, columns = root / piece.file, Columns(text=part.setup.text_column)
    try:
        with open_rows(
            file, columns.of_fields(()).values(), options=columns.read_options, take_turns=True
        ) as reader:
            rows = reader.read(piece.start, piece.stop)
    except (InputError, OSError):
        return None
    if len(rows) != piece.rows:
        return None
    if file.version() == piece.version or is_one_document(piece.file):
        return rows
    texts = [words_of(row, columns) for row in rows]
    return rows if _quotes_are_in_place(output, part, piece, texts) else None


def _quotes_are_in_place(output: Location, part: Part, piece: Slice, texts: Sequence[str]) -> bool:
    """Return whether a slice has findings, and each quotes its row, as after a `touch`."""
    row = pc.field("source_row")
    in_slice = (pc.field("source_file") == piece.file) & (row >= piece.start) & (row < piece.stop)
    findings = parquet.read(output / part.findings_file).filter(in_slice).to_pylist()
    return bool(findings) and all(
        normalize_text(end.words) in texts[finding["source_row"] - piece.start]
        for finding in findings
        for end in TASKS[part.task].finding_type(**finding).link().ends
    )
