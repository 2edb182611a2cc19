"""The driver's loop, which commits each unit as it finishes and reruns those that Ray lost."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from ray_jobs.extraction.forgetting.forgotten import text_entry
from ray_jobs.extraction.reporting.metrics import Metrics
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.extraction.run import RunContext, Work
from ray_jobs.extraction.stages.pipeline import Interrupted, Pipeline
from ray_jobs.ledger import planner
from ray_jobs.ledger.files import staging
from ray_jobs.ledger.writer import Writer
from ray_jobs.runtime.progress import Meter
from ray_jobs.runtime.resources.workers import Workers, wait_for
from ray_jobs.wording import counted

log = logging.getLogger(__name__)
MAX_ATTEMPTS_WITHOUT_PROGRESS = 3
_UNITS_PER_REPLICA = 1_000
"""The limit for one pipeline, since Ray Data holds each of its units from the start."""


class Dispatcher:
    """The part of the driver that sends units through the pipeline and commits their results."""

    def __init__(
        self,
        run: RunContext,
        workers: Workers,
        unit_rows: int,
        goal: planner.Goal,
        writer: Writer,
        summary: Summary,
        meter: Meter,
    ) -> None:
        self._workers, self._goal, self._writer, self._summary = workers, goal, writer, summary
        self._pipeline, self._metrics = Pipeline(run, workers, unit_rows), Metrics(run.run_id)
        self._meter, self._rows_done, self._rows_planned, self._note = meter, 0, 0, ""
        self._text_column = run.columns.text
        self._pending: dict[str, planner.Unit] = {}
        self._slices_left: Counter[str] = Counter()

    def process(
        self,
        units: Sequence[planner.Unit],
        after_commit: Callable[[], object] = lambda: None,
        unopened_files: int = 0,
    ) -> None:
        """Run and commit all the units, in as many pipelines as that takes."""
        self._rows_planned += sum(unit.rows for unit in units)
        self._note = f"and {counted(unopened_files, 'file')} to come" if unopened_files else ""
        self._pending = {unit.name: unit for unit in units}
        self._slices_left = Counter(piece.file for unit in units for piece in unit.slices)
        self._metrics.units_left.set(len(units))
        failures = 0
        while self._pending:
            submitted = list(
                islice(self._pending.values(), _UNITS_PER_REPLICA * self._workers.count)
            )
            waiting = {unit.name for unit in submitted}
            try:
                for work in self._pipeline.run(submitted):
                    if work.unit.name not in waiting:
                        continue
                    waiting.remove(work.unit.name)
                    del self._pending[work.unit.name]
                    if work.smaller_units:
                        self._split(work)
                    else:
                        self._commit(work)
                        after_commit()
                if len(waiting) == len(submitted):
                    raise Interrupted(f"Ray gave no result for {submitted[0].name}")
                failures = 0
            except Interrupted:
                made_progress = len(waiting) < len(submitted)
                failures = 1 if made_progress else failures + 1
                if failures == MAX_ATTEMPTS_WITHOUT_PROGRESS:
                    raise
                left = counted(len(self._pending), "unit")
                log.warning("Ray lost some work; starting again on %s", left)
                wait_for(self._workers, 1)

    def _split(self, work: Work) -> None:
        """Leave a unit's rows for the next pipeline, in the smaller units that its reader made."""
        self._slices_left.subtract(piece.file for piece in work.unit.slices)
        for unit in work.smaller_units:
            self._pending[unit.name] = unit
            self._slices_left.update(piece.file for piece in unit.slices)
        self._metrics.units_left.set(len(self._pending))

    def _commit(self, work: Work) -> None:
        writer = self._writer
        if work.learned_texts:
            learned = text_entry(work.learned_texts, self._text_column)
            if any(digests - writer.state.forgotten[key] for key, digests in learned.items()):
                writer.commit([], forgotten=learned, search_due=True)
        if work.unit.is_retry:
            self._amend(work)
        elif work.parts:
            writer.commit(work.parts)
        self._slices_left.subtract(piece.file for piece in work.unit.slices)
        done = {piece.file for piece in work.slices if not self._slices_left[piece.file]}
        writer.retire(planner.replaced(writer.state, self._goal, done))

        self._summary.add(work)
        self._metrics.add(work)
        self._metrics.units_left.set(len(self._pending))
        self._rows_done += work.unit.rows
        self._meter.show(self._rows_done, self._rows_planned, self._note)

    def _amend(self, work: Work) -> None:
        """Put the results of retried rows into the stored part that had rejected them."""
        writer = self._writer
        for patch in work.parts:
            row = patch.slices[0]
            [part] = [
                part
                for part, piece in planner.current_results(
                    writer.state, self._goal, row.file, patch.task
                )
                if piece.start <= row.start < piece.stop
            ]
            writer.commit([staging.amended(writer.output, writer.claim, part, patch)], [part.name])
