"""One run's changes to an OUTPUT: claim, commit, retire and sweep.

Each step stores its files, then adds its entry, and only then deletes. A kill at any point leaves
at worst files that the ledger does not list, and the next run sweeps those away.
"""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from ecre_models.tasks.registry import TASKS
from ray_jobs.io.storage import in_parallel
from ray_jobs.ledger import lease
from ray_jobs.ledger.entries import Batches, Entry, Part
from ray_jobs.ledger.files import layout, staging
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.state import State

MAX_ENTRIES = 200
"""The ledger is compacted at this length, or at a hundredth of its parts if that is more."""

_PARTS_IN_AN_UPGRADE = 64


@contextmanager
def claim(journal: Journal, root: str) -> Iterator["Writer"]:
    """Take over an OUTPUT, and yield the writer for it.

    The lease is written first, so that whoever sees the claim sees the lease too.
    """
    run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid4().hex[:8]}"
    dead = journal.leases()
    with lease.held(journal.lease_of(run_id)):
        writer = Writer(journal, root, run_id)
        for file in dead:
            file.delete()
        # In this order, an overtaken run cannot move a file past the sweep.
        writer.sweep([layout.STAGING])
        writer.sweep(layout.COMMITTED)
        yield writer
        writer.sweep([layout.STAGING])


def leftovers(journal: Journal, stored: Set[str]) -> list[str]:
    """Return the stored files that runs up to the journal's last made, and no entry lists."""
    unlisted = stored - journal.state.result_files()
    return sorted(f for f in unlisted if (made := layout.claim_of(f)) and made <= journal.last)


def misplaced(state: State) -> list[Part]:
    """Return the parts that an earlier release put into folders which some readers skip."""
    parts = state.parts.values()
    return [part for part in parts if any(layout.visible(file) != file for file in part.files)]


def lacking_columns(state: State) -> list[Part]:
    """Return the parts that were written before their task gained a table or a column."""
    parts = state.parts.values()
    return [part for part in parts if part.tables_version < TASKS[part.task].tables_version]


class Writer:
    """The object through which one run changes an OUTPUT.

    Creating it adds an entry, after which no earlier run can commit, whatever its lease says. That
    makes a sweep safe, since it takes only earlier runs' files and this run's own.
    """

    def __init__(self, journal: Journal, root: str, run_id: str) -> None:
        self._journal, self.root, self._release = journal, root, version("ecre")
        self.output, self.state, self.run_id = journal.output, journal.state, run_id
        self._append()
        self.claim = journal.last

    def commit(
        self,
        parts: Sequence[Part],
        retired: Sequence[str] = (),
        forgotten: Mapping[str, Set[str]] | None = None,
        *,
        search_due: bool | None = None,
        batches: Batches | None = None,
        checked_files: Sequence[str] = (),
    ) -> None:
        """Move staged parts into the tables, and record all the changes in one entry."""
        output, journal, state = self.output, self._journal, self.state
        files = [file for part in parts for file in part.files]
        obsolete = [file for name in retired for file in state.parts[name].files]
        journal.check_is_latest()
        try:
            in_parallel(lambda file: layout.staged(output, file).move_to(output / file), files)
        except FileNotFoundError:
            journal.check_is_latest()  # Another run may have swept our staged files.
            raise
        self._append(
            added=parts,
            retired=retired,
            forgotten=_listed(forgotten or {}),
            checked_files=checked_files,
            search_due=search_due,
            batches=batches,
        )
        self._delete(obsolete)
        if journal.last - journal.first >= max(MAX_ENTRIES, len(state.parts) // 100):
            self._append(
                complete=True,
                added=list(state.parts.values()),
                forgotten=_listed(state.forgotten),
                search_due=state.search_due,
                batches=state.batches,
                checked_files=sorted(state.checked_files),
            )

    def retire(self, inputs_by_part: Mapping[str, Set[str]]) -> None:
        """Take some input files' rows out of some parts, all in one entry."""

        def rewrite(name: str) -> Part | None:
            part = self.state.parts[name]
            return staging.without_files(self.output, self.claim, part, inputs_by_part[name])

        if inputs_by_part:
            rewritten = in_parallel(rewrite, inputs_by_part)
            self.commit([part for part in rewritten if part], list(inputs_by_part))

    def upgrade(self, parts: Sequence[Part]) -> None:
        """Rewrite parts in this release's tables, columns and folders, a few in each entry."""
        for start in range(0, len(parts), _PARTS_IN_AN_UPGRADE):
            some = parts[start : start + _PARTS_IN_AN_UPGRADE]
            copies = in_parallel(partial(staging.upgraded, self.output, self.claim), some)
            self.commit(copies, [part.name for part in some])

    def sweep(self, folders: Sequence[str]) -> None:
        """Delete the files in some folders that ecre made, and that no entry lists."""
        if files := leftovers(self._journal, layout.stored_files(self.output, folders)):
            self._journal.check_is_latest()
            self._delete(files)

    def _append(self, **changes: Any) -> None:
        now = datetime.now(UTC)
        self._journal.append(
            Entry(run_id=self.run_id, time=now, release=self._release, root=self.root, **changes)
        )

    def _delete(self, files: Sequence[str]) -> None:
        in_parallel(lambda file: (self.output / file).delete(), files)
        if self.output.is_local:
            for folder in {posixpath.dirname(file) for file in files}:
                self._remove_empty_partition(folder)

    def _remove_empty_partition(self, folder: str) -> None:
        with suppress(OSError):  # The folder is not empty.
            while "/" in folder:
                os.rmdir((self.output / folder).path)
                folder = posixpath.dirname(folder)


def _listed(forgotten: Mapping[str, Set[str]]) -> dict[str, list[str]]:
    return {column: sorted(digests) for column, digests in forgotten.items() if digests}
