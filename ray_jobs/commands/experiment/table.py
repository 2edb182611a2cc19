"""An experiment's CONFIG."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt

from ecre_models.config import Settings
from ray_jobs.config import Layer, read_file, resolve
from ray_jobs.io.storage import Location


class ExperimentRow(Settings):
    """One row of a results table: a dataset and settings, to run on some folds and seeds."""

    dataset: str
    folds: list[int] = []
    splits: list[int] = []
    revisit: bool = False
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    recipe: str = "paper"
    settings: dict[str, Any] = {}
    """These are the settings that `ecre train` takes."""

    part: Literal["valid", "test"] = "test"
    candidates: str | None = None
    documents: int | None = None
    """The number of documents to score, which shows that a copy with no pinned hash is whole."""

    published: dict[str, float] = {}
    """The published F1, by the name of the metric."""


class ExperimentTable(Settings):
    """A results table, as its YAML file describes it."""

    title: str
    figures: list[str] = Field(min_length=1)
    """The columns: names from `ecre evaluate --json`, or of a `--measure`."""

    every_row: dict[str, Any] = {}
    rows: dict[str, dict[str, Any] | None] = Field(min_length=1)


def read_table(file: Location) -> tuple[ExperimentTable, dict[str, ExperimentRow]]:
    """Return a table, and its rows with `every_row` applied."""
    table = resolve(ExperimentTable, [read_file(file)])
    shared = Layer(f"{file}, every_row", table.every_row)
    rows = {
        name: resolve(ExperimentRow, [shared, Layer(f"{file}, row {name}", own or {})])
        for name, own in table.rows.items()
    }
    return table, rows
