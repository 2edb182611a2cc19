"""Count an OUTPUT's rows and sample its documents, a few files at a time."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ecre_models.tasks.base import AnyTask
from ray_jobs.commands.status import Status
from ray_jobs.errors import RunFailed
from ray_jobs.io import parquet
from ray_jobs.io.storage import in_parallel
from ray_jobs.ledger.entries import Part
from ray_jobs.ledger.files.staging import row_positions
from ray_jobs.runtime.progress import metered

BINS = 20
MOST_PARTS = 1000
_MOST_REASONS = 1000
_PARTS_AT_ONCE = 8


class SampledDocument(NamedTuple):
    """A document that the page shows, with its rows of the findings table."""

    rank: bytes
    file: str
    row: int
    part: Part
    findings: pa.Table


@dataclass
class Tally:
    """One task's counts and sampled documents, from the result files that were read."""

    is_whole: bool = True
    rows: int = 0
    with_findings: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    scores: list[int] = field(default_factory=lambda: [0] * BINS)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    sample: list[SampledDocument] = field(default_factory=list)


def tally(status: Status, task: type[AnyTask], parts: Sequence[Part], size: int) -> Tally:
    """Count a task's labels, scores and reasons, and sample its documents with findings.

    The sample is the `size` documents with the lowest hashes, so it is the same each time.
    """
    total = Tally(is_whole=len(parts) <= MOST_PARTS)
    label = task.finding_type.label_field
    for part, (findings, documents) in _tables(status, parts):
        total.rows += len(documents)
        if label:
            total.labels.update(filter(None, findings[label].to_pylist()))
        bins = (findings["score"].to_numpy() * BINS).astype(int).clip(0, BINS - 1)
        total.scores = (np.bincount(bins, minlength=BINS) + total.scores).tolist()
        for row in documents.filter(pc.field("reason").is_valid()).to_pylist():
            key = row["status"], row["reason"]
            is_listed = key in total.reasons or len(total.reasons) < _MOST_REASONS
            total.reasons[key if is_listed else (row["status"], "other reasons")] += 1

        positions = row_positions(documents.filter(pc.field("findings") > 0))
        total.with_findings += len(positions)
        ranked = ((_rank(file, row), file, row) for file, row in positions)
        for rank, file, row in heapq.nsmallest(size, ranked):
            if len(total.sample) == size and rank > total.sample[-1].rank:
                break
            is_own = (pc.field("source_file") == file) & (pc.field("source_row") == row)
            total.sample.append(SampledDocument(rank, file, row, part, findings.filter(is_own)))
            total.sample = sorted(total.sample, key=lambda one: one.rank)[:size]
    return total


def _rank(*key: object) -> bytes:
    return hashlib.blake2b(repr(key).encode(), digest_size=8).digest()


def _tables(status: Status, parts: Sequence[Part]) -> Iterator[tuple[Part, list[pa.Table]]]:
    def read(part: Part) -> list[pa.Table]:
        surplus: Set[str] = status.surplus.get(part.name, set())
        current = ~pc.field("source_file").isin(pa.array(surplus, pa.string()))
        try:
            files = part.findings_file, part.documents_file
            tables = [parquet.read(status.output / file).filter(current) for file in files]
        except FileNotFoundError as error:
            raise RunFailed(
                f"a result file is gone ({error}); try again once no run is changing "
                f"{status.output}, or mend it with `ecre extract --replace`"
            ) from None
        # In an older file, a kept column may have the name of a new column.
        kept = len(part.setup.kept_columns)
        return [table.select(range(table.num_columns - kept)) for table in tables]

    chosen = heapq.nsmallest(MOST_PARTS, parts, key=lambda part: _rank(part.name))
    with metered("result files") as meter:
        for start in range(0, len(chosen), _PARTS_AT_ONCE):
            meter.show(start, len(chosen))
            batch = chosen[start : start + _PARTS_AT_ONCE]
            yield from zip(batch, in_parallel(read, batch), strict=True)
