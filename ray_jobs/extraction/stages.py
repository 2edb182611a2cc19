"""What happens to a unit: it is read and tokenized, run through the models, and written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from ecre_models.checkpoint import Checkpoint
from ecre_models.errors import Excluded, Rejected
from ecre_models.registry import TASKS
from ecre_models.task import RESULTS_VERSION, AnyTask, Result
from ray_jobs.errors import RunFailed
from ray_jobs.inputs.columns import Columns
from ray_jobs.inputs.formats import RawRow, open_rows
from ray_jobs.ledger import layout
from ray_jobs.ledger.entries import Part, Setup, Slice
from ray_jobs.ledger.planner import Unit
from ray_jobs.ledger.writer import stage
from ray_jobs.storage import Location, open_model
from ray_jobs.tables import DOCUMENTS, SCHEMAS, DocumentRow
from ray_jobs.workers import Workers

MAX_ATTEMPTS = 4


@dataclass(frozen=True)
class Run:
    """What every stage knows of the run."""

    run_id: str
    claim: int
    root: Location
    output: Location
    columns: Columns
    models: Mapping[str, Location]
    setups: Mapping[str, Setup]


class Source(NamedTuple):
    doc_id: str
    source_file: str
    source_row: int


class Read(NamedTuple):
    unit: Unit
    name: str
    sources: list[Source]
    passages: dict[str, list[Any]]
    """For each task, a passage or an `Excluded` for each row."""


class Extracted(NamedTuple):
    unit: Unit
    sources: list[Source]
    results: dict[str, list[Result]]
    hardware: str


class Staged(NamedTuple):
    unit: Unit
    parts: list[Part]
    reasons: Counter[tuple[str, str, str]]
    """How often each task, status and reason occurred."""


def read(run: Run, unit: Unit) -> Read:
    tasks = {name: _task(run.models[name], run.setups[name].model) for name in unit.tasks}
    extra = [column for task in tasks.values() for column in task.input_columns]
    wanted = {run.columns.id, *run.columns.of_fields(extra).values()}
    done = Read(unit, layout.new_name(run.claim), [], {name: [] for name in tasks})
    for piece in unit.slices:
        for number, row in enumerate(_rows(run.root / piece.file, piece, wanted), piece.start):
            try:
                doc_id = run.columns.doc_id(row)
            except Rejected as rejection:
                doc_id, row = None, rejection
            place = f"{piece.file}:{number}"
            done.sources.append(Source(place if doc_id is None else doc_id, piece.file, number))
            for name, task in tasks.items():
                try:
                    passage = task.read(run.columns.document(row, task.input_columns))
                except Excluded as exclusion:
                    passage = exclusion
                done.passages[name].append(passage)
    return done


class Replica:
    """One copy of each model, on one GPU or on its share of a machine's CPUs."""

    def __init__(self, run: Run, workers: Workers) -> None:
        from ecre_models.extractor import Extractor

        self._output, self._hardware = run.output, workers.pin()
        self._extractors = {
            task: Extractor.load(_planned(location, run.setups[task].model), self._hardware)
            for task, location in run.models.items()
        }

    def __call__(self, work: Read) -> Extracted:
        self._count_attempt(work)
        results = {task: self._extractors[task].run(rows) for task, rows in work.passages.items()}
        return Extracted(work.unit, work.sources, results, str(self._hardware))

    def _count_attempt(self, work: Read) -> None:
        """Ray retries a crashed actor's work without end, so each attempt leaves a mark."""
        for attempt in range(MAX_ATTEMPTS):
            mark = self._output / layout.STAGING / f"{work.name}.attempt{attempt}"
            if not mark.exists():
                return mark.write(b"")
        first = work.unit.slices[0]
        raise RunFailed(
            f"replicas died {MAX_ATTEMPTS} times on the rows from {first.file}, row {first.start}. "
            "If they ran out of memory, lower `compute.batch_tokens` or `unit_rows`"
        )


def write(run: Run, work: Extracted) -> Staged:
    staged = Staged(work.unit, [], Counter())
    for task, results in work.results.items():
        name, setup = layout.new_name(run.claim), run.setups[task]
        findings, documents = [], []
        for source, result in zip(work.sources, results, strict=True):
            origin = {**source._asdict(), "model": setup.model}
            findings += [origin | finding.model_dump() for finding in result.findings]
            document = DocumentRow(
                task=task,
                status=result.status,
                reason=result.reason,
                findings=len(result.findings),
                run_id=run.run_id,
            )
            documents.append(origin | document.model_dump())
        staged.reasons.update((task, r.status, r.reason) for r in results if r.reason)
        files = layout.files_of(name, task, work.unit.slices[0].file)
        tables = [
            pa.Table.from_pylist(findings, SCHEMAS[TASKS[task].table]),
            pa.Table.from_pylist(documents, SCHEMAS[DOCUMENTS]),
        ]
        part = Part(
            name=name,
            task=task,
            setup=setup,
            results_version=RESULTS_VERSION,
            hardware=work.hardware,
            slices=work.unit.slices,
            files=files,
            counts=stage(run.output, files, tables),
        )
        staged.parts.append(part)
    return staged


def _rows(file: Location, piece: Slice, columns: set[str]) -> Iterator[RawRow]:
    try:
        if piece.rows:
            yield from open_rows(file).rows(columns, piece.start, piece.stop)
    finally:
        if file.version() != piece.version:
            raise RunFailed(f"{file} changed during the run; run the same command again")


@lru_cache(maxsize=8)
def _task(location: Location, planned_hash: str) -> AnyTask:
    return _planned(location, planned_hash).task()


def _planned(location: Location, planned_hash: str) -> Checkpoint:
    checkpoint = open_model(location)
    if checkpoint.hash != planned_hash:
        raise RunFailed(f"{location} changed during the run; run the same command again")
    return checkpoint
