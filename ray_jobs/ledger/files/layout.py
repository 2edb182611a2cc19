"""Where result files go in an OUTPUT, and what they are called."""

import re
import uuid
from collections.abc import Sequence
from pathlib import PurePosixPath

from ecre_models.tasks.registry import TASKS
from ray_jobs.io.storage import Location
from ray_jobs.ledger.entries import DIGESTS
from ray_jobs.ledger.files.schemas import DOCUMENTS, SCHEMAS, column_name
from ray_jobs.ledger.planner import partition_of

STAGING = "_staging"
TABLES = tuple(SCHEMAS)
COMMITTED = (*TABLES, DIGESTS)
"""The folders that a commit moves files into."""

_NAME = r"ecre-(\d{6,})-[0-9a-f]{32}"
_OWN_FILE = re.compile(rf".*/{_NAME}\.parquet|(?:{STAGING}|{DIGESTS})/\.?{_NAME}\..*", re.DOTALL)


def new_name(claim: int) -> str:
    """Return a unique name for a part. `claim` is the number of the run's first entry."""
    return f"ecre-{claim:06}-{uuid.uuid4().hex}"


def claim_of(file: str) -> int | None:
    """Return the claim of the run that made a file in OUTPUT, or None if ecre did not name it."""
    match = _OWN_FILE.fullmatch(file)
    return int(match.group(1) or match.group(2)) if match else None


def tables_of(task: str) -> list[str]:
    """Return the tables that a task writes, in the order of `Part.files`."""
    others = [row_type.table for row_type in TASKS[task].other_row_types]
    return [TASKS[task].finding_type.table, DOCUMENTS, *others]


def files_of(name: str, task: str, source_file: str) -> list[str]:
    """Return a part's files in the order of `Part.files`, under the partition of its input."""
    partition = [folder.partition("=") for folder in partition_of(source_file)]
    files = []
    for table in tables_of(task):
        folders = [f"{column_name(key, table)}={value}" for key, _, value in partition]
        files.append(visible("/".join([table, *folders, f"{name}.parquet"])))
    # With this suffix, a glob for `*.parquet` over the whole OUTPUT finds only the tables.
    return [*files, f"{DIGESTS}/{name}.digests"]


def visible(file: str) -> str:
    """Return a result file's path with `input_` before each partition key that readers would skip.

    pandas, pyarrow and Hive leave out folders whose names start with an underscore or a dot.
    """
    return re.sub("/(?=[_.])", "/input_", file)


def renamed(files: Sequence[str], name: str) -> list[str]:
    """Return the paths of a part's files once it is rewritten under another name."""
    return [visible(str(PurePosixPath(file).with_stem(name))) for file in files]


def folder_of(file: str) -> str:
    """Return the top folder of a result file, which is its table or `_digests`."""
    return file.partition("/")[0]


def staged(output: Location, file: str) -> Location:
    """Return where a result file waits for its commit, out of reach of a `*.parquet` glob."""
    return output / STAGING / f"{PurePosixPath(file).stem}.{folder_of(file)}"


def stored_files(output: Location, folders: Sequence[str] = (STAGING, *COMMITTED)) -> set[str]:
    """Return the paths of the files that are in some of OUTPUT's folders."""
    return {f"{folder}/{name}" for folder in folders for name in (output / folder).files()}
