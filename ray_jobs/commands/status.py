"""`ecre status`: what an OUTPUT holds, from its ledger and the names of its files."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any, Self

from ray_jobs.errors import RunFailed
from ray_jobs.io.storage import Location
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Counts, Part
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import leftovers
from ray_jobs.wording import counted, first_lines

_MOST_FILES = 10


@dataclass(frozen=True)
class Status:
    """What an OUTPUT holds, and whether a run is still changing it."""

    output: Location
    root: str
    last_run: str
    has_lease: bool
    parts: list[Part]
    surplus: Mapping[str, Set[str]]
    """For some parts, the input files whose rows another part holds too, while they are redone."""

    doubled_rows: Counter[str]
    """For each task, how many input rows have a second set of results in the tables."""

    unlisted_files: list[str]
    """Files in the tables that a run has not committed yet, or has retired and not deleted yet."""

    @classmethod
    def of(cls, output: Location) -> Self:
        """Read the status of an OUTPUT, without taking its lease."""
        journal = Journal(output)
        state = journal.state
        root, run_id = journal.written_by()
        doubled = dict(planner.doubled(state))
        # A part is left out if other parts already hold the rows of all its files.
        parts = [
            part
            for part in state.parts.values()
            if {s.file for s in part.slices} != doubled.get(part.name)
        ]
        surplus = {part.name: doubled[part.name] for part in parts if part.name in doubled}
        has_lease = journal.lease_of(run_id).exists()
        doubled_rows: Counter[str] = Counter()
        for name, files in doubled.items():
            part = state.parts[name]
            doubled_rows[part.task] += sum(s.rows for s in part.slices if s.file in files)
        unlisted = leftovers(journal, layout.stored_files(output, layout.TABLES))
        return cls(output, root, run_id, has_lease, parts, surplus, doubled_rows, unlisted)

    def files(self) -> list[str]:
        """Return the committed result files, which hold no row twice, even during a run."""
        if self.surplus:
            raise RunFailed(
                f"{self.output} has files that mix current rows with replaced ones; ask again in "
                "a moment, or once `ecre extract` has finished"
            )
        return sorted(str(self.output / file) for part in self.parts for file in part.table_files)

    def as_json(self) -> dict[str, Any]:
        """Return what `ecre status --json` prints."""
        by_task = defaultdict(list)
        for part in self.parts:
            by_task[part.task].append(part)
        return {
            "output": str(self.output),
            "root": self.root,
            "last_run": self.last_run,
            "last_run_has_ended": not self.has_lease,
            "counts_replaced_rows": bool(self.surplus),
            "unlisted_files": len(self.unlisted_files),
            "tasks": {task: self._of_task(task, parts) for task, parts in sorted(by_task.items())},
        }

    def __str__(self) -> str:
        ending = "is running, or was killed" if self.has_lease else "has ended"
        lines = [f"{self.output}: results for {self.root}", f"Run {self.last_run} {ending}"]
        if self.surplus:
            lines.append("The totals still count some replaced rows")
        for task, totals in self.as_json()["tasks"].items():
            lines += [
                f"{task}: {Counts(**totals['counts'])}",
                f"  from {counted(totals['input_files'], 'file')}, by model "
                f"{', '.join(totals['models'])}, on {'; '.join(totals['hardware'])}",
            ]
            left = (
                f"{counted(n, 'row')} left in {file}" for file, n in totals["rows_left"].items()
            )
            lines += first_lines(_MOST_FILES, left, "other file")
            if doubled := totals["doubled_rows"]:
                lines.append(
                    f"  the tables hold a second set of results for {counted(doubled, 'row')}"
                )
        if self.unlisted_files:
            lines.append(
                f"The tables have {counted(len(self.unlisted_files), 'file')} that the ledger does "
                "not list, whose rows may be doubled or meant to be erased"
            )
        if self.doubled_rows.total() or self.unlisted_files:
            lines.append(
                "Queries over the tables count those rows until a run has finished; if none is "
                "running, repeat the interrupted command"
            )
        return "\n".join(lines)

    def _of_task(self, task: str, parts: list[Part]) -> dict[str, Any]:
        done: Counter[tuple[str, int]] = Counter()
        for part in parts:
            for piece in part.slices:
                if piece.file not in self.surplus.get(part.name, ()):
                    done[piece.file, piece.file_rows] += piece.rows
        return {
            "models": sorted({part.setup.model for part in parts}),
            "hardware": sorted({part.hardware for part in parts}),
            "counts": sum((part.counts for part in parts), Counts()).model_dump(),
            "doubled_rows": self.doubled_rows[task],
            "input_files": len(done),
            "rows_left": {file: rows - n for (file, rows), n in sorted(done.items()) if n < rows},
        }
