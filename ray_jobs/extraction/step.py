"""A model as one step of the user's own Ray Data pipeline."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import pyarrow as pa
import ray

from ecre_models.errors import InputError
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats.rows import match_columns
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger.files.schemas import columns_of
from ray_jobs.runtime import private_names
from ray_jobs.runtime.resources.compute import Compute


class ExtractStep:
    """A callable class for `Dataset.map_batches` that applies one model to each row.

    It uses the actor's GPU if it has one, or else its CPUs. Each row gains a list of findings,
    named as the task's table is, and `TABLE_status` and `TABLE_reason`. Where the row has such a
    column already, as labelled rows do, the new names start with `found_`.
    """

    def __init__(
        self,
        model: str | PathLike[str],
        text_column: str = "text",
        ignore_columns: Sequence[str] = (),
    ) -> None:
        from ecre_models.extractor import Extractor

        resources = ray.get_runtime_context().get_assigned_resources()
        threads = max(int(resources.get("CPU", 1)), 1)
        compute = Compute(device="gpu" if resources.get("GPU") else "cpu", threads=threads)
        self._extractor = Extractor.load(open_model(Location.of_model(model)), compute.claim())
        self._columns = Columns(text=text_column, ignore=ignore_columns)

    def __call__(self, batch: Any) -> pa.Table:
        table = private_names.batch_to_arrow(batch)
        task, columns, present = self._extractor.task, self._columns, set(table.column_names)
        wanted = columns.of_fields(task.input_columns).values()
        matches = match_columns(table.column_names, wanted, "the dataset")
        if matches.keys().isdisjoint(columns.of_fields(()).values()):
            raise InputError(f"the rows have no column `{columns.text}`; give text_column")
        rows = table.select(list(matches.values())).rename_columns(list(matches))
        featurized = task.read_all(
            rows.to_pylist(), lambda row: columns.document(row, task.input_columns)
        )
        results = self._extractor.run(featurized)

        for row_type in (task.finding_type, *task.other_row_types):
            list_type = pa.list_(pa.struct(columns_of(row_type)))
            added = {"": pa.array([result.rows(row_type) for result in results], list_type)}
            if row_type is task.finding_type:
                added["_status"] = pa.array([result.status for result in results], pa.string())
                added["_reason"] = pa.array([result.reason for result in results], pa.string())
            name = row_type.table
            while present & {name + ending for ending in added}:
                name = f"found_{name}"
            for ending, values in added.items():
                table = table.append_column(name + ending, values)
        return table
