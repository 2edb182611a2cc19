"""Labelled rows, for training and evaluation. One bad row refuses them all."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from ecre_models.errors import InputError, Rejected, Skipped
from ecre_models.records import Document
from ecre_models.task import AnyTask
from ray_jobs.inputs.columns import Columns
from ray_jobs.inputs.formats import open_rows
from ray_jobs.inputs.listing import list_files
from ray_jobs.storage import Location

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass(frozen=True)
class Labelled:
    location: Location
    documents: list[Document]
    places: list[str]
    """The file and row of each document, for messages."""

    @classmethod
    def read(cls, location: Location, task: type[AnyTask]) -> Self:
        columns, labels = Columns(), task.label_column
        extra = [*task.input_columns, labels]
        documents, places = [], []
        listing = list_files([location])
        for file in (listing.folder / name for name in listing.versions):
            size = columns.inspect(file, task.input_columns, required=[labels])
            with open_rows(file, columns.of_fields(extra).values()) as reader:
                rows = reader.read(0, size.rows)
            for number, row in enumerate(rows):
                places.append(f"{file}, row {number}")
                try:
                    documents.append(columns.document(row, extra))
                    if getattr(documents[-1], labels) is None:
                        raise Rejected(f"`{labels}` is null; write [] where there is nothing")
                except Rejected as problem:
                    raise InputError(f"{places[-1]}: {problem}") from None
        if not documents:
            raise InputError(f"{location} has no rows; give it some labelled documents")
        return cls(location, documents, places)

    def posed(self, pose: Callable[[Document], Document]) -> Self:
        documents = [done for done in self.prepare(pose) if isinstance(done, Document)]
        return replace(self, documents=documents)

    def prepare(self, step: Callable[[Document], T]) -> list[T | Skipped]:
        """Apply `step` to each document, and say how many it skipped."""
        results: list[T | Skipped] = []
        for document, place in zip(self.documents, self.places, strict=True):
            try:
                results.append(step(document))
            except Skipped as skip:
                results.append(skip)
            except Rejected as problem:
                raise InputError(f"{place}: {problem}") from None
        reasons = Counter(str(result) for result in results if isinstance(result, Skipped))
        if reasons.total() == len(results):
            raise InputError(f"no row of {self.location} can be used: {next(iter(reasons))}")
        for reason, count in reasons.items():
            log.warning(
                "%s: skipping %d of %d rows (%s)", self.location, count, len(results), reason
            )
        return results

    def passages(self, task: AnyTask) -> list[object]:
        """What `Extractor.run` takes, once the labels are known to fit the text."""

        def read(document: Document) -> object:
            task.score(document, [])
            return task.read(document)

        return self.prepare(read)
