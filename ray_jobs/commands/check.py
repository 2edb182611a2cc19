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
from ray_jobs.io.labelled import LabelledRow, label_columns, labelled_rows
from ray_jobs.io.storage import Location
from ray_jobs.wording import counted, first_lines

_MOST_LINES = 20
_FEW_LABELS = 10


@dataclass
class Findings:
    lines: list[str] = field(default_factory=list)
    faults: int = 0

    def add(self, heading: str, items: Sequence[str], *, is_fault: bool = False) -> None:
        if items:
            self.lines += [f"{heading}: {len(items):,}", *first_lines(_MOST_LINES, items, "other")]
            self.faults += is_fault * len(items)


def check(data: Location, others: Sequence[Location], task: type[AnyTask] | None) -> Findings:
    """`others` hold the validation and test rows."""
    found = Findings()
    for own in [task] if task else _tasks_in(data):
        rows = {str(place): list(labelled_rows(place, own)) for place in [data, *others]}
        training = _describe(found, str(data), rows[str(data)], own)
        for name in map(str, others):
            strange = _describe(found, name, rows[name], own).keys() - training.keys()
            found.add(f"Labels that {data.name} lacks", sorted(map(_printable, strange)))
            found.add(
                f"Rows also in {data.name}", _overlap(rows[name], rows[str(data)]), is_fault=True
            )
    return found


def _tasks_in(data: Location) -> list[type[AnyTask]]:
    columns = label_columns(data)
    if tasks := [task for task in TASKS.values() if task.label_column in columns]:
        return tasks
    names = " or ".join(f"`{task.label_column}`" for task in TASKS.values())
    raise InputError(f"{data} has no column {names}. For Label Studio's export, give --task")


def _describe(
    found: Findings, name: str, rows: Sequence[LabelledRow], task: type[AnyTask]
) -> Counter[str]:
    """Gives the count of each label."""
    good: list[tuple[str, Document, list[Link]]] = []
    bad = []
    for place, _, document in rows:
        try:
            if isinstance(document, Rejected):
                raise document
            good.append((place, document, task.gold(task.method_type(), document)))
        except Rejected as problem:
            bad.append(f"{place}: {problem}")
    links = [link for *_, own in good for link in own]
    labels = Counter(link.label for link in links if link.label)
    negatives = sum(task.has_negative(document) for _, document, _ in good)
    found.lines.append(
        f"{name}, for {task.name}: {counted(len(rows), 'row')}, {counted(len(links), 'label')}, "
        f"{counted(negatives, 'row')} with a negative"
    )
    found.lines += [
        f"  {count:7,}  {_printable(label)}{' (too few to learn)' * (count < _FEW_LABELS)}"
        for label, count in labels.most_common()
    ]
    if not links:
        bad.append(f"{name}: no row has a label")
    if links and not negatives:
        found.lines.append("No negatives: add rows with nothing to find, and `[]` for their labels")
    found.add("Bad rows", bad, is_fault=True)
    found.add("Empty rows, which are skipped", [p for p, d, _ in good if not d.content.strip()])
    found.add("Labels that cannot be found", [line for one in good for line in _absent(*one)])
    return labels


def _printable(label: str) -> str:
    return label if label.isprintable() else repr(label)


def _absent(place: str, document: Document, links: Sequence[Link]) -> Iterator[str]:
    ends = list({end.words: end for link in links for end in link.ends}.values())
    for end, span in zip(ends, locate_ends(document, ends)[1], strict=True):
        if span is None:
            yield f"{place}: the {end.role} {end.words!r} is nowhere in the text"


def _overlap(rows: Sequence[LabelledRow], training: Sequence[LabelledRow]) -> list[str]:
    seen = {words: row.place for row in reversed(training) if (words := row.words)}
    return [f"{row.place} has the words of {twin}" for row in rows if (twin := seen.get(row.words))]
