"""Recognize the documents that `ecre forget` has erased. The ledger holds only their digests."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from itertools import combinations

from ecre_models.errors import Rejected
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import RawRow, is_one_document
from ray_jobs.ledger.entries import IDENTIFIED


def position_id(file: str, row: int) -> str:
    """Return the `doc_id` of a row that has no id of its own."""
    return f"{file}:{row}"


def id_digest(doc_id: str) -> str:
    """Return the digest that the ledger keeps of an id."""
    return _digest(unicodedata.normalize("NFC", doc_id))


def is_among(doc_id: str, digests: Set[str]) -> bool:
    """Return whether an id has one of these digests, in any Unicode form that it was hashed in."""
    if doc_id.isascii():
        return _digest(doc_id) in digests
    forms = {doc_id, unicodedata.normalize("NFC", doc_id), unicodedata.normalize("NFD", doc_id)}
    return any(_digest(form) in digests for form in forms)


def words_of(row: RawRow, columns: Columns) -> str:
    """Return all of a row's words in NFC, with single spaces between them."""
    return _joined(_word_columns(row, columns))


def normalize_text(text: str) -> str:
    """Return a text in NFC with single spaces, so that it no longer shows how it was saved."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def text_digest(row: RawRow, columns: Columns) -> str | None:
    """Return the digest of the first of a row's text, clauses and turns that has words.

    A row with no words is no copy of another, and gets None.
    """
    return next(filter(None, map(_digest_of_words, _word_columns(row, columns))), None)


def text_entry(texts: Mapping[str, str], text_column: str) -> dict[str, set[str]]:
    """Return `Entry.forgotten` for the newly known text digests of some `FILE:ROW` ids."""
    return {IDENTIFIED: set(map(id_digest, texts)), f"text:{text_column}": set(texts.values())}


def _id_of(row: RawRow, columns: Columns) -> str | None:
    """Return a row's own id, or None if it has no usable one."""
    with suppress(Rejected):
        return columns.doc_id(row)
    return None


class Forgotten:
    """The forgotten ids and texts of an OUTPUT.

    Each digest is stored under `id:COLUMN` or `text:COLUMN`, so that a run which reads other
    columns still recognizes the document.
    """

    def __init__(self, digests: Mapping[str, Set[str]]) -> None:
        self._ids_by_column: dict[str, Set[str]] = {}
        self._text_columns: list[Columns] = []
        self.texts: set[str] = set()
        for key, found in digests.items():
            kind, _, column = key.partition(":")
            if kind == "id" and found:
                self._ids_by_column[column] = found
            elif kind == "text" and found:
                self._text_columns.append(Columns(text=column))
                self.texts |= found
        self._id_columns = [Columns(id=column) for column in self._ids_by_column]
        self._ids = {digest for found in self._ids_by_column.values() for digest in found}
        self._identified = frozenset(digests.get(IDENTIFIED, ()))

    def columns(self) -> Iterator[str]:
        """Yield the input columns that `holds` looks at."""
        yield from self._ids_by_column
        for columns in self._text_columns:
            yield from columns.of_fields(()).values()

    def holds(self, row: RawRow) -> bool:
        """Return whether an input row has a forgotten id of its own, or a forgotten text."""
        for columns in self._id_columns:
            doc_id = _id_of(row, columns)
            if doc_id and self.holds_id(doc_id, columns.id):
                return True
        return any(
            digest in self.texts
            for columns in self._text_columns
            for digest in _possible_digests(_word_columns(row, columns))
        )

    def holds_id(self, doc_id: str, column: str) -> bool:
        """Return whether this value of an id column is forgotten."""
        return is_among(doc_id, self._ids_by_column.get(column, frozenset()))

    def holds_position(self, file: str, row: int) -> bool:
        """Return whether the row at this position is forgotten, if it has no id of its own.

        Rows shift when a file is edited. So once the text at a position is known, that text stands
        for the document, and the position is free for another, unless it is the whole file.
        """
        doc_id = position_id(file, row)
        if not self._ids or not is_among(doc_id, self._ids):
            return False
        return is_one_document(file) or not is_among(doc_id, self._identified)


def _digest(text: str) -> str:
    return hashlib.sha256(text.strip().encode(errors="surrogatepass")).hexdigest()[:32]


def _digest_of_words(value: object) -> str | None:
    words = _joined([value])
    return _digest(json.dumps([words])) if words else None


def _possible_digests(values: list[object]) -> Iterator[str | None]:
    """Yield each digest under which a row with these word columns may have been forgotten."""
    # The forgotten copy may have had only one of these columns.
    yield from map(_digest_of_words, values)
    # Ledgers before format 4 hold one digest of all the columns, exactly as they were saved.
    for size in range(1, len(values) + 1):
        for some in combinations(values, size):
            yield _digest(json.dumps(some, default=str, sort_keys=True))


def _joined(values: list[object]) -> str:
    return normalize_text(" ".join(_strings(values)))


def _word_columns(row: RawRow, columns: Columns) -> list[object]:
    names = columns.of_fields(()).values()
    return [row[name] for name in names if row.get(name)] if isinstance(row, dict) else []


def _strings(value: object) -> Iterator[str]:
    """Yield the strings in a nested value. Recursion would overflow on a deeply nested row."""
    stack = [value]
    while stack:
        match item := stack.pop():
            case dict():
                stack += [item[key] for key in sorted(item, reverse=True)]
            case list():
                stack += reversed(item)
            case bytes():
                yield item.decode(errors="replace")
            case _ if item is not None:
                yield str(item)
