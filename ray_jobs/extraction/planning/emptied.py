"""Find the input files that had results and are now empty, as a failed export leaves them."""

from collections.abc import Mapping
from contextlib import suppress

import pyarrow.compute as pc

from ecre_models.text.markup import plain_words
from ray_jobs.errors import StorageFailed
from ray_jobs.io import parquet
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import is_one_document, open_rows
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger.journal import Journal


def emptied_files(
    journal: Journal, root: Location, versions: Mapping[str, str], columns: Columns
) -> list[str]:
    """Return those of the listed files that hold no document now, and have an `ok` row stored."""
    state = journal.state
    changed = [
        file
        for file, version in versions.items()
        if any(piece.version != version for _, piece in state.results_of(file))
    ]

    def is_emptied(file: str) -> bool:
        return _is_empty(root / file, columns) and _has_ok_row(journal, file)

    verdicts = in_parallel(is_emptied, changed)
    return [file for file, emptied in zip(changed, verdicts, strict=True) if emptied]


def _is_empty(file: Location, columns: Columns) -> bool:
    try:
        with file.open() as stream:
            if not stream.read(1):
                return True
        with open_rows(
            file, columns.of_fields(()).values(), options=columns.read_options, take_turns=True
        ) as reader:
            rows = reader.read(0, 1)
        if rows and is_one_document(file.name):
            return isinstance(rows[0], dict) and not plain_words(rows[0].get("text", "")).strip()
        return not rows
    except StorageFailed:
        raise
    except Exception:  # Damage can surface as any error. The run names the file and keeps its rows.
        return False


def _has_ok_row(journal: Journal, file: str) -> bool:
    is_ok = (pc.field("source_file") == file) & (pc.field("status") == "ok")
    for part, _ in journal.state.results_of(file):
        with suppress(FileNotFoundError):  # The preflight reports a missing result file.
            if len(parquet.read(journal.output / part.documents_file).filter(is_ok)):
                return True
    return False
