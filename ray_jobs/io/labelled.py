"""Labelled rows, for training and evaluation. One bad row refuses them all."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

from ecre_models.data.records import Document
from ecre_models.errors import Excluded, InputError, Rejected, Skipped
from ecre_models.tasks.base import AnyTask
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import RawRow, open_rows
from ray_jobs.io.formats.rows import normalized
from ray_jobs.io.label_studio.export import is_export, read_export
from ray_jobs.io.listing.files import LeftOut, Listing, list_files
from ray_jobs.io.storage import Location

log = logging.getLogger(__name__)
T = TypeVar("T")
_COLUMNS = Columns()


class LabelledRow(NamedTuple):
    place: str
    """Its file and number, for messages."""

    doc_id: str | None
    document: Document | Rejected

    @property
    def checked(self) -> Document:
        if isinstance(self.document, Rejected):
            raise InputError(f"{self.place}: {self.document}")
        return self.document

    @property
    def words(self) -> str:
        """The same for rows that differ only in case, punctuation and spacing."""
        content = "" if isinstance(self.document, Rejected) else self.document.content
        return "".join(filter(str.isalnum, content.casefold()))


def labelled_rows(location: Location, task: type[AnyTask]) -> Iterator[LabelledRow]:
    labels = task.label_column
    extra = [*task.input_columns, labels]
    listing = list_files([location])
    if listing.left_out:
        log.warning("%s: leaving out %s", location, LeftOut.count(listing.left_out.values()))
    for file in _files(listing):
        for name, row in (read_export if is_export(file) else _read_table)(file, task):
            doc_id = None
            with suppress(Rejected):  # Training needs no id.
                doc_id = _COLUMNS.doc_id(row)
            try:
                document = _COLUMNS.document(row, extra)
                if getattr(document, labels) is None:
                    raise Rejected(f"`{labels}` is null; write [] where there is nothing")
                yield LabelledRow(f"{file}, {name}", doc_id, document)
            except Rejected as problem:
                yield LabelledRow(f"{file}, {name}", doc_id, problem)


def label_columns(location: Location) -> set[str]:
    """Return the columns of the first file."""
    files = _files(list_files([location]))
    if not files or is_export(files[0]):
        return set()
    with open_rows(files[0], ()) as reader:
        return set(map(normalized, reader.names()))


def report_excluded(location: Location, read: Sequence[object]) -> None:
    reasons = Counter(str(one) for one in read if isinstance(one, Excluded))
    if reasons.total() == len(read):
        raise InputError(f"no row of {location} can be used: {next(iter(reasons), 'it has none')}")
    for reason, count in reasons.most_common():
        log.warning("%s: skipping %d of %d rows (%s)", location, count, len(read), reason)


def _files(listing: Listing) -> list[Location]:
    return [listing.folder / name for name in listing.versions]


def _read_table(file: Location, task: type[AnyTask]) -> list[tuple[str, RawRow]]:
    size = _COLUMNS.inspect(file, task.input_columns, required=[task.label_column])
    columns = _COLUMNS.of_fields([*task.input_columns, task.label_column]).values()
    with open_rows(file, [_COLUMNS.id, *columns]) as reader:
        return [(f"row {n}", row) for n, row in enumerate(reader.read(0, size.rows))]


@dataclass(frozen=True)
class Labelled:
    location: Location
    rows: list[LabelledRow]

    @classmethod
    def read(cls, location: Location, task: type[AnyTask]) -> Self:
        labelled = cls(location, list(labelled_rows(location, task)))
        if not labelled.documents:
            raise InputError(f"{location} has no rows; give it some labelled documents")
        return labelled

    @cached_property
    def documents(self) -> list[Document]:
        return [row.checked for row in self.rows]

    def terms(self) -> str:
        """Who labelled the rows and how they may be used, where their files say."""
        found = set()
        for file in (file for file in _files(list_files([self.location])) if not is_export(file)):
            with open_rows(file, ()) as reader:
                found.add(reader.terms)
        return " ".join(sorted(found)).strip()

    def only(self, numbers: Set[int]) -> Self:
        return replace(self, rows=[self.rows[n] for n in sorted(numbers)])

    def transformed(self, change: Callable[[Document], Document]) -> Self:
        both = zip(self.rows, self.prepare(change), strict=True)
        rows = [row._replace(document=done) for row, done in both if isinstance(done, Document)]
        return replace(self, rows=rows)

    def prepare(self, step: Callable[[Document], T]) -> list[T | Skipped]:
        """Apply `step` to each document, and say how many it skipped."""
        results: list[T | Skipped] = []
        for row in self.rows:
            try:
                results.append(step(row.checked))
            except Skipped as skip:
                results.append(skip)
            except Rejected as problem:
                raise InputError(f"{row.place}: {problem}") from None
        report_excluded(self.location, results)
        return results

    def featurize(self, task: AnyTask) -> list[object]:
        """What `Extractor.run` takes, once the labels are known to fit the text."""

        def read(document: Document) -> object:
            task.score(document, [])
            return task.read(document)

        return self.prepare(read)
