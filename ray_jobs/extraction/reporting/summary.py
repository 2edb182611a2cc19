"""What a run did, or would do, in words."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ray_jobs.extraction.reporting.repeated_ids import RepeatedIds
from ray_jobs.extraction.run import Work
from ray_jobs.io.storage import Location
from ray_jobs.ledger.entries import Counts, Slice
from ray_jobs.wording import counted, first_lines

log = logging.getLogger(__name__)
_MAX_REASONS = 5
_MAX_FILES = 20


@dataclass
class Summary:
    """The account of what a run did, or of what a dry run would do. `str` formats it."""

    output: Location
    dropped_files: int
    dry_run: bool
    rows: Counter[str] = field(default_factory=Counter)
    """The number of rows that were read from each file."""

    counts: dict[str, Counts] = field(default_factory=dict)
    reasons: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    forgotten_rows: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    optional_columns: set[str] = field(default_factory=set)
    """The optional columns that the input files have and the models are given."""

    repeated_ids: RepeatedIds = field(default_factory=RepeatedIds)
    notes: list[str] = field(default_factory=list)

    def add_rows(self, slices: Iterable[Slice]) -> None:
        """Count the rows of some slices as read."""
        for piece in slices:
            self.rows[piece.file] += piece.rows

    def add_unreadable(self, problems: Mapping[str, str]) -> None:
        """Record the problem with each unreadable file, and log it the first time."""
        for file, problem in problems.items():
            if file not in self.unreadable:
                log.warning("%s", problem)
                self.unreadable[file] = problem

    def add(self, work: Work) -> None:
        """Count a committed unit."""
        self.add_rows(work.slices)
        self.add_unreadable(work.unreadable)
        self.reasons += work.reasons
        self.forgotten_rows += work.forgotten_rows
        self.repeated_ids.add(work.id_hashes)
        for part in work.parts:
            self.counts[part.task] += part.counts

    def __str__(self) -> str:
        read, dropped = ("would read", "would drop") if self.dry_run else ("read", "dropped")
        work = f"{read} {counted(self.rows.total(), 'row')} of {counted(len(self.rows), 'file')}"
        lines = [f"{self.output}: {work if self.rows else 'nothing to read'}"]
        if self.dropped_files:
            lines[0] += f", and {dropped} the results of {counted(self.dropped_files, 'file')}"
        if self.dry_run:
            files = (f"{file}: {counted(rows, 'row')}" for file, rows in self.rows.items())
            lines += first_lines(_MAX_FILES, files, "other file")
        if self.optional_columns:
            names = ", ".join(f"`{name}`" for name in sorted(self.optional_columns))
            lines.append(f"optional columns in use: {names} (--ignore-column leaves one unread)")
        for task, counts in sorted(self.counts.items()):
            if not counts.rows:
                continue
            lines.append(f"{task}: {counts}")
            reasons = (
                f"{count:,} {status}: {reason}"
                for (of_task, status, reason), count in self.reasons.most_common()
                if of_task == task
            )
            lines += first_lines(_MAX_REASONS, reasons, "other reason")
        if self.forgotten_rows:
            lines.append(f"left out {counted(self.forgotten_rows, 'forgotten row')}")
        return "\n".join(lines + self.repeated_ids.lines() + self.notes)

    def unreadable_files(self) -> str:
        """Return a message that lists the files that could not be read."""
        names = first_lines(_MAX_FILES, map(repr, self.unreadable), "other file")
        return "\n".join([f"{counted(len(self.unreadable), 'file')} could not be read:", *names])
