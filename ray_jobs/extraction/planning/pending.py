"""What a run has to do, found out in waves, so that the work starts before every file is opened."""

import re
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import pyarrow.compute as pc

from ecre_models.errors import InputError
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.planning.preflight import Preflight
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.io import parquet
from ray_jobs.io.columns import Size
from ray_jobs.io.storage import REQUESTS_AT_ONCE, in_parallel
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Part, Slice
from ray_jobs.ledger.files.staging import row_positions

WAVES = (1_000, 10_000, 50_000)
"""How many files each has. The last size repeats."""


@dataclass(frozen=True)
class Wave:
    gaps: list[planner.Gap]
    look_ahead: Callable[[], object]
    """Has the next wave's files opened in the background, which would slow this one's start."""

    later_files: int


def waves(
    preflight: Preflight, settings: ExtractSettings, summary: Summary
) -> Generator[Wave, None, None]:
    """Only those that have uncovered rows."""
    state, goal, left = preflight.journal.state, preflight.goal, settings.limit
    files, pool = iter(preflight.unfinished), ThreadPoolExecutor(REQUESTS_AT_ONCE)

    def inspect(file: str) -> Size | Exception:
        location = preflight.root / file
        if re.search("[\ud800-\udfff]", file):
            return InputError(f"the name of {str(location)!r} is not UTF-8; rename it")
        try:
            return settings.columns.inspect(location, preflight.extra, (), goal.versions[file])
        except (InputError, OSError) as problem:
            return problem
        except Exception as error:  # Damage can surface as any error, and must stop no other file.
            return InputError(f"{location} cannot be read ({error!r}); mend it or move it away")

    def begin(wave: int) -> dict[str, Future[Size | Exception]]:
        size = 0 if left == 0 else WAVES[min(wave, len(WAVES) - 1)]
        return {file: pool.submit(inspect, file) for file in islice(files, size)}

    try:
        wave, opening, later = 0, begin(0), len(preflight.unfinished)
        while opening:
            opened = {file: future.result() for file, future in opening.items()}
            sizes = {file: size for file, size in opened.items() if isinstance(size, Size)}
            problems = {file: str(p) for file, p in opened.items() if file not in sizes}
            has_worked = wave or preflight.has_results or any(size.rows for size in sizes.values())
            if problems and not has_worked:
                raise InputError(next(iter(problems.values())))  # Likelier a wrong path or column.
            summary.add_unreadable(problems)
            extents = {file: (size.rows, size.row_bytes) for file, size in sizes.items()}
            gaps = planner.gaps(state, goal, extents, left)
            for gap in gaps:
                summary.optional_columns |= sizes[gap.piece.file].optional_columns
            left = None if left is None else left - sum(gap.piece.rows for gap in gaps)
            wave, later = wave + 1, later - len(opened)
            look_ahead = cache(partial(begin, wave))
            if gaps:
                yield Wave(gaps, look_ahead, 0 if left == 0 else later)
            opening = look_ahead()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def rejected_rows(preflight: Preflight) -> list[planner.Unit]:
    """A unit for each stored part that has rejected rows of INPUT's files as they are now."""
    state, goal = preflight.journal.state, preflight.goal
    parts: dict[str, dict[str, Slice]] = {}
    for file in goal.versions:
        for task in goal.setups:
            for part, piece in planner.current(state, goal, file, task):
                if part.counts.rejected:
                    parts.setdefault(part.name, {})[file] = piece

    def unit(part: Part) -> planner.Unit:
        documents = parquet.read(preflight.journal.output / part.documents_file)
        positions = sorted(row_positions(documents.filter(pc.field("status") == "rejected")))
        slices = [
            Slice(file, piece.version, piece.file_rows, row, row + 1)
            for file, row in positions
            if (piece := parts[part.name].get(file))
        ]
        return planner.Unit((part.task,), slices, is_retry=True)

    return [unit for unit in in_parallel(unit, [state.parts[n] for n in parts]) if unit.slices]
