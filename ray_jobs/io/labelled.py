"""The labelled rows that training and evaluation read."""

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
from ecre_models.tasks.registry import TASKS
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import RawRow, open_rows
from ray_jobs.io.label_studio.export import is_export, read_export
from ray_jobs.io.listing.files import LeftOut, list_files
from ray_jobs.io.storage import Location

log = logging.getLogger(__name__)
T = TypeVar("T")
_COLUMNS = Columns()
_ROWS_AT_ONCE = 1000


class LabelledRow(NamedTuple):
    """One row of labelled data, or the reason why it is bad."""

    position: str
    """The row's file and number, as messages give them."""

    doc_id: str | None
    document: Document | Rejected
    terms: str = ""
    """What the row's file says of who labelled it, and of how it may be used."""

    @property
    def checked(self) -> Document:
        """The document. A bad row raises an `InputError` that gives its position."""
        if isinstance(self.document, Rejected):
            raise InputError(f"{self.position}: {self.document}")
        return self.document

    @property
    def words(self) -> str:
        """The text in a form that ignores case, punctuation and spacing."""
        content = "" if isinstance(self.document, Rejected) else self.document.content
        return "".join(filter(str.isalnum, content.casefold()))


def labelled_rows(location: Location, task: type[AnyTask]) -> Iterator[LabelledRow]:
    """Yield every row of a file, a folder or a glob, including the bad ones."""
    listing = list_files([location])
    if listing.left_out:
        log.warning("%s: leaving out %s", location, LeftOut.count(listing.left_out.values()))
    for file in listing.files:
        if is_export(file):
            for name, row in read_export(file, task):
                yield _labelled_row(f"{file}, {name}", row, task)
        else:
            yield from _read_table(file, task)


def tasks_labelled_in(location: Location) -> list[type[AnyTask]]:
    """Return the tasks whose label column the first file has."""
    files = list_files([location]).files
    if not files or is_export(files[0]):
        return []
    with open_rows(files[0], [task.label_column for task in TASKS.values()]) as reader:
        return [task for task in TASKS.values() if task.label_column in reader.present()]


def report_excluded(location: Location, results: Sequence[object]) -> None:
    """Log how many rows were excluded for each reason, and refuse the data if all were."""
    reasons = Counter(str(one) for one in results if isinstance(one, Excluded))
    if reasons.total() == len(results):
        raise InputError(f"no row of {location} can be used: {next(iter(reasons), 'it has none')}")
    for reason, count in reasons.most_common():
        log.warning("%s: skipping %d of %d rows (%s)", location, count, len(results), reason)


def _optional_columns(task: type[AnyTask]) -> list[str]:
    return [*task.input_columns, *task.other_label_columns]


def _read_table(file: Location, task: type[AnyTask]) -> Iterator[LabelledRow]:
    size = _COLUMNS.inspect(file, _optional_columns(task), required=[task.label_column])
    columns = _COLUMNS.of_fields([*_optional_columns(task), task.label_column]).values()
    with open_rows(file, [_COLUMNS.id, *columns]) as reader:
        for start in range(0, size.rows, _ROWS_AT_ONCE):
            for number, row in enumerate(reader.read(start, start + _ROWS_AT_ONCE), start):
                yield _labelled_row(f"{file}, row {number}", row, task, reader.terms)


def _labelled_row(position: str, row: RawRow, task: type[AnyTask], terms: str = "") -> LabelledRow:
    doc_id = None
    with suppress(Rejected):  # Training needs no id.
        doc_id = _COLUMNS.doc_id(row)
    try:
        document = _COLUMNS.document(row, [*_optional_columns(task), task.label_column])
        if getattr(document, task.label_column) is None:
            raise Rejected(f"`{task.label_column}` is null; write [] where there is nothing")
    except Rejected as problem:
        return LabelledRow(position, doc_id, problem, terms)
    return LabelledRow(position, doc_id, document, terms)


@dataclass(frozen=True)
class Labelled:
    """A dataset for training or evaluation, in which no row is bad."""

    location: Location
    rows: list[LabelledRow]

    @classmethod
    def read(cls, location: Location, task: type[AnyTask]) -> Self:
        """Read a file, a folder or a glob, and refuse it at the first bad row."""
        rows = []
        for row in labelled_rows(location, task):
            rows.append(row._replace(document=row.checked))
        if not rows:
            raise InputError(f"{location} has no rows; give it some labelled documents")
        return cls(location, rows)

    @cached_property
    def documents(self) -> list[Document]:
        """The document of each row."""
        return [row.checked for row in self.rows]

    def terms(self) -> str:
        """Return what the rows' files say of who labelled them, and of how they may be used."""
        return " ".join(sorted({row.terms for row in self.rows if row.terms}))

    def only(self, numbers: Set[int]) -> Self:
        """Return the rows with these numbers, in their order here."""
        return replace(self, rows=[self.rows[n] for n in sorted(numbers)])

    def transformed(self, change: Callable[[Document], Document]) -> Self:
        """Return the rows with `change` applied, leaving out those that it skips."""
        both = zip(self.rows, self.prepare(change), strict=True)
        rows = [row._replace(document=done) for row, done in both if isinstance(done, Document)]
        return replace(self, rows=rows)

    def prepare(self, step: Callable[[Document], T]) -> list[T | Skipped]:
        """Apply `step` to each document, log how many it skips, and refuse any that it rejects."""
        results: list[T | Skipped] = []
        for row in self.rows:
            try:
                results.append(step(row.checked))
            except Skipped as skip:
                results.append(skip)
            except Rejected as problem:
                raise InputError(f"{row.position}: {problem}") from None
        report_excluded(self.location, results)
        return results

    def featurize(self, task: AnyTask) -> list[object]:
        """Return each document's features, after checking that its labels fit its text."""

        def checked_features(document: Document) -> object:
            task.score(document, [])
            return task.read(document)

        return self.prepare(checked_features)
