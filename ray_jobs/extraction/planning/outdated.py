"""Find the stored results that are wrong, although their input files have not changed.

Some come from files that are no part of the corpus. Others come from files that an earlier release
read wrongly.
"""

import logging
import posixpath
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ecre_models.tasks.registry import TASKS
from ray_jobs.errors import StorageFailed
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import open_rows
from ray_jobs.io.listing.files import LeftOut, Listing, below
from ray_jobs.io.listing.links import has_link, resolved, second_links
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger.state import State
from ray_jobs.wording import counted

log = logging.getLogger(__name__)
_FIRST_RIGHT_READING = 4
"""The results version from which no file is known to be misread. See `Rows.was_misread`."""


@dataclass(frozen=True)
class FileSelection:
    """INPUT's files by their paths below the root, sorted into those to read and the others."""

    versions: dict[str, str]
    left_out: dict[str, LeftOut]
    to_retire: dict[str, LeftOut]
    """The files that have results, and should have none."""


def select_files(listing: Listing, root: Location, state: State) -> FileSelection:
    """Compare a listing with the files that earlier runs have read, perhaps from other INPUTs."""
    prefix = below(root, listing.folder / "")
    versions = {f"{prefix}{name}": version for name, version in listing.versions.items()}
    left_out = {f"{prefix}{name}": why for name, why in listing.left_out.items()}
    stored = {file: state.results_of(file)[-1][1].version for file in state.inputs()}
    unlisted = {f: v for f, v in stored.items() if f not in versions and f not in left_out}

    retiring = dict(left_out)
    if unlisted:
        for file, version in versions.items():
            # A stored file that a link leads to may have changed since it was read.
            if (target := below(root, resolved(root / file))) and target in unlisted:
                unlisted[target] = version
        for link, file in second_links(root, unlisted | versions).items():
            retiring[link] = LeftOut.SECOND_LINK
            if link in versions:
                left_out[link] = LeftOut.SECOND_LINK
                versions[file] = versions.pop(link)
    gone = [file for file in unlisted if listing.would_hold(root / file)]
    originals = {(posixpath.basename(f), v) for f, v in versions.items()} if gone else set()
    for file in gone:
        if why := listing.why_gone(root / file):
            retiring[file] = why
        elif (posixpath.basename(file), stored[file]) in originals and has_link(root / file):
            retiring[file] = LeftOut.SECOND_LINK  # A link such as `latest` has moved on since.
    return FileSelection(versions, left_out, {f: why for f, why in retiring.items() if f in stored})


def check_old_readings(
    state: State,
    root: Location,
    versions: Mapping[str, str],
    tasks: Collection[str],
    columns: Columns,
) -> dict[str, bool]:
    """Return whether each file was misread, of those with old results that no run has checked."""
    files = [
        file
        for file, version in versions.items()
        if file not in state.checked_files
        and any(
            part.results_version < _FIRST_RIGHT_READING
            and part.task in tasks
            and piece.version == version
            for part, piece in state.results_of(file)
        )
    ]
    if files:
        log.info("Checking how an earlier release read %s", counted(len(files), "file"))
    # A verdict has to hold for the tasks that this run leaves out too.
    optional = [name for task in TASKS.values() for name in task.input_columns]
    names = {columns.id, *columns.kept, *columns.of_fields(optional).values()}
    options = columns.read_options._replace(encoding=None)

    def was_misread(file: str) -> bool | None:
        try:
            with open_rows(root / file, names, versions[file], options, take_turns=True) as rows:
                return rows.was_misread()
        except StorageFailed:
            raise
        except Exception as error:  # Damage can surface as any error. The next run tries again.
            log.warning("%s keeps its results unchecked: %s", file, error)
            return None

    verdicts = zip(files, in_parallel(was_misread, files), strict=True)
    return {file: verdict for file, verdict in verdicts if verdict is not None}
