"""What every stage knows of a run, and what one stage hands to the next."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.results import Result
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.forgetting.forgotten import Forgotten
from ray_jobs.io.columns import Columns
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger.entries import Kept, Part, Setup, Slice
from ray_jobs.ledger.planner import Unit


@dataclass(frozen=True)
class RunContext:
    run_id: str
    claim: int
    root: Location
    output: Location
    columns: Columns
    unit_bytes: int
    """The size that the planner aims at. A unit of over twice this is split."""

    models: Mapping[str, Location]
    setups: Mapping[str, Setup]
    forgotten: Forgotten
    batch: int

    @property
    def kept_columns(self) -> tuple[Kept, ...]:
        return next(iter(self.setups.values())).kept_columns

    def checkpoint(self, task: str) -> Checkpoint:
        """The model that the driver planned with."""
        checkpoint = open_model(self.models[task])
        if checkpoint.hash != self.setups[task].model:
            raise RunFailed(
                f"{self.models[task]} changed during the run; run the same command again"
            )
        return checkpoint


class RowOrigin(NamedTuple):
    doc_id: str
    source_file: str
    source_row: int
    kept: dict[str, object]
    text_digest: str | None

    def columns(self) -> dict[str, object]:
        """Return the values that each row from this source has in every table."""
        position = {"source_file": self.source_file, "source_row": self.source_row}
        return {"doc_id": self.doc_id, **position, **self.kept}


@dataclass
class Work:
    """A unit on its way. Each stage fills in its fields, and empties those that it has used up."""

    unit: Unit

    smaller_units: list[Unit] = field(default_factory=list)
    """What to run in its position, if it turned out too large. Nothing else is filled in then."""

    id_hashes: bytearray = field(default_factory=bytearray)
    """Of the rows' own ids, for `RepeatedIds`."""

    slices: list[Slice] = field(default_factory=list)
    """Those of the unit's that could be read."""

    unreadable: dict[str, str] = field(default_factory=dict)
    """What is wrong with the file of each other one."""

    forgotten_rows: int = 0
    identified: dict[str, str] = field(default_factory=dict)
    """The digest of the text of each row that was left out for its `FILE:ROW` id."""

    sources: list[RowOrigin] = field(default_factory=list)
    featurized: dict[str, list[Any]] = field(default_factory=dict)
    """For each task, a passage or an `Excluded` for each source."""

    results: dict[str, list[Result]] = field(default_factory=dict)
    hardware: str = ""
    effort: dict[tuple[str, str], tuple[int, float]] = field(default_factory=dict)
    """The tokens and the seconds of each task and turn."""

    parts: list[Part] = field(default_factory=list)
    reasons: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """How often each task, status and reason occurred."""
