"""Recognize the documents that `ecre forget` has erased. The ledger holds only their digests."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress

from ecre_models.errors import Rejected
from ray_jobs.inputs.columns import Columns
from ray_jobs.inputs.formats import RawRow


def id_digest(doc_id: str) -> str:
    return hashlib.sha256(doc_id.strip().encode(errors="surrogatepass")).hexdigest()[:32]


def content_digest(row: RawRow, columns: Columns) -> str | None:
    """None for a row with no words, which would stand for all such rows."""
    names = columns.of_fields(()).values()
    words = [row[name] for name in names if row.get(name)] if isinstance(row, dict) else []
    return id_digest(json.dumps(words, default=str, sort_keys=True)) if words else None


def id_of(row: RawRow, columns: Columns) -> str | None:
    with suppress(Rejected):
        return columns.doc_id(row)
    return None


class Forgotten:
    """Digests go by `id:COLUMN` or `text:COLUMN`, so that a run with other columns knows them."""

    def __init__(self, digests: Mapping[str, Set[str]]) -> None:
        keys = ((key.partition(":"), found) for key, found in digests.items())
        self._known = [(kind, Columns(**{kind: name}), found) for (kind, _, name), found in keys]

    def columns(self) -> Iterator[str]:
        for kind, columns, _ in self._known:
            yield from [columns.id] if kind == "id" else columns.of_fields(()).values()

    def holds(self, row: RawRow) -> bool:
        for kind, columns, digests in self._known:
            if kind == "text" and content_digest(row, columns) in digests:
                return True
            if kind == "id" and (doc_id := id_of(row, columns)) and id_digest(doc_id) in digests:
                return True
        return False
