"""Locates the ends of links in a document, whichever column holds its words."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

from ecre_models.data.links import End
from ecre_models.data.records import Document, Span
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.segments import Segment, given_clauses, turns_of


def locate_ends(document: Document, ends: Sequence[End]) -> tuple[str, list[Span | None]]:
    """Return the text to show, and each end's span in it, or None if it is not there."""
    parts = turns_of(document) if document.turns else given_clauses(document)
    if not parts or (document.text and all(end.span for end in ends)):
        text = document.text or ""
        search = _searcher([Segment(text, 0)])
        return text, [end.span or search(end._replace(segment=None)) for end in ends]
    starts = accumulate((len(part.text) + 1 for part in parts), initial=0)
    search = _searcher([Segment(p.text, start) for p, start in zip(parts, starts, strict=False)])
    return "\n".join(part.text for part in parts), list(map(search, ends))


def _searcher(segments: Sequence[Segment]) -> Callable[[End], Span | None]:
    """Return a search for an end's first mention, which prefers the end's own segment."""
    mentions_of = cache(MentionFinder(segments).of_name)

    def search(end: End) -> Span | None:
        mentions = mentions_of(end.words) if end.words.strip() else []
        near = [mention for mention in mentions if mention.segment == end.segment]
        return next((mention.span for mention in near or mentions), None)

    return search
