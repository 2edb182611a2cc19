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
    """Rows `start` up to `stop` of one version of an input file, which has `file_rows` in all."""

    file: str
    version: str
    file_rows: int
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


class Kept(NamedTuple):
    """An input column that the tables have too."""

    name: str
    type: str

    def __repr__(self) -> str:
        return f"{self.name}: {self.type}"


class Setup(Settings):
    """All that decides a task's results for a row, apart from the release."""

    model: str
    text_column: str
    id_column: str
    kept_columns: tuple[Kept, ...] = ()
    ignored_columns: tuple[str, ...] = ()


class Counts(Settings):
    ok: int = 0
    skipped: int = 0
    rejected: int = 0
    findings: int = 0

    @property
    def rows(self) -> int:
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
    hardware: str
    encoding: str | None = None
    """What `--encoding` said of its text files. Each run may say something else of its own."""

    slices: list[Slice]
    files: list[str]
    """There is one in the task's main table, one in `documents/`, one in each further table of
    the task and, from format 4 on, one in `_digests/`."""

    counts: Counts
    batch: int | None = None
    """The batch in which its rows were first stored. See `Batches`."""

    @property
    def batch_number(self) -> int:
        """Before format 4, each run was a batch, and its claim in the part's name is the number."""
        return int(self.name.split("-")[1]) if self.batch is None else self.batch

    @property
    def findings_file(self) -> str:
        return self.files[0]

    @property
    def documents_file(self) -> str:
        return self.files[1]

    @property
    def digests_file(self) -> str | None:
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
    """How many there were when the batch was closed, or 0 if that was not recorded."""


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
    """None leaves them as they were."""

    checked_files: list[str] = []
    """Input files whose results from before results version 4 were found to be read rightly."""

    complete: bool = False
    """It repeats all that still counts, so that the entries before it can go."""
