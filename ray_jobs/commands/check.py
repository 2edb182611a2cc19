"""`ecre check`: what is wrong with some labelled rows, before anyone trains on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ecre_models.data.links import Link
from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ecre_models.tasks.base import AnyTask
from ecre_models.tasks.registry import TASKS
from ecre_models.text.names.locating import locate_ends
from ray_jobs.io.labelled import LabelledRow, labelled_rows, tasks_labelled_in
from ray_jobs.io.storage import Location
from ray_jobs.wording import counted, first_lines, printable

_MOST_LINES = 20
_FEW_LABELS = 10


@dataclass
class CheckReport:
    """The lines that `ecre check` prints, and the number of faults among them."""

    lines: list[str] = field(default_factory=list)
    faults: int = 0

    def add(self, heading: str, items: Sequence[str], *, is_fault: bool = False) -> None:
        """List some items under a heading, if there are any. A fault makes the check fail."""
        if items:
            self.lines += [f"{heading}: {len(items):,}", *first_lines(_MOST_LINES, items, "other")]
        if is_fault:
            self.faults += len(items)


def check(data: Location, others: Sequence[Location], task: type[AnyTask] | None) -> CheckReport:
    """Check the training rows in `data`, and the validation and test rows in `others`."""
    tasks = [task] if task else tasks_labelled_in(data)
    if not tasks:
        names = " or ".join(f"`{known.label_column}`" for known in TASKS.values())
        raise InputError(f"{data} has no column {names}. For Label Studio's export, give --task")
    report = CheckReport()
    for task in tasks:
        training = list(labelled_rows(data, task))
        training_labels = _describe(report, data, training, task)
        for other in others:
            rows = list(labelled_rows(other, task))
            new_labels = _describe(report, other, rows, task) - training_labels
            report.add(f"Labels that {data.name} lacks", sorted(map(printable, new_labels)))
            report.add(f"Rows also in {data.name}", _overlap(rows, training), is_fault=True)
    return report


def _describe(
    report: CheckReport, location: Location, rows: Sequence[LabelledRow], task: type[AnyTask]
) -> set[str]:
    """Add one dataset's counts and problems to the report, and return its labels' names."""
    links: list[Link] = []
    bad, empty, absent = list[str](), list[str](), list[str]()
    negatives = 0
    for row in rows:
        document = row.document
        try:
            if isinstance(document, Rejected):
                raise document
            gold = task.gold(task.method_type(), document)
        except Rejected as problem:
            bad.append(f"{row.position}: {problem}")
            continue
        links += gold
        negatives += task.has_negative(document)
        absent += _absent_ends(row.position, document, gold)
        if not document.content.strip():
            empty.append(row.position)

    report.lines.append(
        f"{location}, for {task.name}: {counted(len(rows), 'row')}, "
        f"{counted(len(links), 'label')}, {counted(negatives, 'row')} with a negative"
    )
    labels = Counter(link.label for link in links if link.label)
    for label, count in labels.most_common():
        warning = " (too few to learn)" if count < _FEW_LABELS else ""
        report.lines.append(f"  {count:7,}  {printable(label)}{warning}")
    if not links:
        bad.append(f"{location}: no row has a label")
    elif not negatives:
        report.lines.append(
            "No negatives: add rows with nothing to find, and `[]` for their labels"
        )
    report.add("Bad rows", bad, is_fault=True)
    report.add("Empty rows, which are skipped", empty)
    report.add("Labels that cannot be found", absent)
    return set(labels)


def _absent_ends(position: str, document: Document, links: Sequence[Link]) -> Iterator[str]:
    ends = list({end.words: end for link in links for end in link.ends}.values())
    _, spans = locate_ends(document, ends)
    for end, span in zip(ends, spans, strict=True):
        if span is None:
            yield f"{position}: the {end.role} {end.words!r} is nowhere in the text"


def _overlap(rows: Sequence[LabelledRow], training: Sequence[LabelledRow]) -> list[str]:
    first_with = {row.words: row.position for row in reversed(training)}
    return [
        f"{row.position} has the words of {first_with[row.words]}"
        for row in rows
        if row.words and row.words in first_with
    ]
