"""See units through: run them, commit each as it finishes, and run again those that Ray lost."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from ray_jobs.extraction.forgetting.forgotten import identification
from ray_jobs.extraction.reporting.metrics import Metrics
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.extraction.run import RunContext, Work
from ray_jobs.extraction.stages.pipeline import Interrupted, Pipeline
from ray_jobs.ledger import planner
from ray_jobs.ledger.files import staging
from ray_jobs.ledger.writer import Writer
from ray_jobs.runtime.progress import Meter
from ray_jobs.runtime.resources import workers
from ray_jobs.wording import counted

log = logging.getLogger(__name__)
FRUITLESS_ATTEMPTS = 3
_UNITS_FOR_A_REPLICA = 1_000
"""In one pipeline. Ray Data holds each of its units from the start."""


class Dispatcher:
    def __init__(
        self,
        run: RunContext,
        team: workers.Workers,
        unit_rows: int,
        goal: planner.Goal,
        writer: Writer,
        summary: Summary,
        meter: Meter,
    ) -> None:
        self._team, self._goal, self._writer, self._summary = team, goal, writer, summary
        self._pipeline, self._metrics = Pipeline(run, team, unit_rows), Metrics(run.run_id)
        self._meter, self._rows_done, self._rows_planned, self._note = meter, 0, 0, ""
        self._text_column = run.columns.text
        self._left: dict[str, planner.Unit] = {}
        self._slices_left: Counter[str] = Counter()

    def finish(
        self,
        units: Sequence[planner.Unit],
        after_commit: Callable[[], object] = lambda: None,
        unopened_files: int = 0,
    ) -> None:
        self._rows_planned += sum(unit.rows for unit in units)
        self._note = f"and {counted(unopened_files, 'file')} to come" * bool(unopened_files)
        self._left = {unit.name: unit for unit in units}
        self._slices_left = Counter(piece.file for unit in units for piece in unit.slices)
        self._metrics.units_left.set(len(units))
        failures = 0
        while self._left:
            some = list(islice(self._left.values(), _UNITS_FOR_A_REPLICA * self._team.count))
            waiting = {unit.name for unit in some}
            try:
                for work in self._pipeline.run(some):
                    if work.unit.name not in waiting:
                        continue
                    waiting.remove(work.unit.name)
                    del self._left[work.unit.name]
                    if work.smaller_units:
                        self._split(work)
                    else:
                        self._commit(work)
                        after_commit()
                if len(waiting) == len(some):
                    raise Interrupted(f"Ray gave no result for {some[0].name}")
            except Interrupted:
                failures = failures + 1 if len(waiting) == len(some) else 1
                if failures == FRUITLESS_ATTEMPTS:
                    raise
                log.warning("Ray lost some work; starting again on %d units", len(self._left))
                workers.wait_for(self._team, 1)

    def _split(self, work: Work) -> None:
        """Leave a unit's rows for the next pipeline, in the smaller units that its reader made."""
        self._slices_left.subtract(piece.file for piece in work.unit.slices)
        for unit in work.smaller_units:
            self._left[unit.name] = unit
            self._slices_left.update(piece.file for piece in unit.slices)

    def _commit(self, work: Work) -> None:
        writer = self._writer
        if work.identified:
            learned = identification(work.identified, self._text_column)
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
        self._metrics.units_left.set(len(self._left))
        self._rows_done += work.unit.rows
        self._meter.show(self._rows_done, self._rows_planned, self._note)

    def _amend(self, work: Work) -> None:
        writer = self._writer
        for patch in work.parts:
            row = patch.slices[0]
            [part] = [
                part
                for part, piece in planner.current(writer.state, self._goal, row.file, patch.task)
                if piece.start <= row.start < piece.stop
            ]
            writer.commit([staging.amended(writer.output, writer.claim, part, patch)], [part.name])
