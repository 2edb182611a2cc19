"""An extraction run plans its work, commits each unit as it finishes, and then cleans up."""

import logging
import posixpath
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import closing, contextmanager
from itertools import chain, islice

from ecre_models.checkpoint.folder import MANIFEST
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.faults import rejections
from ray_jobs.extraction.forgetting import erasure
from ray_jobs.extraction.forgetting.forgotten import Forgotten
from ray_jobs.extraction.planning import pending
from ray_jobs.extraction.planning.deletions import planned_deletions
from ray_jobs.extraction.planning.preflight import Preflight, run_preflight
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.extraction.run import RunContext
from ray_jobs.extraction.stages.dispatch import Dispatcher
from ray_jobs.io.storage import Location
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Counts, Part
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.writer import Writer, claim, lacking_columns, misplaced
from ray_jobs.runtime import cluster
from ray_jobs.runtime.progress import metered
from ray_jobs.runtime.resources.workers import check_fits_here, gather
from ray_jobs.runtime.sharing import check_shared
from ray_jobs.wording import counted

log = logging.getLogger(__name__)
MAX_THREADS = 4
_CPU_UNIT_ROWS, _GPU_UNIT_ROWS = 250, 10_000


def extract(
    corpus: Sequence[Location],
    output: Location,
    models: Sequence[Location],
    settings: ExtractSettings,
    *,
    dry_run: bool = False,
) -> Summary:
    """Apply the models to the rows that OUTPUT has no results for, and return a summary."""
    preflight = run_preflight(corpus, output, models, settings, dry_run)
    summary = Summary(output, len(preflight.dropped), dry_run, notes=list(preflight.notes))
    summary.counts = dict.fromkeys(preflight.models, Counts())
    retries = pending.rejected_rows(preflight) if settings.retry_rejected else []
    with closing(pending.waves(preflight, settings, summary)) as later_waves:
        first_wave = list(islice(later_waves, 1))
        slices = [piece for unit in retries for piece in unit.slices]
        slices += [gap.piece for wave in first_wave for gap in wave.gaps]
        if slices and not cluster.has_cluster():
            check_fits_here(settings.compute)
        if dry_run:
            summary.add_rows(slices)
            summary.add_rows(gap.piece for wave in later_waves for gap in wave.gaps)
            summary.notes += planned_deletions(preflight, summary.rows)
            summary.notes += _planned_repairs(preflight)
        elif slices:
            sample_file = preflight.root / slices[0].file
            with cluster.connect():
                _run(
                    preflight,
                    settings,
                    summary,
                    sample_file,
                    retries,
                    chain(first_wave, later_waves),
                )
        elif (
            preflight.needs_cleanup
            or _planned_repairs(preflight)
            or rejections.review(preflight, settings).must_record
        ):
            with _claim(preflight, settings, summary):
                pass  # There is nothing to read, and the claim itself does the cleanup.
    if not dry_run:
        summary.notes += _work_left(preflight, settings, summary.unreadable.keys())
    if failures := list(_failures(preflight, settings, summary)):
        raise RunFailed("\n".join([str(summary), *failures]))
    return summary


def _planned_repairs(preflight: Preflight) -> list[str]:
    """Say what a run would mend in the stored results, apart from reading rows."""
    state, repairs = preflight.journal.state, []
    if parts := misplaced(state):
        repairs.append(f"would move {_describe_move(parts)}")
    if parts := lacking_columns(state):
        repairs.append(f"would add {_describe_columns(parts)}")
    if state.search_due:
        repairs.append("would search the tables for forgotten documents, and erase them")
    return repairs


def _describe_move(parts: Sequence[Part]) -> str:
    files = counted(sum(len(part.table_files) for part in parts), "result file")
    folder = posixpath.dirname(parts[0].documents_file)
    return f"{files} out of folders that pandas skips, as from {folder} to {layout.visible(folder)}"


def _describe_columns(parts: Sequence[Part]) -> str:
    tasks = " and ".join(sorted({part.task for part in parts}))
    rows = counted(sum(part.counts.rows for part in parts), "row")
    return f"this release's new columns, as nulls, to the stored {tasks} results of {rows}"


def _erase_forgotten(writer: Writer, summary: Summary) -> None:
    if writer.state.search_due:
        summary.notes += erasure.erase(writer).summary_lines()


