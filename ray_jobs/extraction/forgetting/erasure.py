"""Find the stored rows of forgotten documents, and erase them in one entry of the ledger.

`ecre forget` does this, and so does an extraction whose ledger says that a search is due. The
search first finds the rows that forgotten ids name. Where such a row has no id of its own, its text
is forgotten too, and a second pass finds every copy of that text.
"""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ray_jobs.errors import RunFailed
from ray_jobs.extraction.forgetting import rereading
from ray_jobs.extraction.forgetting.forgotten import (
    Forgotten,
    id_digest,
    is_among,
    position_id,
    text_entry,
)
from ray_jobs.io import parquet
from ray_jobs.io.columns import Columns
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger.entries import Part
from ray_jobs.ledger.files import staging
from ray_jobs.ledger.state import State
from ray_jobs.ledger.writer import Writer
from ray_jobs.wording import counted, first_lines

_MAX_NAMES = 10


@dataclass
class Erasure:
    """What a search for forgotten documents erased, and what it could not make sure of."""

    doc_ids: set[str] = field(default_factory=set)
    """The ids of the documents whose rows were erased."""

    unidentified: set[str] = field(default_factory=set)
    """The forgotten `FILE:ROW` ids whose text could not be read again."""

    unsearched: set[str] = field(default_factory=set)
    """The input files that had to be read again to find copies, and are not as they were."""

    def summary_lines(self) -> list[str]:
        """Return the lines that an extraction adds to its summary."""
        lines = []
        if self.doc_ids:
            documents = counted(len(self.doc_ids), "forgotten document")
            lines.append(f"erased the rows of {documents} that the tables still held:")
            lines += first_lines(_MAX_NAMES, sorted(self.doc_ids), "other")
        return lines + self.unsearched_files()

    def unsearched_files(self) -> list[str]:
        """Return the lines that name the files whose results may still quote a forgotten text."""
        if not self.unsearched:
            return []
        return [
            "These inputs cannot be read as they were when an earlier release extracted them, so "
            "their results may quote a forgotten text until `ecre extract` searches, redoes or "
            "drops them:",
            *first_lines(_MAX_NAMES, sorted(self.unsearched), "other file"),
        ]


def erase(writer: Writer, ids: Set[str] = frozenset()) -> Erasure:
    """Forget these ids, if any, and erase the stored rows of all forgotten documents."""
    search = _Search(writer, ids)
    rows = search.named_rows()
    if writer.state.search_due or search.has_new_texts():
        rows |= search.copies()
    search.erase(rows)
    return search.outcome


class _InputRow(NamedTuple):
    """One row of one version of an input file."""

    file: str
    version: str
    row: int


class _NamedRows(NamedTuple):
    """The rows of one part that forgotten ids name."""

    positions: set[staging.RowPosition]
    texts: dict[staging.RowPosition, str | None]
    """The text digest of each that has no id of its own, or None if it could not be read."""


