"""Hold stored rows to `max_rejected`, so that a failure repeats until its cause is dealt with.

The verdict comes from the ledger, and not from what this run has read. It therefore covers the rows
of an interrupted run, and those of an earlier run that failed.
"""

from collections import defaultdict
from typing import NamedTuple

from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.planning.preflight import Preflight
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Batches, Part, Unaccepted


class Review(NamedTuple):
    """The verdict on the open batch, and on the earlier ones that are still unaccepted."""

    failures: list[str]
    """A message for each batch that makes this run fail."""

    batches: Batches
    must_record: bool
    """Whether the ledger has to record `batches`."""


def review(preflight: Preflight, settings: ExtractSettings) -> Review:
    """Judge the batches by the rows that the ledger holds now."""
    state, goal = preflight.journal.state, preflight.goal
    parts: dict[tuple[str, int], list[Part]] = defaultdict(list)
    for part in state.parts.values():
        parts[part.task, part.batch_number].append(part)
    opened = [Unaccepted(task=task, batch=n) for task, n in parts if n == state.batches.open]

    failures, unaccepted, must_record = [], [], bool(opened)
    for batch in [*state.batches.unaccepted, *opened]:
        batch_parts = parts[batch.task, batch.batch]
        # Rows that were mended and read again have left the batch, and count as its good ones.
        rows = max(batch.rows, sum(part.counts.rows for part in batch_parts))
        rejected = sum(part.counts.rejected for part in batch_parts)
        if not rejected:
            continue
        files = {
            piece.file for part in batch_parts if part.counts.rejected for piece in part.slices
        }
        is_in_this_run = batch.task in goal.setups and not files.isdisjoint(goal.versions)
        if is_in_this_run and rejected <= settings.max_rejected * rows:
            must_record = True
            continue
        unaccepted.append(Unaccepted(task=batch.task, batch=batch.batch, rows=rows))
        if is_in_this_run:
            failures.append(_failure_message(batch.task, rejected, rows, settings.max_rejected))

    if failures and settings.limit and planner.unfinished(state, goal):
        # A few rows say little, so they are judged again with those that --limit has left.
        return Review(failures, state.batches, must_record=False)
    # An entry's number is above that of any batch so far, including those from before format 4.
    batches = Batches(open=preflight.journal.last + 1, unaccepted=tuple(unaccepted))
    return Review(failures, batches, must_record)


def _failure_message(task: str, rejected: int, rows: int, limit: float) -> str:
    return (
        f"{task} rejected {rejected / rows:.1%} of its rows in one run ({rejected:,} of {rows:,}), "
        f"over the limit of {limit:.1%}; documents/ has their reasons. Every run fails until you "
        "mend the files, mend the cause and give --retry-rejected, or accept the rejections by "
        "running once with a higher `max_rejected`"
    )