@contextmanager
def _claim(preflight: Preflight, settings: ExtractSettings, summary: Summary) -> Iterator[Writer]:
    """Take over the OUTPUT, and finish whatever an earlier run left half done."""
    state, goal = preflight.journal.state, preflight.goal
    with claim(preflight.journal, str(preflight.root)) as writer:
        if goal.lost:
            writer.commit([], retired=sorted(goal.lost))
        if preflight.verified_files:
            writer.commit([], checked_files=preflight.verified_files)
        writer.retire(planner.files_by_part(state, preflight.dropped))
        writer.retire(planner.replaced(state, goal, goal.versions))
        if parts := misplaced(state):
            summary.notes.append(f"moved {_describe_move(parts)}")
        if lacking := lacking_columns(state):
            summary.notes.append(f"added {_describe_columns(lacking)}")
        writer.upgrade(list({part.name: part for part in [*parts, *lacking]}.values()))
        _erase_forgotten(writer, summary)
        yield writer
        if not summary.unreadable:  # A run that fails leaves its half-done files for the next.
            writer.retire(planner.doubled(state))
        _erase_forgotten(writer, summary)  # The run may have learned the text of a forgotten id.
        review = rejections.review(preflight, settings)
        if review.must_record:
            writer.commit([], batches=review.batches)


def _run(
    preflight: Preflight,
    settings: ExtractSettings,
    summary: Summary,
    sample_file: Location,
    retries: Sequence[planner.Unit],
    waves: Iterable[pending.Wave],
) -> None:
    """Process the rejected rows that are to be retried, and then each wave of pending work."""
    workers = gather(settings.compute, MAX_THREADS)
    check_shared(
        [sample_file, *(model / MANIFEST for model in preflight.models.values())],
        preflight.journal.output,
    )
    log.info("Extracting from %s on up to %s", preflight.root, workers)
    unit_rows = settings.unit_rows or (_GPU_UNIT_ROWS if workers.on_gpu else _CPU_UNIT_ROWS)
    with _claim(preflight, settings, summary) as writer, metered("rows") as meter:
        run = RunContext(
            run_id=writer.run_id,
            claim=writer.claim,
            root=preflight.root,
            output=writer.output,
            columns=settings.columns,
            unit_bytes=unit_rows * planner.ROW_BYTES,
            models=preflight.models,
            setups=preflight.goal.setups,
            forgotten=Forgotten(writer.state.forgotten),
            batch=writer.state.batches.open,
        )
        dispatcher = Dispatcher(run, workers, unit_rows, preflight.goal, writer, summary, meter)
        dispatcher.process(retries)
        for wave in waves:
            if settings.unit_rows:
                units = planner.cut(wave.gaps, unit_rows)
            else:
                units = _cut_for_replicas(wave.gaps, unit_rows, workers.count)
            dispatcher.process(units, wave.prefetch_next, wave.later_files)


def _cut_for_replicas(
    gaps: Sequence[planner.Gap], unit_rows: int, replicas: int
) -> list[planner.Unit]:
    """Cut gaps into enough units to reach every replica, each of which queues two units."""
    rows_per_unit = 1 + sum(gap.piece.rows * gap.weight for gap in gaps) // (2 * replicas - 1)
    if rows_per_unit <= unit_rows:
        return planner.cut(gaps, rows_per_unit)
    return planner.cut(gaps, unit_rows, first_rows=unit_rows // 10)


def _work_left(preflight: Preflight, settings: ExtractSettings, unreadable: Set[str]) -> list[str]:
    """Return the summary's notes on what the run has left for a later one."""
    state, goal, notes = preflight.journal.state, preflight.goal, []
    if settings.limit and (left := set(planner.unfinished(state, goal)) - unreadable):
        notes.append(f"--limit left rows for a later run, beginning in {min(left)}")
    for task in sorted(planner.outdated_tasks(state, goal)):
        notes.append(f"{task} still holds results of older versions; run its model too")
    return notes


def _failures(preflight: Preflight, settings: ExtractSettings, summary: Summary) -> Iterator[str]:
    """Yield each reason for the run to exit 1."""
    state, goal = preflight.journal.state, preflight.goal
    if summary.unreadable:
        yield summary.unreadable_files()
    if summary.dry_run:
        return
    for task in goal.setups:
        stored = sum((part.counts for part in state.parts.values() if part.task == task), Counts())
        if stored.rows and not stored.ok:
            yield f"No row is ok for {task}; check the column and the model"
    yield from rejections.review(preflight, settings).failures
