"""One run's changes to an OUTPUT: claim, commit, retire and sweep.

Each step stores its files, then adds its entry, and only then deletes. A kill at any point leaves
at worst files that the ledger does not list, and the next run sweeps those away.
"""

from collections.abc import Mapping, Sequence, Set
from datetime import UTC, datetime
from importlib.metadata import version
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc

from ray_jobs import parquet
from ray_jobs.ledger import layout
from ray_jobs.ledger.entries import Counts, Entry, Part
from ray_jobs.ledger.journal import Journal, Overtaken
from ray_jobs.storage import Location


def stage(output: Location, files: Sequence[str], tables: Sequence[pa.Table]) -> Counts:
    """Put a part's findings and documents where `Writer.commit` looks for them."""
    for file, table in zip(files, tables, strict=True):
        layout.staged(output, file).write(parquet.encode(table))
    findings, documents = tables
    statuses = documents["status"].value_counts().to_pylist()
    return Counts(findings=len(findings), **{row["values"]: row["counts"] for row in statuses})


def leftovers(journal: Journal) -> list[str]:
    """The files of ecre's own that no entry lists, from runs up to the journal's last."""
    unlisted = layout.stored_files(journal.output) - journal.state.result_files()
    return [f for f in unlisted if (claim := layout.claim_of(f)) and claim <= journal.state.entries]


class Writer:
    """Creating one claims the OUTPUT: no earlier run can commit after that.

    That is what makes a sweep safe. It takes only earlier runs' files, and this run's own.
    """

    def __init__(self, journal: Journal, root: str) -> None:
        self._journal, self._root = journal, root
        self.output = journal.output
        self.run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid4().hex[:8]}"
        self._append([], [])
        self.claim = journal.state.entries

    def commit(self, parts: Sequence[Part], retired: Sequence[str] = ()) -> None:
        files = [file for part in parts for file in part.files]
        obsolete = [file for name in retired for file in self._journal.state.parts[name].files]
        try:
            for file in files:
                layout.staged(self.output, file).move_to(self.output / file)
            self._append(parts, retired)
        except (Overtaken, FileNotFoundError):  # The other run may have swept our staged files.
            self._delete(files)
            self._journal.check_is_latest()
            raise
        self._delete(obsolete)

    def retire(self, inputs_by_part: Mapping[str, Set[str]]) -> None:
        """Take some input files' rows out of some parts, all in one entry."""
        if inputs_by_part:
            parts = self._journal.state.parts
            rewritten = [
                self._without(parts[name], inputs) for name, inputs in inputs_by_part.items()
            ]
            self.commit([part for part in rewritten if part], list(inputs_by_part))

    def sweep(self) -> None:
        self._delete(leftovers(self._journal))

    def _without(self, part: Part, inputs: Set[str]) -> Part | None:
        slices = [piece for piece in part.slices if piece.file not in inputs]
        if not slices:
            return None
        name = layout.new_name(self.claim)
        files = layout.renamed(part.files, name)
        others = ~pc.field("source_file").isin(inputs)
        tables = [parquet.read(self.output / file).filter(others) for file in part.files]
        counts = stage(self.output, files, tables)
        return part.model_copy(
            update={"name": name, "slices": slices, "files": files, "counts": counts}
        )

    def _append(self, added: Sequence[Part], retired: Sequence[str]) -> None:
        self._journal.append(
            Entry(
                run_id=self.run_id,
                time=datetime.now(UTC),
                release=version("ecre"),
                root=self._root,
                added=list(added),
                retired=list(retired),
            )
        )

    def _delete(self, files: Sequence[str]) -> None:
        for file in files:
            (self.output / file).delete()