class _Search:
    """One search of the live parts. `erase` calls its public methods from top to bottom."""

    def __init__(self, writer: Writer, ids: Set[str]) -> None:
        self._writer, self._state, self._output = writer, writer.state, writer.output
        self._root = Location.parse(writer.root)
        self._parts = list(writer.state.parts.values())
        self._asked = set(map(id_digest, ids))
        self._may_be_asked = _may_be_among(ids)
        id_columns = {part.setup.id_column for part in self._parts if part.setup.id_column}
        self._new: dict[str, set[str]] = defaultdict(set)
        self._new.update({f"id:{column}": self._asked for column in id_columns or [Columns().id]})
        self._forgotten = self._all_forgotten()
        self._is_still_due = False
        self.outcome = Erasure()

    def named_rows(self) -> set[_InputRow]:
        """Find the rows that forgotten ids name, and forget the texts of those that have no id."""
        rows: set[_InputRow] = set()
        identified: set[str] = set()
        for part, named in zip(self._parts, in_parallel(self._named_in, self._parts), strict=True):
            rows |= _input_rows(part, named.positions)
            texts = {position_id(*position): text for position, text in named.texts.items() if text}
            for key, digests in text_entry(texts, part.setup.text_column).items():
                self._new[key] |= digests
            identified.update(texts)
            self.outcome.unidentified.update(position_id(*position) for position in named.texts)
        self.outcome.unidentified -= identified
        self._forgotten = self._all_forgotten()
        return rows

    def has_new_texts(self) -> bool:
        """Return whether the search has forgotten a text that the ledger does not have yet."""
        return bool(self._forgotten.texts - Forgotten(self._state.forgotten).texts)

    def copies(self) -> set[_InputRow]:
        """Find the rows that have a forgotten text."""
        if not self._forgotten.texts:
            return set()
        texts = pa.array(self._forgotten.texts, pa.string())

        def by_digest(part: Part) -> set[_InputRow]:
            if part.digests_file is None:
                return set()
            found = self._read(part.digests_file).filter(pc.field("text_digest").isin(texts))
            return _input_rows(part, staging.row_positions(found))

        def by_rereading(source: tuple[str, str]) -> set[_InputRow]:
            file, version = source
            location = self._root / file
            numbers = rereading.forgotten_rows(location, self._forgotten)
            is_unchanged = location.version() == version
            if numbers is None or not is_unchanged:
                self.outcome.unsearched.add(file)
                # The failure may pass, or `ecre forget` may run where the corpus is not mounted.
                if is_unchanged or self._asked:
                    self._is_still_due = True
            return {_InputRow(file, version, number) for number in numbers or ()}

        undigested = (part for part in self._parts if part.digests_file is None)
        sources = {(piece.file, piece.version) for part in undigested for piece in part.slices}
        return set().union(
            *in_parallel(by_digest, self._parts), *in_parallel(by_rereading, sources)
        )

    def erase(self, rows: Set[_InputRow]) -> None:
        """Erase input rows from the parts of all tasks, since each may know a row by another id."""
        covered = _covering_parts(self._state, rows)

        def rewrite(name: str) -> Part | None:
            part = self._state.parts[name]
            stored = _doc_ids(self._read(part.documents_file))
            positions = covered[name] & stored.keys()
            if not positions:
                return None
            self.outcome.doc_ids.update([stored[position] for position in positions])
            return staging.without_rows(self._output, self._writer.claim, part, positions)

        rewritten = zip(covered, in_parallel(rewrite, covered), strict=True)
        changed = {name: part for name, part in rewritten if part}
        self._writer.commit(
            list(changed.values()), list(changed), self._new, search_due=self._is_still_due
        )

    def _named_in(self, part: Part) -> _NamedRows:
        # A row may have been erased while its input could not be read, so that its text is unknown.
        has_erased_rows = part.counts.rows < sum(piece.rows for piece in part.slices)
        may_lack_texts = has_erased_rows and part.digests_file is None
        documents, forgotten = self._read(part.documents_file), self._forgotten
        if not (self._state.search_due or may_lack_texts):
            documents = documents.filter(self._may_be_asked)  # Hashing every id is far slower.
        stored = _doc_ids(documents)
        with_id, without_id = set(), set()
        for (file, row), doc_id in stored.items():
            if doc_id != position_id(file, row):
                if forgotten.holds_id(doc_id, part.setup.id_column):
                    with_id.add((file, row))
            elif is_among(doc_id, self._asked) or forgotten.holds_position(file, row):
                without_id.add((file, row))
        if may_lack_texts:
            erased = staging.covered_positions(part) - stored.keys()
            without_id |= {
                (file, row) for file, row in erased if forgotten.holds_position(file, row)
            }
        return _NamedRows(
            with_id | without_id, self._text_digests(part, without_id) if without_id else {}
        )

    def _text_digests(
        self, part: Part, positions: Set[staging.RowPosition]
    ) -> dict[staging.RowPosition, str | None]:
        """Return the text digests of some of a part's rows, leaving out those with no words."""
        if part.digests_file is None:
            return rereading.text_digests(self._output, self._root, part, positions)
        table = self._read(part.digests_file)
        digests = zip(staging.row_positions(table), table["text_digest"].to_pylist(), strict=True)
        return {
            position: digest for position, digest in digests if position in positions and digest
        }

    def _all_forgotten(self) -> Forgotten:
        old = self._state.forgotten
        keys = old.keys() | self._new.keys()
        return Forgotten({key: old.get(key, set()) | self._new.get(key, set()) for key in keys})

    def _read(self, file: str) -> pa.Table:
        try:
            return parquet.read(self._output / file)
        except FileNotFoundError:
            raise RunFailed(
                f"{self._output / file} is in the ledger, and is gone, so nothing was erased; "
                "run `ecre extract --replace` first"
            ) from None


def _covering_parts(state: State, rows: Iterable[_InputRow]) -> dict[str, set[staging.RowPosition]]:
    """Return the given rows that each part covers, under the part's name."""
    by_file: dict[tuple[str, str], list[int]] = defaultdict(list)
    for file, version, row in sorted(rows):
        by_file[file, version].append(row)
    covered: dict[str, set[staging.RowPosition]] = defaultdict(set)
    for (file, version), numbers in by_file.items():
        for part, piece in state.results_of(file):
            if piece.version == version:
                first, last = bisect_left(numbers, piece.start), bisect_left(numbers, piece.stop)
                for row in numbers[first:last]:
                    covered[part.name].add((file, row))
    return covered


def _doc_ids(documents: pa.Table) -> dict[staging.RowPosition, str]:
    """Return each row's id. A blank one, which earlier releases stored, stands for the position."""
    rows = zip(staging.row_positions(documents), documents["doc_id"].to_pylist(), strict=True)
    return {at: doc_id if doc_id.strip() else position_id(*at) for at, doc_id in rows}


def _may_be_among(ids: Set[str]) -> pc.Expression:
    """Return a filter for the rows with these ids. It passes all that might be in another form."""
    doc_id = pc.field("doc_id")
    wanted = pa.array(
        {"", *(unicodedata.normalize("NFC", one).strip() for one in ids)}, pa.string()
    )
    return pc.utf8_trim_whitespace(doc_id).isin(wanted) | ~pc.string_is_ascii(doc_id)


def _input_rows(part: Part, positions: Iterable[staging.RowPosition]) -> set[_InputRow]:
    versions = {piece.file: piece.version for piece in part.slices}
    return {_InputRow(file, versions[file], row) for file, row in positions}
