"""The last stage, which writes a unit's results as Parquet files in staging."""

import pyarrow as pa

from ecre_models.tasks.base import RESULTS_VERSION
from ecre_models.tasks.registry import TASKS
from ray_jobs.extraction.run import RunContext, Work
from ray_jobs.ledger.entries import Part
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.files.schemas import (
    DIGESTS_SCHEMA,
    DOCUMENTS,
    DocumentRow,
    kept_names,
    schema_of,
)
from ray_jobs.ledger.files.staging import stage


def write(run: RunContext, work: Work) -> None:
    """Stage one part for each of a unit's tasks, and add the parts to the work."""
    if not work.slices:  # The unit was split, or none of its files could be read.
        return
    for task, results in work.results.items():
        name = layout.new_name(run.claim)
        files = layout.files_of(name, task, work.slices[0].file)
        part = Part(
            name=name,
            task=task,
            setup=run.setups[task],
            results_version=RESULTS_VERSION,
            tables_version=TASKS[task].tables_version,
            hardware=work.hardware,
            encoding=run.columns.encoding,
            slices=work.slices,
            files=files,
            counts=stage(run.output, files, _tables(run, work, task)),
            batch=run.batch,
        )
        work.parts.append(part)
        work.reasons.update((task, r.status, r.reason) for r in results if r.reason)
    work.origins, work.results = [], {}


def _tables(run: RunContext, work: Work, task: str) -> list[pa.Table]:
    """Return a part's tables in the order of `Part.files`."""
    rows: dict[str, list[dict[str, object]]] = {table: [] for table in layout.tables_of(task)}
    names = {table: kept_names(dict(run.kept_columns), table) for table in rows}
    model = {"model": run.setups[task].model}
    for origin, result in zip(work.origins, work.results[task], strict=True):
        shared = {table: origin.columns(names[table]) | model for table in rows}
        for row in (*result.findings, *result.other_rows):
            rows[row.table].append(shared[row.table] | row.model_dump())
        document = DocumentRow(
            task=task,
            status=result.status,
            reason=result.reason,
            findings=len(result.findings),
            run_id=run.run_id,
        )
        rows[DOCUMENTS].append(shared[DOCUMENTS] | document.model_dump())
    tables = [
        pa.Table.from_pylist(table_rows, schema_of(table, run.kept_columns))
        for table, table_rows in rows.items()
    ]
    digests = pa.Table.from_pylist([origin._asdict() for origin in work.origins], DIGESTS_SCHEMA)
    return [*tables, digests]
