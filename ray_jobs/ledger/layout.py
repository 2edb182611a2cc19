"""Where result files go in an OUTPUT, and what they are called."""

import posixpath
import re
import uuid
from collections.abc import Sequence

from ecre_models.registry import TASKS
from ray_jobs.ledger.planner import partition_of
from ray_jobs.storage import Location
from ray_jobs.tables import DOCUMENTS, SCHEMAS

STAGING = "_staging"
TABLES = tuple(SCHEMAS)
_NAME = r"ecre-(\d{6,})-[0-9a-f]{32}"
_OWN_FILE = re.compile(rf".*/{_NAME}\.parquet|{STAGING}/\.?{_NAME}\..*", re.DOTALL)
_COLUMNS = {name for schema in SCHEMAS.values() for name in schema.names}


def new_name(claim: int) -> str:
    """Never used twice. `claim` is the number of the entry with which the run began."""
    return f"ecre-{claim:06}-{uuid.uuid4().hex}"


def claim_of(file: str) -> int | None:
    """Which run made a file in OUTPUT, or None if ecre did not name it."""
    match = _OWN_FILE.fullmatch(file)
    return int(match.group(1) or match.group(2)) if match else None


def column_name(name: str) -> str:
    """For a column or a partition key of the input."""
    return f"input_{name}" if name.lower() in _COLUMNS else name


def files_of(name: str, task: str, source_file: str) -> list[str]:
    """A part's findings file and documents file, under the partition of its input."""
    parts = (folder.partition("=") for folder in partition_of(source_file))
    folders = [f"{column_name(key)}={value}" for key, _, value in parts]
    return [
        "/".join([table, *folders, f"{name}.parquet"]) for table in (TASKS[task].table, DOCUMENTS)
    ]


def renamed(files: Sequence[str], name: str) -> list[str]:
    return [f"{posixpath.dirname(file)}/{name}.parquet" for file in files]


def staged(output: Location, file: str) -> Location:
    """Where a result file waits for its commit. A glob for `*.parquet` does not find it there."""
    table, name = file.partition("/")[0], posixpath.basename(file).removesuffix(".parquet")
    return output / STAGING / f"{name}.{table}"


def stored_files(output: Location, folders: Sequence[str] = (STAGING, *TABLES)) -> set[str]:
    """What the folders really hold."""
    return {f"{folder}/{name}" for folder in folders for name in (output / folder).files()}
