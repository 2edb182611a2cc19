"""`ecre report`: an OUTPUT's counts, and a sample of its findings in their text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ecre_models.render.cards import Card, card_of
from ecre_models.tasks.base import AnyTask
from ecre_models.tasks.registry import TASKS
from ray_jobs.commands.report.page import check_target, write_page
from ray_jobs.commands.report.tally import SampledDocument, Tally, tally
from ray_jobs.commands.status import Status
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import reread
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger.entries import Counts, Part, Setup
from ray_jobs.ledger.planner import partition_of

_GONE = "The input has changed or cannot be read, so only the quotes are shown."


@dataclass(frozen=True)
class Section:
    """The part of the page that shows one task."""

    task: type[AnyTask]
    models: list[str]
    counts: Counts
    partitions: dict[str, Counts]
    """These and `counts` come from the ledger, so they cover all the rows."""

    tally: Tally
    cards: list[Card]


def write_report(output: Location, file: Location, documents: int = 200) -> None:
    """Write the page of an OUTPUT, with a sample of this many documents for each task."""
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
    tallied = tally(status, task, parts, size)
    by_file: dict[tuple[str, str, Setup], list[SampledDocument]] = defaultdict(list)
    for sampled in sorted(tallied.sample, key=lambda sampled: (sampled.file, sampled.row)):
        version = next(piece.version for piece in sampled.part.slices if piece.file == sampled.file)
        by_file[sampled.file, version, sampled.part.setup].append(sampled)

    def cards_of_file(key: tuple[str, str, Setup]) -> list[Card]:
        file, version, setup = key
        return _cards(status.root, task, file, version, setup, by_file[key])

    return Section(
        task=task,
        models=sorted({part.setup.model for part in parts}),
        counts=sum(partitions.values(), Counts()),
        partitions=partitions,
        tally=tallied,
        cards=[card for cards in in_parallel(cards_of_file, by_file) for card in cards],
    )


def _cards(
    root: str,
    task: type[AnyTask],
    file: str,
    version: str,
    setup: Setup,
    rows: Sequence[SampledDocument],
) -> list[Card]:
    """Return the cards of one file's rows, read again from the version that the model read."""
    encoding, numbers = rows[0].part.encoding, [one.row for one in rows]
    columns = Columns(
        text=setup.text_column, id=setup.id_column, ignore=setup.ignored_columns, encoding=encoding
    )
    names = columns.of_fields(()).values()
    try:
        read = reread(Location.parse(root) / file, version, names, numbers, columns.read_options)
        documents: list[Document | None] = [columns.document(row, ()) for row in read]
    except (InputError, OSError, Rejected):
        documents = []
    return [_card(task, sampled, document) for sampled, document in zip_longest(rows, documents)]


def _card(task: type[AnyTask], sampled: SampledDocument, document: Document | None) -> Card:
    rows = sampled.findings.to_pylist()
    links = [task.finding_type(**row).link() for row in rows]
    doc_id, position = rows[0]["doc_id"], f"{sampled.file}:{sampled.row}"
    title = position if doc_id == position else f"{doc_id} · {position}"
    note = "" if document else _GONE
    return card_of(title, document, links, note, as_graph=task.finding_type.joins_names)
