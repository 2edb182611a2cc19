"""Count an OUTPUT's rows and sample its documents, a few files at a time."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ecre_models.render.cards import MOST_LINKS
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


class Sampled(NamedTuple):
    """A document that has findings."""

    rank: bytes
    file: str
    row: int
    part: Part
    findings: list[dict[str, Any]]
    """The best."""

    count_of_findings: int


@dataclass
class Tally:
    """Of one task, over the parts that were read."""

    is_whole: bool = True
    rows: int = 0
    with_findings: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    scores: list[int] = field(default_factory=lambda: [0] * BINS)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    sample: list[Sampled] = field(default_factory=list)


def tally(status: Status, task: type[AnyTask], parts: Sequence[Part], size: int) -> Tally:
    """The sample is the `size` documents with the lowest hashes, so it is the same each time."""
    total, label = Tally(len(parts) <= MOST_PARTS), task.finding_type.label_field
    for part, (findings, documents) in _tables(status, parts):
        total.rows += len(documents)
        total.labels.update(filter(None, findings[label].to_pylist()) if label else ())
        bins = (findings["score"].to_numpy() * BINS).astype(int).clip(0, BINS - 1)
        total.scores = (np.bincount(bins, minlength=BINS) + total.scores).tolist()
        for row in documents.filter(pc.field("reason").is_valid()).to_pylist():
            key = row["status"], row["reason"]
            is_listed = key in total.reasons or len(total.reasons) < _MOST_REASONS
            total.reasons[key if is_listed else (row["status"], "other reasons")] += 1

        places = row_positions(documents.filter(pc.field("findings") > 0))
        total.with_findings += len(places)
        for rank, file, row in heapq.nsmallest(size, ((_rank(*p), *p) for p in places)):
            if len(total.sample) == size and rank > total.sample[-1].rank:
                break
            own = findings.filter(
                (pc.field("source_file") == file) & (pc.field("source_row") == row)
            )
            best = np.sort(np.argsort(-own["score"].to_numpy(), kind="stable")[:MOST_LINKS])
            total.sample.append(
                Sampled(rank, file, row, part, own.take(best).to_pylist(), len(own))
            )
            total.sample = sorted(total.sample, key=lambda one: one.rank)[:size]
    return total


def _rank(*place: object) -> bytes:
    return hashlib.blake2b(repr(place).encode(), digest_size=8).digest()


def _tables(status: Status, parts: Sequence[Part]) -> Iterator[tuple[Part, list[pa.Table]]]:
    def read(part: Part) -> list[pa.Table]:
        surplus: Set[str] = status.surplus.get(part.name, set())
        current = ~pc.field("source_file").isin(pa.array(surplus, pa.string()))
        try:
            files = part.findings_file, part.documents_file
            return [parquet.read(status.output / file).filter(current) for file in files]
        except FileNotFoundError as error:
            raise RunFailed(
                f"a result file is gone ({error}); try again once no run is changing "
                f"{status.output}, or mend it with `ecre extract --replace`"
            ) from None

    chosen = heapq.nsmallest(MOST_PARTS, parts, key=lambda part: _rank(part.name))
    with metered("result files") as meter:
        for start in range(0, len(chosen), _PARTS_AT_ONCE):
            meter.show(start, len(chosen))
            some = chosen[start : start + _PARTS_AT_ONCE]
            yield from zip(some, in_parallel(read, some), strict=True)
