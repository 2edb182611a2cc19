"""`ecre report`: an OUTPUT's counts, and a sample of its findings in their text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ecre_models.render.cards import Card, card_of
from ecre_models.tasks.base import AnyTask
from ecre_models.tasks.registry import TASKS
from ray_jobs.commands.report.page import check_target, write_page
from ray_jobs.commands.report.tally import Sampled, Tally, tally
from ray_jobs.commands.status import Status
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import reread
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger.entries import Counts, Part, Setup
from ray_jobs.ledger.planner import partition_of

_GONE = "The input has changed or cannot be read, so only the quotes are shown."


@dataclass(frozen=True)
class Section:
    task: type[AnyTask]
    models: list[str]
    counts: Counts
    partitions: dict[str, Counts]
    """These two are from the ledger, and so of all the rows."""

    tally: Tally
    cards: list[Card]


def write_report(output: Location, file: Location, documents: int = 200) -> None:
    status = Status.of(output)
    check_target(file)
    sections = [
        _section(status, task, parts, documents)
        for task in TASKS.values()
        if (parts := [part for part in status.parts if part.task == task.name])
    ]
    write_page(file, "output.html", status=status, sections=sections)


def _section(status: Status, task: type[AnyTask], parts: Sequence[Part], size: int) -> Section:
    partitions: dict[str, Counts] = defaultdict(Counts)
    for part in parts:
        partitions["/".join(partition_of(part.slices[0].file))] += part.counts
    counted = tally(status, task, parts, size)
    by_source: dict[tuple[str, str, Setup], list[Sampled]] = defaultdict(list)
    for one in sorted(counted.sample, key=lambda one: (one.file, one.row)):
        version = next(piece.version for piece in one.part.slices if piece.file == one.file)
        by_source[one.file, version, one.part.setup].append(one)
    cards = in_parallel(lambda key: _cards(status.root, task, *key, by_source[key]), by_source)
    models, total = sorted({part.setup.model for part in parts}), sum(partitions.values(), Counts())
    return Section(task, models, total, partitions, counted, [c for own in cards for c in own])


def _cards(
    root: str, task: type[AnyTask], file: str, version: str, setup: Setup, rows: Sequence[Sampled]
) -> list[Card]:
    """Reads the rows again, from the version of the file that the model read."""
    encoding, numbers = rows[0].part.encoding, [one.row for one in rows]
    columns = Columns(text=setup.text_column, ignore=setup.ignored_columns, encoding=encoding)
    names = columns.of_fields(()).values()
    try:
        read = reread(Location.parse(root) / file, version, names, numbers, columns.read_options)
        documents: list[Document | None] = [columns.document(row, ()) for row in read]
    except (InputError, OSError, Rejected):
        documents = []
    return [_card(task, *both) for both in zip_longest(rows, documents)]


def _card(task: type[AnyTask], one: Sampled, document: Document | None) -> Card:
    kind = task.finding_type
    links, title = [kind(**row).link() for row in one.findings], one.findings[0]["doc_id"]
    if title != f"{one.file}:{one.row}":
        title = f"{title} · {one.file}:{one.row}"
    card = card_of(title, document, links, "" if document else _GONE, as_graph=kind.joins_names)
    return replace(card, other_links=one.count_of_findings - len(links))
