"""`--keep-column`: input columns in the output tables, each with one type for good."""

import json
from collections.abc import Iterable, Sequence

import pyarrow as pa

from ecre_models.errors import InputError, Rejected
from ray_jobs.inputs.formats import RawRow, open_rows
from ray_jobs.ledger.entries import Kept
from ray_jobs.ledger.layout import column_name
from ray_jobs.ledger.state import State
from ray_jobs.storage import Location

_TYPES = {
    "string": pa.string(),
    "int64": pa.int64(),
    "double": pa.float64(),
    "bool": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamp_utc": pa.timestamp("us", "UTC"),
}


def choose_types(names: Sequence[str], state: State, files: Iterable[Location]) -> tuple[Kept, ...]:
    """Those in the ledger, or else those of the first file that shows them."""
    if len({column_name(name).lower() for name in names}) < len(set(names)):
        raise InputError("two of the columns to keep would have one name; leave one out")
    stored = (kept for part in state.parts.values() for kept in part.setup.kept_columns)
    types = dict(stored) if names else {}
    for file in files:
        if not (unknown := set(names) - types.keys()):
            break
        try:
            with open_rows(file, unknown) as rows:
                types |= {n: _nearest(t) for n, t in rows.types().items() if t != pa.null()}
        except (InputError, OSError):
            continue  # The run names it as unreadable.
    return tuple(Kept(name, types.get(name, "string")) for name in sorted(set(names)))


def extended(schema: pa.Schema, columns: Sequence[Kept]) -> pa.Schema:
    return pa.schema([*schema, *((column_name(name), _TYPES[kind]) for name, kind in columns)])


def values_of(row: RawRow, columns: Sequence[Kept]) -> dict[str, object]:
    values = {}
    for name, kind in columns if isinstance(row, dict) else ():
        value = row.get(name)  # type: ignore[union-attr]
        if kind == "string" and isinstance(value, list | dict | bool):
            value = json.dumps(value, ensure_ascii=False, default=str)
        elif kind == "string" and value is not None:
            value = str(value)
        try:
            values[column_name(name)] = pa.scalar(value).cast(_TYPES[kind]).as_py()
        except (pa.ArrowException, OverflowError, UnicodeError):
            raise Rejected(f"`{name}` is kept as {kind}, and its value here is not one") from None
    return values


def _nearest(kind: pa.DataType) -> str:
    if pa.types.is_dictionary(kind):
        return _nearest(kind.value_type)
    if pa.types.is_timestamp(kind):
        return "timestamp_utc" if kind.tz else "timestamp"
    tests = {
        "int64": pa.types.is_integer(kind) and kind != pa.uint64(),
        "double": pa.types.is_floating(kind),
        "bool": pa.types.is_boolean(kind),
        "date": pa.types.is_date(kind),
    }
    return next((name for name, fits in tests.items() if fits), "string")
