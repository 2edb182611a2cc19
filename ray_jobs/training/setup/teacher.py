"""`--teacher`: before training, a larger model answers every example, on the job's workers."""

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
_ROWS_AT_ONCE = 500
"""The same on any hardware, so that a resumed run gets the same targets."""


@dataclass(frozen=True)
class Teacher:
    location: Location
    hash: str
    rows: list[RawRow]
    passages: list[Any]
    """Of those unlabelled rows that the task can read."""

    @classmethod
    def prepare(
        cls, location: Location, model: Checkpoint, corpus: Location | None, most: int
    ) -> Self:
        if corpus is None:
            return cls(location, model.hash, [], [])
        task = model.task()
        rows: list[RawRow] = []
        room = most
        for row in _rows(corpus, task, most + 1):
            if room <= 0:
                log.warning(
                    "%s: taking only its first %d rows (`unlabelled_rows`)", corpus, len(rows)
                )
                break
            rows.append(row)
            room -= 1 + len(str(row)) // _CHARACTERS_IN_A_ROW
        read = task.read_all(rows, lambda row: _COLUMNS.document(row, task.input_columns))
        report_excluded(corpus, read)
        return cls(location, model.hash, rows, [p for p in read if not isinstance(p, Excluded)])

    def teach(
        self, labelled: Sequence[TrainingDocument], team: Workers, scratch: Location
    ) -> list[TrainingDocument]:
        """Return the labelled rows with soft targets, and then the unlabelled ones' examples."""
        check_shared([self.location / MANIFEST], scratch)
        log.info("The teacher answers %d rows on %s", len(labelled) + len(self.passages), team)
        size = _ROWS_AT_ONCE * (20 if team.on_gpu else 1)  # Each task loads the teacher.
        teach: Any = ray.remote(num_cpus=team.threads, num_gpus=team.gpus, max_calls=1)(_teach)
        waiting = [
            (self.location, self.hash, team, method, items[start : start + size])
            for method, items in ((with_soft_targets, labelled), (pseudo_labelled, self.passages))
            for start in range(0, len(items), size)
        ]
        taught: list[TrainingDocument] = []
        with metered("rows answered") as meter:
            for start in range(0, len(waiting), team.count):
                meter.show(len(taught), len(labelled) + len(self.passages))
                asked = [teach.remote(*work) for work in waiting[start : start + team.count]]
                try:
                    taught += [one for some in ray.get(asked) for one in some]
                except RayError as error:
                    raise RunFailed(f"the teacher failed:\n{error}") from None
        return taught


def _rows(corpus: Location, task: AnyTask, most: int) -> Iterator[RawRow]:
    listing = list_files([corpus])
    for file in (listing.folder / name for name in sorted(listing.versions)):
        size = _COLUMNS.inspect(file, task.input_columns)
        with open_rows(file, _COLUMNS.of_fields(task.input_columns).values()) as reader:
            rows = reader.read(0, min(size.rows, most))
        yield from rows


def _teach(
    location: Location,
    planned: str,
    team: Workers,
    method: Callable[[Extractor, Sequence[T]], list[TrainingDocument]],
    items: Sequence[T],
) -> list[TrainingDocument]:
    checkpoint = open_model(location)
    if checkpoint.hash != planned:
        raise RunFailed(f"{location} changed during the run")
    teacher, starts = Extractor.load(checkpoint, team.pin()), range(0, len(items), _ROWS_AT_ONCE)
    return [
        one for start in starts for one in method(teacher, items[start : start + _ROWS_AT_ONCE])
    ]
