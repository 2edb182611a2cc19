"""The context that all stages of a run share, and the data that one stage hands to the next."""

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
    """The facts about one extraction run that every worker is given."""

    run_id: str
    claim: int
    """The number of the ledger entry with which the run began."""

    root: Location
    output: Location
    columns: Columns
    unit_bytes: int
    """The size that the planner aims at. A unit of over twice this is split."""

    models: Mapping[str, Location]
    setups: Mapping[str, Setup]
    forgotten: Forgotten
    batch: int
    """The number of the group of rows that `max_rejected` is checked against. See `Batches`."""

    @property
    def kept_columns(self) -> tuple[Kept, ...]:
        """The input columns that are copied into the tables, which are the same for every task."""
        return next(iter(self.setups.values())).kept_columns

    def checkpoint(self, task: str) -> Checkpoint:
        """Open a task's model, and fail unless it is the one that the driver planned with."""
        checkpoint = open_model(self.models[task])
        if checkpoint.hash != self.setups[task].model:
            raise RunFailed(
                f"{self.models[task]} changed during the run; run the same command again"
            )
        return checkpoint


class RowOrigin(NamedTuple):
    """The identity of an input row, with the values that are copied from it."""

    doc_id: str
    source_file: str
    source_row: int
    kept: dict[str, object]
    text_digest: str | None

    def columns(self, names: Mapping[str, str]) -> dict[str, object]:
        """Return the values that all of this input row's results have in one table.

        `names` gives the name that each kept column has in that table.
        """
        position = {"source_file": self.source_file, "source_row": self.source_row}
        kept = {names[name]: value for name, value in self.kept.items()}
        return {"doc_id": self.doc_id, **position, **kept}


@dataclass
class Work:
    """A unit and its data, as they pass through the pipeline.

    Each stage fills in its own fields, and empties those that it has used up.
    """

    unit: Unit

    smaller_units: list[Unit] = field(default_factory=list)
    """The units to run instead, if this one turned out too large. The other fields stay empty."""

    id_hashes: bytearray = field(default_factory=bytearray)
    """The hashes of the rows' own ids, for `RepeatedIds`."""

    slices: list[Slice] = field(default_factory=list)
    """The unit's slices that could be read."""

    unreadable: dict[str, str] = field(default_factory=dict)
    """The problem with each file that could not be read."""

    forgotten_rows: int = 0
    learned_texts: dict[str, str] = field(default_factory=dict)
    """The digest of the text of each row that was left out for its `FILE:ROW` id."""

    origins: list[RowOrigin] = field(default_factory=list)
    featurized: dict[str, list[Any]] = field(default_factory=dict)
    """For each task, the features of each row, or an `Excluded` if the row has none."""

    results: dict[str, list[Result]] = field(default_factory=dict)
    hardware: str = ""
    usage: dict[tuple[str, str], tuple[int, float]] = field(default_factory=dict)
    """The tokens and the seconds that each task's model used in each of its turns."""

    parts: list[Part] = field(default_factory=list)
    reasons: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """How often each task, status and reason occurred."""
