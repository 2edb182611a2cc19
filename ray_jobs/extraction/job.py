"""One extraction run: plan, run, commit as units finish, and sweep."""

import logging
import time
from collections.abc import Iterable, Sequence

from ray_jobs import cluster, workers
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.pipeline import run_units
from ray_jobs.extraction.settings import ExtractSettings
from ray_jobs.extraction.stages import Run
from ray_jobs.extraction.summary import Summary
from ray_jobs.extraction.survey import Survey, survey
from ray_jobs.ledger import planner
from ray_jobs.ledger.writer import Writer, leftovers
from ray_jobs.storage import Location

log = logging.getLogger(__name__)
_MOST_THREADS = 4
_CPU_UNIT_ROWS, _GPU_UNIT_ROWS = 250, 10_000
_SECONDS_BETWEEN_LINES = 10


def extract(
    corpus: Location,
    output: Location,
    models: Sequence[Location],
    settings: ExtractSettings,
    *,
    replace: bool = False,
    dry_run: bool = False,
) -> Summary:
    found = survey(corpus, output, models, settings, replace)
    state = found.journal.state
    slices = [piece for unit in _plan(found, settings, _GPU_UNIT_ROWS) for piece in unit.slices]
    rows, files = sum(piece.rows for piece in slices), {piece.file for piece in slices}
    summary = Summary(output, rows, len(files), len(found.dropped), dry_run)
    if slices and not cluster.has_cluster():
        workers.check_fits_here(settings.compute)
    if dry_run:
        return summary

    if slices:
        with cluster.connect():
            _run(found, settings, summary)
    elif found.dropped or found.goal.lost or _replaced(found) or leftovers(found.journal):
        _claim(found)

    if left := planner.unfinished(state, found.goal):
        if settings.limit is None:
            raise RunFailed(f"{summary}\n{left[0]} is not finished; run the same command again")
        summary.notes.append(f"--limit left rows for a later run, beginning in {left[0]}")
    for task in sorted(planner.behind(state, found.goal)):
        summary.notes.append(f"{task} still holds results of older versions; run its model too")
    for task in summary.counts if rows else ():
        if not any(part.counts.ok for part in state.parts.values() if part.task == task):
            raise RunFailed(f"{summary}\nNo row is ok for {task}; check the column and the model")
    return summary


def _plan(found: Survey, settings: ExtractSettings, unit_rows: int) -> list[planner.Unit]:
    size = settings.unit_rows or unit_rows
    return planner.plan(found.journal.state, found.goal, found.sizes, size, settings.limit)


def _replaced(found: Survey, files: Iterable[str] | None = None) -> dict[str, set[str]]:
    return planner.replaced(found.journal.state, found.goal, files or found.goal.versions)


def _claim(found: Survey) -> Writer:
    """Take over the OUTPUT, and finish whatever an earlier run left half done."""
    writer = Writer(found.journal, str(found.root))
    writer.sweep()
    if found.goal.lost:
        writer.commit([], retired=sorted(found.goal.lost))
    writer.retire(planner.holding(found.journal.state, found.dropped))
    writer.retire(_replaced(found))
    return writer


def _run(found: Survey, settings: ExtractSettings, summary: Summary) -> None:
    team = workers.choose(settings.compute, workers.cluster_machines(), _MOST_THREADS)
    workers.wait_for(team, 1)
    # A replica queues two units, so a small corpus is cut finer, to reach every replica.
    fair_share = 1 + summary.planned_rows // (2 * team.count - 1)
    usual = _GPU_UNIT_ROWS if team.on_gpu else _CPU_UNIT_ROWS
    units = _plan(found, settings, min(fair_share, usual))
    log.info("Extracting %d rows on up to %s", summary.planned_rows, team)

    writer = _claim(found)
    run = Run(
        run_id=writer.run_id,
        claim=writer.claim,
        root=found.root,
        output=writer.output,
        columns=settings.columns,
        models=found.models,
        setups=found.goal.setups,
    )
    spoken = time.monotonic()
    for unit, parts, reasons in run_units(run, units, team):
        writer.commit(parts)
        writer.retire(_replaced(found, {piece.file for piece in unit.slices}))
        summary.add(unit.rows, parts, reasons)
        if time.monotonic() - spoken > _SECONDS_BETWEEN_LINES:
            log.info("%d of %d rows committed", summary.rows, summary.planned_rows)
            spoken = time.monotonic()
    writer.sweep()
