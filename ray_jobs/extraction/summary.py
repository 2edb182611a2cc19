"""What a run did, in words."""

from collections import Counter
from dataclasses import dataclass, field

from ray_jobs.ledger.entries import Counts, Part
from ray_jobs.storage import Location

_MOST_REASONS = 5


@dataclass
class Summary:
    output: Location
    planned_rows: int
    planned_files: int
    dropped_files: int
    dry_run: bool
    rows: int = 0
    counts: dict[str, Counts] = field(default_factory=dict)
    reasons: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def add(self, rows: int, parts: list[Part], reasons: Counter[tuple[str, str, str]]) -> None:
        self.rows += rows
        self.reasons += reasons
        for part in parts:
            self.counts[part.task] = self.counts.get(part.task, Counts()) + part.counts

    def __str__(self) -> str:
        read, dropped = ("would read", "would drop") if self.dry_run else ("read", "dropped")
        work = f"{read} {_count(self.planned_rows, 'row')} of {_count(self.planned_files, 'file')}"
        lines = [f"{self.output}: {work if self.planned_files else 'nothing to read'}"]
        if self.dropped_files:
            lines[0] += f", and {dropped} the results of {_count(self.dropped_files, 'file')}"
        for task, counts in sorted(self.counts.items()):
            lines.append(
                f"{task}: {_count(counts.findings, 'finding')}; rows: {counts.ok:,} ok, "
                f"{counts.skipped:,} skipped, {counts.rejected:,} rejected"
            )
            reasons = [
                f"  {count:,} {status}: {reason}"
                for (of_task, status, reason), count in self.reasons.most_common()
                if of_task == task
            ]
            lines += reasons[:_MOST_REASONS]
            if others := len(reasons[_MOST_REASONS:]):
                lines.append(f"  and {_count(others, 'other reason')}, all in documents/")
        return "\n".join(lines + self.notes)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
