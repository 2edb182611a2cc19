"""The first stage, which reads, segments and tokenizes a unit's rows."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from ecre_models.errors import InputError, Rejected
from ecre_models.tasks.base import AnyTask
from ray_jobs.extraction.faults.isolation import FaultIsolator
from ray_jobs.extraction.forgetting.forgotten import position_id, text_digest
from ray_jobs.extraction.kept_columns import kept_values
from ray_jobs.extraction.reporting.repeated_ids import id_hash
from ray_jobs.extraction.run import RowOrigin, RunContext, Work
from ray_jobs.io.formats import RawRow, Rows, open_rows
from ray_jobs.io.formats.rows import bytes_of
from ray_jobs.io.storage import Changed
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Slice


class UnitReader:
    """The stage that turns a unit's rows into features, or splits a unit that is too large.

    It keeps the last file open, or each unit of a large file would have to skip the rows before it.
    """

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._tasks = {name: run.checkpoint(name).task() for name in run.models}
        optional = [column for task in self._tasks.values() for column in task.input_columns]
        self._model_columns = list(run.columns.of_fields(optional).values())
        self._columns = {
            run.columns.id,
            *run.columns.kept,
            *run.forgotten.columns(),
            *self._model_columns,
        }
        self._open: dict[str, Rows] = {}
        self._closer = ExitStack()

    def __call__(self, work: Work, isolator: FaultIsolator) -> None:
        rows: list[RawRow] = []
        pieces = work.unit.slices
        contents = isolator.map("files", pieces, self._read_slices)
        # The planner knows only a file's mean row size, and its long rows may lie together.
        sizes = [self._row_sizes(piece, read) for piece, read in zip(pieces, contents, strict=True)]
        if work.unit.rows > 1 and sum(map(sum, sizes)) > 2 * self._run.unit_bytes:
            work.smaller_units = planner.split(work.unit, sizes, self._run.unit_bytes)
            return
        for piece, read in zip(pieces, contents, strict=True):
            if isinstance(read, list):
                work.slices.append(piece)
                rows += self._keep_unforgotten(work, piece, read)
            elif isinstance(read, Rejected):  # Unlike the other errors, it does not name the file.
                work.unreadable[piece.file] = f"{self._run.root / piece.file}: {read}"
            else:
                work.unreadable[piece.file] = str(read)
        for name in work.unit.tasks:
            work.featurized[name] = isolator.map(
                name, rows, partial(self._featurize, self._tasks[name])
            )

    def _row_sizes(self, piece: Slice, rows: list[RawRow] | Exception) -> list[int]:
        if isinstance(rows, Exception):
            return [0] * piece.rows
        return [
            bytes_of(row[name] for name in self._model_columns if name in row)
            if isinstance(row, dict)
            else 0
            for row in rows
        ]

    def _read_slices(self, pieces: Sequence[Slice]) -> list[list[RawRow] | Exception]:
        read: list[list[RawRow] | Exception] = []
        for piece in pieces:
            try:
                read.append(self._read_slice(piece))
            except (InputError, OSError) as problem:
                read.append(problem)
        return read

    def _read_slice(self, piece: Slice) -> list[RawRow]:
        file = self._run.root / piece.file
        reader, self._open = self._open.get(piece.file), {}
        if reader is None:
            self._closer.close()
        # An error closes the file, and comes out with the file's name in it.
        with self._closer as closer:
            if reader is None:
                options = self._run.columns.read_options
                reader = closer.enter_context(
                    open_rows(file, self._columns, piece.version, options)
                )
            rows = reader.read(piece.start, piece.stop)
            self._closer = closer.pop_all()
        if len(rows) != piece.rows or file.version() != piece.version:
            raise Changed(file)
        self._open = {piece.file: reader}
        return rows

    def _keep_unforgotten(self, work: Work, piece: Slice, rows: Sequence[RawRow]) -> list[RawRow]:
        """Return the rows that are not forgotten, and add each one's origin to the work."""
        run, kept = self._run, []
        for number, row in enumerate(rows, piece.start):
            doc_id, values, rejected = None, {}, None
            try:
                doc_id = run.columns.doc_id(row)
                values = kept_values(row, run.kept_columns)
            except Rejected as rejection:
                rejected = rejection
            if doc_id is not None and not work.unit.is_retry:
                work.id_hashes += id_hash(doc_id)
            digest = text_digest(row, run.columns)
            is_forgotten_position = doc_id is None and run.forgotten.holds_position(
                piece.file, number
            )
            if doc_id is None:
                doc_id = position_id(piece.file, number)
            if is_forgotten_position and digest:
                work.learned_texts[doc_id] = digest
            if is_forgotten_position or run.forgotten.holds(row):
                work.forgotten_rows += 1
                continue
            work.origins.append(RowOrigin(doc_id, piece.file, number, values, digest))
            kept.append(rejected or row)
        return kept

    def _featurize(self, task: AnyTask, rows: Sequence[RawRow]) -> list[Any]:
        return task.read_all(rows, lambda row: self._run.columns.document(row, task.input_columns))
