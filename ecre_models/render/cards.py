"""A card, which shows one document with the words of its links marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ecre_models.data.links import Link
from ecre_models.data.records import Document
from ecre_models.render.graph import Graph, graph_of
from ecre_models.text.languages import count_scripts
from ecre_models.text.names.locating import locate_ends

MOST_LINKS = 50
_LONG_TEXT, _CONTEXT, _LONG_MARK = 3000, 200, 600


class TextRun(NamedTuple):
    """A stretch of the text in which the marks do not change."""

    text: str
    marks: Sequence[tuple[int, int]] = ()
    """For each mark on this text, the index of its link and the index of that link's end."""

    closes: Sequence[int] = ()
    """The links that have an end which stops here."""

    left_out: int = 0
    """The number of characters after this text that are not shown."""


@dataclass(frozen=True)
class Card:
    """What a page shows of one document: its marked text, its links, and perhaps their graph."""

    title: str
    note: str
    language: str
    runs: list[TextRun]
    links: list[Link]
    evidence: list[str]
    """The sentence that supports each link, which is empty if the link has none."""

    other_links: int
    graph: Graph | None


def card_of(
    title: str,
    document: Document | None,
    links: Sequence[Link],
    note: str = "",
    *,
    as_graph: bool = False,
) -> Card:
    """Return a document's card, which shows the `MOST_LINKS` links with the highest scores.

    If there is no document, the card has only the links' own words.
    """
    best = sorted(range(len(links)), key=lambda n: -(links[n].score or 0))[:MOST_LINKS]
    shown = [links[n] for n in sorted(best)]
    runs = _runs(document, shown) if document else []
    words = "".join([run.text for run in runs] + [end.words for one in shown for end in one.ends])
    scripts = count_scripts(words)
    language = "zh" if 2 * scripts["han"] > scripts.total() else "en"
    graph = graph_of(shown) if as_graph and shown else None
    text = (document and document.text) or ""
    evidence = [text[slice(*link.evidence)] if link.evidence else "" for link in shown]
    return Card(title, note, language, runs, shown, evidence, len(links) - len(shown), graph)


def _runs(document: Document, links: Sequence[Link]) -> list[TextRun]:
    """Cut a document's text wherever a mark starts or stops, and shorten the long stretches."""
    ends = {(n, side): end for n, link in enumerate(links) for side, end in enumerate(link.ends)}
    text, found = locate_ends(document, list(ends.values()))
    spans = {mark: span for mark, span in zip(ends, found, strict=True) if span}
    runs = []
    cuts = {0, len(text)}.union(*spans.values())
    for start, stop in pairwise(sorted(cuts)):
        marks = [mark for mark, span in spans.items() if span[0] <= start < span[1]]
        closes = sorted({n for n, side in marks if spans[n, side][1] == stop})
        kept = _LONG_MARK if marks else _CONTEXT
        if len(text) > _LONG_TEXT and stop - start > 3 * kept:
            runs.append(TextRun(text[start : start + kept], marks, (), stop - start - 2 * kept))
            start = stop - kept
        runs.append(TextRun(text[start:stop], marks, closes))
    return runs
