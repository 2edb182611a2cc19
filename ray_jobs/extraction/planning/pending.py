"""Find a run's pending work in waves of files, so that it starts before every file is opened."""

import re
from collections import defaultdict
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

import pyarrow.compute as pc

from ecre_models.errors import InputError
from ray_jobs.errors import StorageFailed
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.planning.preflight import Preflight
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.io import parquet
from ray_jobs.io.columns import Size
from ray_jobs.io.storage import REQUESTS_AT_ONCE, in_parallel
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Slice
from ray_jobs.ledger.files.staging import row_positions

WAVE_SIZES = (1_000, 10_000, 50_000)
"""The number of files in each wave. The last size repeats."""


@dataclass(frozen=True)
class Wave:
    """The pending rows of some input files, which are planned and processed together."""

    gaps: list[planner.Gap]
    prefetch_next: Callable[[], object]
    """Starts opening the next wave's files. An early call would slow this wave's start."""

    later_files: int
    """The number of files that later waves will open."""


def waves(
    preflight: Preflight, settings: ExtractSettings, summary: Summary
) -> Generator[Wave, None, None]:
    """Yield the waves that have pending rows, and add unreadable files to the summary."""
    state, goal, rows_left = preflight.journal.state, preflight.goal, settings.limit
    files, pool = iter(preflight.unfinished), ThreadPoolExecutor(REQUESTS_AT_ONCE)

    def inspect(file: str) -> Size | str:
        """Return a file's size or its problem. An error's traceback would keep its rows alive."""
        location = preflight.root / file
        if re.search("[\ud800-\udfff]", file):
            return f"the name of {str(location)!r} is not UTF-8; rename it"
        try:
            return settings.columns.inspect(
                location, preflight.optional_columns, (), goal.versions[file]
            )
        except StorageFailed:
            raise
        except (InputError, OSError) as problem:
            return str(problem)
        except Exception as error:  # Damage can surface as any error, and must stop no other file.
            return f"{location} cannot be read ({error!r}); mend it or move it away"

    def start_opening(wave: int) -> dict[str, Future[Size | str]]:
        size = 0 if rows_left == 0 else WAVE_SIZES[min(wave, len(WAVE_SIZES) - 1)]
        return {file: pool.submit(inspect, file) for file in islice(files, size)}

    try:
        wave, opening, unopened = 0, start_opening(0), len(preflight.unfinished)
        while opening:
            opened = {file: future.result() for file, future in opening.items()}
            sizes = {file: size for file, size in opened.items() if isinstance(size, Size)}
            problems = {file: p for file, p in opened.items() if isinstance(p, str)}
            has_worked = (
                wave > 0 or preflight.has_results or any(size.rows for size in sizes.values())
            )
            if problems and not has_worked:
                # When no file has ever worked, the likely cause is a wrong path or column.
                raise InputError(next(iter(problems.values())))
            summary.add_unreadable(problems)
            extents = {file: (size.rows, size.row_bytes) for file, size in sizes.items()}
            gaps = planner.gaps(state, goal, extents, rows_left)
            for gap in gaps:
                summary.optional_columns |= sizes[gap.piece.file].optional_columns
            if rows_left is not None:
                rows_left -= sum(gap.piece.rows for gap in gaps)
            wave, unopened = wave + 1, unopened - len(opened)
            prefetch_next = cache(partial(start_opening, wave))
            if gaps:
                yield Wave(gaps, prefetch_next, 0 if rows_left == 0 else unopened)
            opening = prefetch_next()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def rejected_rows(preflight: Preflight) -> list[planner.Unit]:
    """Return a unit for each stored part that has rejected rows of INPUT's current files."""
    state, goal = preflight.journal.state, preflight.goal
    slices_by_part: dict[str, dict[str, Slice]] = defaultdict(dict)
    for file in goal.versions:
        for task in goal.setups:
            for part, piece in planner.current_results(state, goal, file, task):
                if part.counts.rejected:
                    slices_by_part[part.name][file] = piece

    def retry_unit(name: str) -> planner.Unit:
        part, by_file = state.parts[name], slices_by_part[name]
        documents = parquet.read(preflight.journal.output / part.documents_file)
        rejected = row_positions(documents.filter(pc.field("status") == "rejected"))
        slices = [
            replace(by_file[file], start=row, stop=row + 1)
            for file, row in sorted(rejected)
            if file in by_file
        ]
        return planner.Unit((part.task,), slices, is_retry=True)

    return [unit for unit in in_parallel(retry_unit, slices_by_part) if unit.slices]
