"""`--keep-column` copies input columns into the output tables, where each keeps one type."""

import json
from collections.abc import Collection, Sequence
from datetime import date, datetime

import pyarrow as pa

from ecre_models.errors import InputError, Rejected
from ray_jobs.io.columns import Columns, nearest_names
from ray_jobs.io.formats import RawRow, open_rows
from ray_jobs.io.formats.tables.header import is_missing, parse_cell
from ray_jobs.io.storage import Location
from ray_jobs.ledger.entries import Kept
from ray_jobs.ledger.files.schemas import DOCUMENTS, KEPT_TYPES, column_name
from ray_jobs.ledger.planner import partition_of
from ray_jobs.ledger.state import State

_ACCEPTED_VALUES = {
    "int64": (int, float),
    "double": (int, float),
    "bool": (bool,),
    "date": (date, str),
    "timestamp": (date, str),
    "timestamp_utc": (str,),
}
"""The Python types that may be converted to each column type, besides a matching `datetime`.

Arrow alone would also take a number for a time, or for true.
"""


def choose_types(
    columns: Columns, state: State, folder: Location, files: Collection[str]
) -> tuple[Kept, ...]:
    """Return the kept columns with their types.

    A type comes from the user, or else from the ledger, or else from the first file that shows it.
    """
    asked = columns.kept
    if not asked:
        return ()
    if len({column_name(name, DOCUMENTS).lower() for name in asked}) < len(asked):
        raise InputError("two of the columns to keep would have one name; leave one out")
    keys = {key.partition("=")[0].lower() for file in files for key in partition_of(file)}
    if twice := [name for name in asked if name.lower() in keys]:
        raise InputError(f"the tables have `{twice[0]}` from INPUT's folders; do not keep it too")
    types = dict(kept for part in state.parts.values() for kept in part.setup.kept_columns)
    unseen, input_columns = asked.keys() - types.keys(), set[str]()
    types |= {name: kind for name, kind in asked.items() if kind}
    for file in files:
        unknown = unseen | (asked.keys() - types.keys())
        if not unknown:
            break
        try:
            with open_rows(folder / file, unknown, options=columns.read_options) as rows:
                own = {name: _type_name(t) for name, t in rows.types().items() if t != pa.null()}
                types = own | types
                unseen -= rows.present()
                input_columns.update(rows.names())
        except (InputError, OSError):
            continue  # The run names it as unreadable.
    if unseen and input_columns:
        missing = min(unseen)
        raise InputError(
            f"INPUT has no column `{missing}`; it has {nearest_names(missing, input_columns)}. "
            "Give --keep-column one of those"
        )
    return tuple(Kept(name, types.get(name, "string")) for name in sorted(asked))


def kept_values(row: RawRow, columns: Sequence[Kept]) -> dict[str, object]:
    """Return a row's values for the kept columns, or reject the row if one has the wrong type."""
    if not isinstance(row, dict):
        return {}
    values = {}
    for name, kind in columns:
        try:
            values[name] = _convert(row.get(name), kind)
        except (pa.ArrowException, OverflowError, ValueError):
            raise Rejected(
                f"`{name}` is kept as {kind}, and its value here is not one; give --keep-column "
                f"{name}:double or {name}:string, with --replace"
            ) from None
    return values


def _convert(value: object, kind: str) -> object:
    if value is None or value != value:  # pandas has NaN where a value is missing.
        return None
    if isinstance(value, str) and kind != "string" and is_missing(value):
        return None
    if isinstance(value, str) and kind in ("int64", "double", "bool", "date"):
        value = parse_cell(value)  # A CSV file has nothing but strings.
    if kind == "string":
        if isinstance(value, list | dict | bool):
            value = json.dumps(value, ensure_ascii=False, default=str)
        value = value.hex() if isinstance(value, bytes) else str(value)
    elif isinstance(value, datetime):
        if kind != ("timestamp_utc" if value.tzinfo else "timestamp"):
            raise ValueError(kind)
    elif type(value) not in _ACCEPTED_VALUES[kind]:
        raise ValueError(kind)
    return pa.scalar(value).cast(KEPT_TYPES[kind]).as_py()


def _type_name(kind: pa.DataType) -> str:
    """Return the name of the kept type that holds an Arrow type's values best."""
    if pa.types.is_dictionary(kind):
        return _type_name(kind.value_type)
    if pa.types.is_timestamp(kind):
        return "timestamp_utc" if kind.tz else "timestamp"
    matches = {
        "int64": pa.types.is_integer(kind) and kind != pa.uint64(),
        "double": pa.types.is_floating(kind),
        "bool": pa.types.is_boolean(kind),
        "date": pa.types.is_date(kind),
    }
    return next((name for name, fits in matches.items() if fits), "string")
