"""The output tables' schemas, derived from the tasks' result records."""

from typing import get_args

import pyarrow as pa

from ecre_models.data.records import Record
from ecre_models.tasks.registry import TASKS

DOCUMENTS = "documents"
_TYPES: dict[object, pa.DataType] = {str: pa.string(), int: pa.int32(), float: pa.float32()}
_ORIGIN = {
    "doc_id": pa.string(),
    "source_file": pa.string(),
    "source_row": pa.int64(),
    "model": pa.string(),
}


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
        columns[name] = _TYPES[members[0] if members else field.annotation]
    return columns


SCHEMAS: dict[str, pa.Schema] = {
    DOCUMENTS: pa.schema(_ORIGIN | columns_of(DocumentRow)),
    **{
        row_type.table: pa.schema(_ORIGIN | columns_of(row_type))
        for task in TASKS.values()
        for row_type in (task.finding_type, *task.other_row_types)
    },
}
DIGESTS_SCHEMA = pa.schema(
    {"source_file": pa.string(), "source_row": pa.int64(), "text_digest": pa.string()}
)
"""The schema of the files in `_digests/`, which are not meant for users."""
