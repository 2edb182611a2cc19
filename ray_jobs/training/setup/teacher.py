"""Distillation with `--teacher`: before training, a larger model scores every example."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import ray
from ray.exceptions import RayError

from ecre_models.checkpoint.folder import MANIFEST, Checkpoint
from ecre_models.errors import Excluded
from ecre_models.extractor import Extractor
from ecre_models.tasks.base import AnyTask, TrainingDocument
from ecre_models.training.distillation import pseudo_labelled, with_soft_targets
from ray_jobs.errors import RunFailed
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import RawRow, open_rows
from ray_jobs.io.labelled import report_excluded
from ray_jobs.io.listing.files import list_files
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.progress import metered
from ray_jobs.runtime.resources.workers import Workers
from ray_jobs.runtime.sharing import check_shared

log = logging.getLogger(__name__)
T = TypeVar("T")
_COLUMNS = Columns(id="")
_CHARACTERS_IN_A_ROW = 2000
"""Towards `unlabelled_rows`, a row that is longer than this counts as several."""

_ROWS_AT_ONCE = 500
"""This is the same on any hardware, so that a resumed run gets the same targets."""


@dataclass(frozen=True)
class Teacher:
    """The model that a student learns from, and the unlabelled rows that it will label."""

    location: Location
    hash: str
    rows: list[RawRow]
    featurized: list[Any]
    """The features of the unlabelled rows that the task can read."""

    @classmethod
    def prepare(
        cls, location: Location, model: Checkpoint, corpus: Location | None, most: int
    ) -> Self:
        """Read and featurize up to `most` rows of an unlabelled corpus, if there is one."""
        if corpus is None:
            return cls(location, model.hash, [], [])
        task = model.task()
        rows: list[RawRow] = []
        rows_left = most
        for row in _unlabelled_rows(corpus, task, most + 1):
            if rows_left <= 0:
                log.warning(
                    "%s: taking only its first %d rows (`unlabelled_rows`)", corpus, len(rows)
                )
                break
            rows.append(row)
            rows_left -= 1 + len(str(row)) // _CHARACTERS_IN_A_ROW
        results = task.read_all(rows, lambda row: _COLUMNS.document(row, task.input_columns))
        report_excluded(corpus, results)
        featurized = [result for result in results if not isinstance(result, Excluded)]
        return cls(location, model.hash, rows, featurized)

    def teach(
        self, labelled: Sequence[TrainingDocument], workers: Workers, scratch: Location
    ) -> list[TrainingDocument]:
        """Return the labelled rows with soft targets, then the unlabelled with pseudo-labels."""
        check_shared([self.location / MANIFEST], scratch)
        log.info("The teacher answers %d rows on %s", len(labelled) + len(self.featurized), workers)
        size = _ROWS_AT_ONCE * (20 if workers.on_gpu else 1)  # Each task loads the teacher.
        teach: Any = ray.remote(num_cpus=workers.threads, num_gpus=workers.gpus, max_calls=1)(
            _teach
        )
        chunks = [
            (label, items[start : start + size])
            for label, items in ((with_soft_targets, labelled), (pseudo_labelled, self.featurized))
            for start in range(0, len(items), size)
        ]
        taught: list[TrainingDocument] = []
        with metered("rows answered") as meter:
            for start in range(0, len(chunks), workers.count):
                meter.show(len(taught), len(labelled) + len(self.featurized))
                pending = [
                    teach.remote(self.location, self.hash, workers, label, items)
                    for label, items in chunks[start : start + workers.count]
                ]
                try:
                    taught += [document for chunk in ray.get(pending) for document in chunk]
                except RayError as error:
                    raise RunFailed(f"the teacher failed:\n{error}") from None
        return taught


def _unlabelled_rows(corpus: Location, task: AnyTask, most: int) -> Iterator[RawRow]:
    for file in list_files([corpus]).files:
        size = _COLUMNS.inspect(file, task.input_columns)
        with open_rows(file, _COLUMNS.of_fields(task.input_columns).values()) as reader:
            rows = reader.read(0, min(size.rows, most))
        yield from rows


def _teach(
    location: Location,
    expected_hash: str,
    workers: Workers,
    label: Callable[[Extractor, Sequence[T]], list[TrainingDocument]],
    items: Sequence[T],
) -> list[TrainingDocument]:
    checkpoint = open_model(location)
    if checkpoint.hash != expected_hash:
        raise RunFailed(f"{location} changed during the run")
    teacher = Extractor.load(checkpoint, workers.pin())
    taught = []
    for start in range(0, len(items), _ROWS_AT_ONCE):
        taught += label(teacher, items[start : start + _ROWS_AT_ONCE])
    return taught
