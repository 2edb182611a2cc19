"""Delta Lake, Iceberg and Hudi tables, whose folders also hold files that are no longer in them."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import unquote

from ecre_models.errors import InputError
from ray_jobs.io.storage import Location, in_parallel

DELTA = "Delta"
_DELTA_LOG = "_delta_log"
_MARKERS = {
    DELTA: re.compile(rf"(|.*/){_DELTA_LOG}/\d{{20}}\..*(json|parquet)"),
    "Iceberg": re.compile(r"(|.*/)metadata/(v\d+|\d{5,}-[0-9a-f-]{36})(\.gz)?\.metadata\.json.*"),
    "Hudi": re.compile(r"(|.*/)\.hoodie(/hoodie\.properties|_partition_metadata.*)"),
}
"""The paths that give each kind of table away. The first group is the table's folder."""

_HARMLESS_FEATURES = {
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
    "columnMapping",  # It has an effect only with `delta.columnMapping.mode`, which is refused.
}
"""Delta's reader features under which the live files, as they are, hold the table's rows."""

_CURE = "export its rows to Parquet files, and give those"


class LakehouseTable(NamedTuple):
    """A table's folder, and its kind: Delta, Iceberg or Hudi."""

    folder: Location
    kind: str


def tables_among(folder: Location, names: Iterable[str]) -> set[LakehouseTable]:
    """Return the tables that these paths below a folder belong to."""
    hints = (name for name in names if "metadata" in name or "_log/" in name or ".hoodie" in name)
    return {
        LakehouseTable(folder / match[1].rstrip("/") if match[1] else folder, kind)
        for name in hints
        for kind, marker in _MARKERS.items()
        if (match := marker.fullmatch(name))
    }


def tables_around(folders: Iterable[Location]) -> set[LakehouseTable]:
    """Return the tables that these folders are, or are partitions of."""
    candidates = set()
    for folder in folders:
        candidates.add(folder)
        # Iceberg keeps its files in data/. Above a bucket there is nothing.
        while folder.parent.path and ("=" in folder.name or folder.name == "data"):
            folder = folder.parent
            candidates.add(folder)
    return {table for found in in_parallel(_tables_at, candidates) for table in found}


def live_files(table: LakehouseTable) -> set[str]:
    """Return the paths, below its folder, of the files that hold a table's current rows."""
    if table.kind != DELTA:
        raise InputError(
            f"{table.folder} belongs to an Apache {table.kind} table, whose files also hold "
            f"deleted and replaced rows; {_CURE}"
        )
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            f"{table.folder} is a Delta table; to read it, run pip install 'ecre[delta]'"
        ) from None
    # deltalake reads a copy of the log, so that it needs no credentials or settings of its own.
    with TemporaryDirectory() as copy:
        _copy_log(table.folder / _DELTA_LOG, Path(copy, _DELTA_LOG))
        try:
            delta = DeltaTable(copy)
            features = set(delta.protocol().reader_features or ()) - _HARMLESS_FEATURES
            if delta.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
                features.add("columnMapping")
            if features:
                words = (re.sub("([A-Z])", r" \1", name).lower() for name in sorted(features))
                raise InputError(
                    f"{table.folder} is a Delta table with {' and '.join(words)}, which ecre "
                    f"cannot read; {_CURE}"
                )
            paths = delta.get_add_actions().column("path").to_pylist()
        except (DeltaError, OSError) as error:
            cause = " ".join(str(error).replace(copy, str(table.folder)).split())
            raise InputError(
                f"the log of the Delta table {table.folder} cannot be read ({cause}); mend it, or "
                f"{_CURE}"
            ) from None
    if any(re.match(r"\w+:/|/|\.\./", path) for path in paths):
        raise InputError(
            f"{table.folder} is a Delta table with files outside its folder, as a shallow clone "
            f"has; {_CURE}"
        )
    return {unquote(path) for path in paths}


def _tables_at(folder: Location) -> set[LakehouseTable]:
    names = []
    with suppress(OSError):  # A policy may allow INPUT, and nothing beside or above it.
        for name in (".hoodie/hoodie.properties", ".hoodie_partition_metadata"):
            if (folder / name).is_file():
                names.append(name)
        for name in (_DELTA_LOG, "metadata"):
            names += [f"{name}/{file}" for file in (folder / name).files()]
    return tables_among(folder, names)


def _copy_log(log: Location, target: Path) -> None:
    """Copy a Delta log from its last checkpoint on, which is all that the current version needs."""
    first = 0
    with suppress(FileNotFoundError, ValueError, LookupError):
        first = int(json.loads((log / "_last_checkpoint").read())["version"])

    def copy(name: str) -> None:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes((log / name).read())

    recent = [name for name in log.files() if not name[:20].isdecimal() or int(name[:20]) >= first]
    in_parallel(copy, [name for name in recent if not name.startswith(".")])
