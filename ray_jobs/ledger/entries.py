"""The stored format of the ledger. docs/formats.md describes it.

Stored ledgers must open for ever: a new field's default has to keep today's meaning.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from ecre_models.config import Settings
from ray_jobs.wording import counted

FORMAT_VERSION = 4
DIGESTS = "_digests"
"""The folder of the files that hold a digest of each stored row's text, for `ecre forget`."""

IDENTIFIED = "identified"
"""A key of `Entry.forgotten`: the ids of the form `FILE:ROW` whose text has been forgotten too."""


@dataclass(frozen=True, slots=True)
class Slice:
    """The rows from `start` up to `stop` of one version of an input file of `file_rows` rows."""

    file: str
    version: str
    file_rows: int
    start: int
    stop: int

    @property
    def rows(self) -> int:
        """The number of rows in the slice."""
        return self.stop - self.start


class Kept(NamedTuple):
    """An input column that the tables have too."""

    name: str
    type: str

    def __repr__(self) -> str:
        return f"{self.name}: {self.type}"


class Setup(Settings):
    """The model and columns that, with the release, decide a task's results for a row."""

    model: str
    text_column: str
    id_column: str
    kept_columns: tuple[Kept, ...] = ()
    ignored_columns: tuple[str, ...] = ()


class Counts(Settings):
    """The number of rows with each status, and the number of their findings."""

    ok: int = 0
    skipped: int = 0
    rejected: int = 0
    findings: int = 0

    @property
    def rows(self) -> int:
        """The number of rows of any status."""
        return self.ok + self.skipped + self.rejected

    def __str__(self) -> str:
        return (
            f"{counted(self.findings, 'finding')}; rows: {self.ok:,} ok, {self.skipped:,} skipped, "
            f"{self.rejected:,} rejected"
        )

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: count + getattr(other, name) for name, count in self})


class Part(Settings):
    """One task's results for some slices of the input."""

    name: str
    task: str
    setup: Setup
    results_version: int
    tables_version: int = 1
    """The version of the task's tables and columns that the files have."""

    hardware: str
    encoding: str | None = None
    """The `--encoding` that its text files were read with, which may differ between runs."""

    slices: list[Slice]
    files: list[str]
    """There is one in the task's main table, one in `documents/`, one in each further table of
    the task and, from format 4 on, one in `_digests/`."""

    counts: Counts
    batch: int | None = None
    """The batch in which its rows were first stored. See `Batches`."""

    @property
    def batch_number(self) -> int:
        """The number of the part's batch.

        Before format 4, each run was a batch, numbered by the claim in its parts' names.
        """
        return int(self.name.split("-")[1]) if self.batch is None else self.batch

    @property
    def findings_file(self) -> str:
        """The part's file in the task's main table."""
        return self.files[0]

    @property
    def documents_file(self) -> str:
        """The part's file in `documents/`."""
        return self.files[1]

    @property
    def digests_file(self) -> str | None:
        """The part's file in `_digests/`, or None for a part from before format 4."""
        return next((file for file in self.files if file.startswith(f"{DIGESTS}/")), None)

    @property
    def table_files(self) -> list[str]:
        """The files that users read."""
        return [file for file in self.files if file != self.digests_file]


class Unaccepted(Settings):
    """One task's rows in a closed batch, whose share of rejections no run has accepted yet."""

    task: str
    batch: int
    rows: int = 0
    """The number of rows when the batch was closed, or 0 if that was not recorded."""


class Batches(Settings):
    """The groups of rows that `max_rejected` still has to be checked against.

    A batch is what one run stores, together with any interrupted runs just before it.
    """

    open: int = 0
    """The number that new parts get."""

    unaccepted: tuple[Unaccepted, ...] = ()


class Entry(Settings):
    """One atomic change. A run's first entry changes nothing, and claims the OUTPUT for it."""

    format_version: int = FORMAT_VERSION
    run_id: str
    time: datetime
    release: str
    root: str
    added: list[Part] = []
    retired: list[str] = []
    forgotten: dict[str, list[str]] = {}
    """Digests of ids under `id:COLUMN` and `identified`, and of texts under `text:COLUMN`."""

    search_due: bool | None = None
    """Whether the tables may still hold forgotten documents. None leaves that as it was."""

    batches: Batches | None = None
    """The new state of the batches. None leaves them as they were."""

    checked_files: list[str] = []
    """Input files whose results from before results version 4 were found to be read rightly."""

    complete: bool = False
    """Whether the entry repeats the whole state, so that those before it can be deleted."""
