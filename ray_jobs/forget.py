"""`ecre forget`: erase some documents' rows, and keep those documents out of later runs."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ecre_models.errors import InputError
from ray_jobs import parquet
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.forgotten import content_digest, id_digest, id_of
from ray_jobs.inputs.columns import Columns
from ray_jobs.inputs.formats import reread
from ray_jobs.ledger import staging
from ray_jobs.ledger.entries import Part, Setup, Slice
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.state import State
from ray_jobs.ledger.writer import claim
from ray_jobs.listings import counted
from ray_jobs.storage import Location, in_parallel


class _Hit(NamedTuple):
    doc_id: str
    file: str
    version: str
    row: int


@dataclass(frozen=True)
class Erased:
    output: Location
    found: int
    absent: int

    def __str__(self) -> str:
        absent = f"; {counted(self.absent, 'other id')} had no rows" * bool(self.absent)
        return f"{self.output}: erased {counted(self.found, 'document')}{absent}"


def forget(output: Location, ids: Set[str]) -> Erased:
    journal = Journal.when_free(output)
    state = journal.state
    root, _ = journal.written_by()
    if not ids:
        raise InputError("--ids lists no id; write one `doc_id` on each line")
    with claim(journal, root) as writer:
        wanted = pa.array(ids, pa.string())
        searched = in_parallel(lambda part: _rows_of(output, part, wanted), state.parts.values())
        hits = [hit for found in searched for hit in found]
        # Another task may know the same row by another id.
        places: dict[str, set[staging.Place]] = defaultdict(set)
        for hit in hits:
            for part, piece in _covering(state, hit.file, hit.row):
                if piece.version == hit.version:
                    places[part.name].add((hit.file, hit.row))
        rewritten = in_parallel(
            lambda name: staging.without_rows(
                output, writer.claim, state.parts[name], places[name]
            ),
            places,
        )
        digests, unreadable = _content_digests(state, Location.parse(root), ids)
        columns = {part.setup.id_column for part in state.parts.values()} - {""} or {Columns().id}
        digests |= {f"id:{column}": set(map(id_digest, ids)) for column in columns}
        writer.commit(rewritten, list(places), digests)

    erased = {hit.doc_id.strip() for hit in hits}
    summary = Erased(output, len(erased), len(ids - erased))
    if unseen := sorted(unreadable & {hit.file for hit in hits}):
        raise RunFailed(
            f"{summary}\nSome have no id, and cannot be kept out, since {', '.join(unseen)} "
            "cannot be read as it was. Repeat this command once it can. If it has changed, "
            "extract it, and forget them by their new `doc_id`"
        )
    return summary


def _rows_of(output: Location, part: Part, ids: pa.Array) -> list[_Hit]:
    try:
        documents = parquet.read(output / part.documents_file)
    except FileNotFoundError:
        raise RunFailed(
            f"{output / part.documents_file} is in the ledger, and is gone, so nothing was erased; "
            "run `ecre extract --replace` first"
        ) from None
    hits = documents.filter(pc.is_in(pc.utf8_trim_whitespace(documents["doc_id"]), ids))
    versions = {piece.file: piece.version for piece in part.slices}
    found = zip(hits["doc_id"].to_pylist(), staging.places_of(hits), strict=True)
    return [_Hit(doc_id, file, versions[file], row) for doc_id, (file, row) in found]


def _covering(state: State, file: str, row: int) -> list[tuple[Part, Slice]]:
    return [(part, p) for part, p in state.results_of(file) if p.start <= row < p.stop]


def _content_digests(
    state: State, root: Location, ids: Set[str]
) -> tuple[dict[str, set[str]], set[str]]:
    """Of the documents named `FILE:ROW`, read from the input. And the files where that failed."""
    named: dict[tuple[str, str, Setup], set[int]] = defaultdict(set)
    for file, _, row in (doc_id.rpartition(":") for doc_id in ids):
        for part, piece in _covering(state, file, int(row)) if row.isdecimal() else ():
            named[file, piece.version, part.setup].add(int(row))
    digests: dict[str, set[str]] = defaultdict(set)
    unreadable = set()
    for (file, version, setup), numbers in named.items():
        columns = Columns(text=setup.text_column, id=setup.id_column)
        try:
            wanted = [columns.id, *columns.of_fields(()).values()]
            rows = reread(root / file, version, wanted, sorted(numbers))
        except (InputError, OSError):
            unreadable.add(file)
            continue
        found = (content_digest(row, columns) for row in rows if id_of(row, columns) is None)
        digests[f"text:{columns.text}"].update(filter(None, found))
    return digests, unreadable
