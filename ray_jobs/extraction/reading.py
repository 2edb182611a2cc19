"""The first stage: a unit's rows are read, split and tokenized."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from ecre_models.errors import InputError, Rejected
from ecre_models.task import AnyTask
from ray_jobs.extraction.isolation import Guard
from ray_jobs.extraction.kept import values_of
from ray_jobs.extraction.run import Run, Source, Work
from ray_jobs.inputs.formats import RawRow, Rows, open_rows
from ray_jobs.ledger.entries import Slice
from ray_jobs.storage import Changed


class Reader:
    """Keeps a large file open between units, or each would have to skip the rows before it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._tasks = {name: run.checkpoint(name).task() for name in run.models}
        extra = [column for task in self._tasks.values() for column in task.input_columns]
        words = run.columns.of_fields(extra).values()
        self._columns = {run.columns.id, *run.columns.kept, *run.forgotten.columns(), *words}
        self._open: dict[str, Rows] = {}
        self._closer = ExitStack()

    def __call__(self, work: Work, guard: Guard) -> None:
        rows: list[RawRow] = []
        pieces = work.unit.slices
        for piece, read in zip(pieces, guard.each("files", pieces, self._slices), strict=True):
            if isinstance(read, list):
                work.slices.append(piece)
                rows += self._identified(work, piece, read)
            else:
                named = f"{self._run.root / piece.file}: " * isinstance(read, Rejected)
                work.unreadable[piece.file] = f"{named}{read}"
        for name in work.unit.tasks:
            work.passages[name] = guard.each(name, rows, partial(self._passages, self._tasks[name]))

    def _slices(self, pieces: Sequence[Slice]) -> list[list[RawRow] | Exception]:
        read: list[list[RawRow] | Exception] = []
        for piece in pieces:
            try:
                read.append(self._rows(piece))
            except (InputError, OSError) as problem:
                read.append(problem)
        return read

    def _rows(self, piece: Slice) -> list[RawRow]:
        file = self._run.root / piece.file
        reader, self._open = self._open.get(piece.file), {}
        if reader is None:
            self._closer.close()
        # An error closes the file, and comes out with the file's name in it.
        with self._closer as closer:
            reader = reader or closer.enter_context(open_rows(file, self._columns, piece.version))
            rows = reader.read(piece.start, piece.stop)
            self._closer = closer.pop_all()
        if len(rows) != piece.rows or file.version() != piece.version:
            raise Changed(file)
        self._open = {piece.file: reader}
        return rows

    def _identified(self, work: Work, piece: Slice, rows: Sequence[RawRow]) -> list[RawRow]:
        """The rows that are not forgotten. Each one's source is added to the work."""
        run, kept = self._run, []
        for number, row in enumerate(rows, piece.start):
            doc_id, values, fault = None, {}, None
            try:
                doc_id = run.columns.doc_id(row)
                values = values_of(row, run.kept_columns)
            except Rejected as rejection:
                fault = rejection
            if run.forgotten.holds(row):
                work.forgotten_rows += 1
                continue
            doc_id = f"{piece.file}:{number}" if doc_id is None else doc_id
            work.sources.append(Source(doc_id, piece.file, number, values))
            kept.append(fault or row)
        return kept

    def _passages(self, task: AnyTask, rows: Sequence[RawRow]) -> list[Any]:
        return task.read_all(rows, lambda row: self._run.columns.document(row, task.input_columns))
