"""The output tables' schemas, derived from the tasks' row types and the kept columns."""

import re
from collections.abc import Collection, Sequence
from typing import get_args

import pyarrow as pa

from ecre_models.data.records import Record
from ecre_models.tasks.registry import TASKS
from ray_jobs.ledger.entries import Kept

DOCUMENTS = "documents"
KEPT_TYPES = {
    "string": pa.string(),
    "int64": pa.int64(),
    "double": pa.float64(),
    "bool": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamp_utc": pa.timestamp("us", "UTC"),
}
_FIELD_TYPES: dict[object, pa.DataType] = {str: pa.string(), int: pa.int32(), float: pa.float32()}
_ORIGIN = {
    "doc_id": pa.string(),
    "source_file": pa.string(),
    "source_row": pa.int64(),
    "model": pa.string(),
}
_RESERVED_IN_EVERY_TABLE = re.compile(
    r"doc_id|source_file|source_row|model|task|status|reason|findings|run_id|score|category"
    r"|relation|rethink_probability|(emotion|cause)_(index|text|start|end|probability)"
    r"|(subject|object)(_turn|_start|_end)?"
)
"""These are the columns of the first three tables. Stored outputs depend on this exact set."""


class DocumentRow(Record):
    """A row of `documents/`, which says what one task made of one input row."""

    task: str
    status: str
    reason: str | None
    findings: int
    run_id: str


def columns_of(record: type[Record]) -> dict[str, pa.DataType]:
    """Return the Arrow type of each of a record's fields."""
    columns = {}
    for name, field in record.model_fields.items():
        members = get_args(field.annotation)  # For `str | None`, the first is `str`.
        kind = members[0] if members else field.annotation
        if kind not in _FIELD_TYPES or name in _ORIGIN:
            raise TypeError(
                f"{record.__name__}.{name} has to be a str, an int or a float, "
                f"with another name than {', '.join(_ORIGIN)}"
            )
        columns[name] = _FIELD_TYPES[kind]
    return columns


def _schemas() -> dict[str, pa.Schema]:
    schemas = {DOCUMENTS: pa.schema(_ORIGIN | columns_of(DocumentRow))}
    for task in TASKS.values():
        for row_type in (task.finding_type, *task.other_row_types):
            if row_type.table in schemas:
                raise TypeError(f"two tables are called {row_type.table}; rename one")
            schemas[row_type.table] = pa.schema(_ORIGIN | columns_of(row_type))
    return schemas


SCHEMAS = _schemas()
DIGESTS_SCHEMA = pa.schema(
    {"source_file": pa.string(), "source_row": pa.int64(), "text_digest": pa.string()}
)
"""The schema of the files in `_digests/`, which are not meant for users."""


def column_name(name: str, table: str) -> str:
    """Return the name that a kept column or a partition key has in one table.

    A table's new columns rename nothing in the other tables, whose stored files have the old names.
    """
    folded = name.lower()
    is_taken = _RESERVED_IN_EVERY_TABLE.fullmatch(folded) or folded in SCHEMAS[table].names
    return f"input_{name}" if is_taken else name


def kept_names(names: Collection[str], table: str) -> dict[str, str]:
    """Return the name of each kept column in a table, which no other kept column has there."""
    taken, renamed = {name.lower() for name in names}, {}
    for name in names:
        renamed[name] = column_name(name, table)
        while renamed[name] != name and renamed[name].lower() in taken:
            renamed[name] = f"input_{renamed[name]}"
    return renamed


def schema_of(table: str, kept: Sequence[Kept]) -> pa.Schema:
    """Return a table's schema, with the kept columns at its end."""
    names = kept_names(dict(kept), table)
    return pa.schema([*SCHEMAS[table], *((names[name], KEPT_TYPES[kind]) for name, kind in kept)])
