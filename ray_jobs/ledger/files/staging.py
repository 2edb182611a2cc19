"""Put a part's files where a commit looks for them: new ones, or stored ones with rows changed."""

from collections.abc import Sequence, Set

import pyarrow as pa
import pyarrow.compute as pc

from ecre_models.tasks.registry import TASKS
from ray_jobs.io import parquet
from ray_jobs.io.storage import Location
from ray_jobs.ledger.entries import DIGESTS, Counts, Kept, Part
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.files.schemas import schema_of

RowPosition = tuple[str, int]
"""An input file, and the number of a row in it."""


def stage(output: Location, files: Sequence[str], tables: Sequence[pa.Table]) -> Counts:
    """Write a part's tables to staging, and return its counts."""
    for file, table in zip(files, tables, strict=True):
        layout.staged(output, file).write(parquet.encode(table))
    findings, documents, *_ = tables
    statuses = documents["status"].value_counts().to_pylist()
    return Counts(findings=len(findings), **{row["values"]: row["counts"] for row in statuses})


def without_files(output: Location, claim: int, part: Part, inputs: Set[str]) -> Part | None:
    """Stage a copy of a part without some input files, or return None if nothing is left."""
    slices = [piece for piece in part.slices if piece.file not in inputs]
    if not slices:
        return None
    others = ~pc.field("source_file").isin(inputs)
    tables = [parquet.read(output / file).filter(others) for file in part.files]
    return _restaged(output, claim, part.model_copy(update={"slices": slices}), tables)


def without_rows(output: Location, claim: int, part: Part, positions: Set[RowPosition]) -> Part:
    """Stage a copy of a part without some rows' results.

    The copy still covers those rows, so that no later run takes them for pending.
    """
    tables = [_without(parquet.read(output / file), positions) for file in part.files]
    return _restaged(output, claim, part, tables)


def upgraded(output: Location, claim: int, part: Part) -> Part:
    """Stage a copy of a part with the same rows, in this release's tables, columns and folders."""
    stored = {layout.folder_of(file): parquet.read(output / file) for file in part.files}
    kept = part.setup.kept_columns
    tables = [_with_schema(stored.get(table), table, kept) for table in layout.tables_of(part.task)]
    if DIGESTS in stored:
        tables.append(stored[DIGESTS])
    files = layout.files_of(part.name, part.task, part.slices[0].file)[: len(tables)]
    changes = {"files": files, "tables_version": TASKS[part.task].tables_version}
    return _restaged(output, claim, part.model_copy(update=changes), tables)


def amended(output: Location, claim: int, part: Part, patch: Part) -> Part:
    """Stage a copy of a part in which a staged patch's results replace some rows."""
    positions = covered_positions(patch)
    patch_files = {layout.folder_of(file): file for file in patch.files}
    tables = []
    # The patch may have files that an older part lacks. They would cover too few of its rows.
    for old in part.files:
        new = patch_files[layout.folder_of(old)]
        kept = _without(parquet.read(output / old), positions)
        tables.append(pa.concat_tables([kept, parquet.read(layout.staged(output, new))]))
    return _restaged(output, claim, part, tables)


def covered_positions(part: Part) -> set[RowPosition]:
    """Return the position of every input row in a part's slices, including erased ones."""
    return {(piece.file, row) for piece in part.slices for row in range(piece.start, piece.stop)}


def row_positions(table: pa.Table) -> list[RowPosition]:
    """Return the input position of each row of a result table."""
    return list(zip(table["source_file"].to_pylist(), table["source_row"].to_pylist(), strict=True))


def _with_schema(stored: pa.Table | None, table: str, kept: Sequence[Kept]) -> pa.Table:
    """Return stored rows with nulls in the table's new columns. A new table has no rows."""
    schema = schema_of(table, kept)
    if stored is None:
        return schema.empty_table()
    # The kept columns come last, and may have had the name of a new column.
    own = stored.column_names[: stored.num_columns - len(kept)]
    renamed = stored.rename_columns([*own, *schema.names[len(schema) - len(kept) :]])
    return pa.concat_tables([schema.empty_table(), renamed], promote_options="default")


def _without(table: pa.Table, positions: Set[RowPosition]) -> pa.Table:
    return table.filter(
        pa.array([position not in positions for position in row_positions(table)], pa.bool_())
    )


def _restaged(output: Location, claim: int, part: Part, tables: Sequence[pa.Table]) -> Part:
    name = layout.new_name(claim)
    files = layout.renamed(part.files, name)
    counts = stage(output, files, tables)
    changes = {"name": name, "files": files, "counts": counts, "batch": part.batch_number}
    return part.model_copy(update=changes)
