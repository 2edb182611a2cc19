"""An experiment's CONFIG."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt

from ecre_models.config import Settings
from ray_jobs.config import Layer, read_file, resolve
from ray_jobs.io.storage import Location


class Row(Settings):
    dataset: str
    folds: list[int] = []
    splits: list[int] = []
    revisit: bool = False
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    recipe: str = "paper"
    settings: dict[str, Any] = {}
    """As for `ecre train`."""

    part: Literal["valid", "test"] = "test"
    candidates: str | None = None
    documents: int | None = None
    """How many are scored in the whole dataset, where no pinned hash vouches for a copy."""

    published: dict[str, float] = {}
    """F1, by the name of the figure."""


class Table(Settings):
    title: str
    figures: list[str] = Field(min_length=1)
    """The columns: names from `ecre evaluate --json`, or of a `--measure`."""

    every_row: dict[str, Any] = {}
    rows: dict[str, dict[str, Any] | None] = Field(min_length=1)


def read_table(file: Location) -> tuple[Table, dict[str, Row]]:
    table = resolve(Table, [read_file(file)])
    shared = Layer(f"{file}, every_row", table.every_row)
    rows = {
        name: resolve(Row, [shared, Layer(f"{file}, row {name}", own or {})])
        for name, own in table.rows.items()
    }
    return table, rows
