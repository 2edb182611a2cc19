"""What a run would delete from the tables, for `--dry-run`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set

import pyarrow.compute as pc

from ray_jobs.extraction.planning.preflight import Preflight
from ray_jobs.io import parquet
from ray_jobs.io.storage import in_parallel
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Part
from ray_jobs.wording import counted, first_lines

_MAX_FILES = 20


def planned_deletions(preflight: Preflight, files_to_read: Iterable[str]) -> list[str]:
    """Return lines that say which stored results a run would delete, for each task and model."""
    state, goal = preflight.journal.state, preflight.goal
    retiring: dict[str, set[str]] = defaultdict(set)
    for inputs_by_part in (
        planner.superseded(state, goal, files_to_read),
        planner.replaced(state, goal, goal.versions),
        planner.files_by_part(state, preflight.dropped),
        {name: files - goal.versions.keys() for name, files in planner.doubled(state).items()},
        {name: {piece.file for piece in state.parts[name].slices} for name in goal.lost},
    ):
        for name, files in inputs_by_part.items():
            if files:
                retiring[name] |= files

    parts = [state.parts[name] for name in retiring]
    sizes = in_parallel(lambda part: _size(preflight, part, retiring[part.name]), parts)
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    inputs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for part, (rows, findings) in zip(parts, sizes, strict=True):
        totals[part.task, part.setup.model].update(rows=rows, findings=findings)
        inputs[part.task, part.setup.model] |= retiring[part.name]

    lines = []
    for (task, model), total in sorted(totals.items()):
        names = sorted(inputs[task, model])
        lines.append(
            f"would delete {counted(total['findings'], 'finding')} of {task}, which model {model} "
            f"stored for {counted(total['rows'], 'row')} of {counted(len(names), 'file')}:"
        )
        lines += first_lines(_MAX_FILES, names, "other file")
    return lines


def _size(preflight: Preflight, part: Part, files: Set[str]) -> tuple[int, int]:
    """Return how many rows of these input files a part holds, and how many findings."""
    if all(piece.file in files for piece in part.slices):
        return part.counts.rows, part.counts.findings
    documents = parquet.read(preflight.journal.output / part.documents_file)
    selected = documents.filter(pc.field("source_file").isin(files))
    return len(selected), sum(selected["findings"].to_pylist())
