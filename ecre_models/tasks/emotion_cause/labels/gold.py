"""A document's gold pairs."""

from collections.abc import Iterator, Sequence, Set

from ecre_models.data.links import End, Link
from ecre_models.data.records import Document, Span
from ecre_models.errors import Rejected
from ecre_models.text.segments import Segment

Pairs = Set[tuple[int, int]]


def _check_index(field: str, index: int, clauses: Sequence[Segment]) -> int:
    """Return a clause's index, or raise `Rejected`, naming the field, if it is out of range."""
    if not 0 <= index < len(clauses):
        raise Rejected(
            f"`{field}` is {index}, but the row has {len(clauses)} clauses or turns; "
            f"indexes run from 0 to {len(clauses) - 1}"
        )
    return index


def known_emotions(document: Document, clauses: Sequence[Segment]) -> list[int]:
    """Return the row's `emotions`, or raise `Rejected` if one is not an index into `clauses`."""
    return [
        _check_index(f"emotions.{n}", e, clauses) for n, e in enumerate(document.emotions or [])
    ]


def gold_pairs(document: Document, clauses: Sequence[Segment]) -> Pairs:
    """Return the labels as (emotion, cause) indexes into `clauses`."""
    return {(emotion, cause) for emotion, cause, _ in _labels(document, clauses)}


def gold_categories(document: Document, clauses: Sequence[Segment]) -> dict[int, set[str]]:
    """Return the categories of each emotion clause that has any."""
    categories: dict[int, set[str]] = {}
    for emotion, _, category in _labels(document, clauses):
        if category:
            categories.setdefault(emotion, set()).add(category)
    return categories


def gold_links(document: Document, clauses: Sequence[Segment]) -> list[Link]:
    """Return the labels as links. A pair that is labelled twice keeps its first category."""

    def end(role: str, index: int) -> End:
        clause = clauses[index]
        span = None if clause.start is None else (clause.start, clause.start + len(clause.text))
        return End(role, clause.text, span, index)

    known_emotions(document, clauses)  # This raises if an index is out of range.
    categories: dict[tuple[int, int], str | None] = {}
    for emotion, cause, category in _labels(document, clauses):
        categories.setdefault((emotion, cause), category)
    return [
        Link((end("emotion", emotion), end("cause", cause)), category, (emotion, cause))
        for (emotion, cause), category in sorted(categories.items())
    ]


def _labels(
    document: Document, clauses: Sequence[Segment]
) -> Iterator[tuple[int, int, str | None]]:
    def resolve(field: str, index: int | None, span: Span | None) -> list[int]:
        if index is not None and (document.clauses or document.turns):
            return [_check_index(field, index, clauses)]
        if span is None:
            raise Rejected(
                f"`{field}` needs an index into `clauses` or `turns`, or else a span of `text`, "
                f"as `{field}_start` and `{field}_end`"
            )
        covered = _covered(span, clauses) if span[1] <= len(document.text or "") else []
        if not covered:
            raise Rejected(
                f"`{field}` spans {span}, which is no clause of `text`; mend its offsets"
            )
        return covered

    return (
        (emotion, cause, label.category)
        for n, label in enumerate(document.pairs or [])
        for emotion in resolve(f"pairs.{n}.emotion", label.emotion, label.emotion_span)
        for cause in resolve(f"pairs.{n}.cause", label.cause, label.cause_span)
    )


def _covered(span: Span, clauses: Sequence[Segment]) -> list[int]:
    """Return the clause that the span overlaps most, and any other of which it covers half."""
    overlaps = [clause.overlap(span) for clause in clauses]
    most = max(overlaps, default=0)
    return [
        index
        for index, overlap in enumerate(overlaps)
        if overlap and (overlap == most or 2 * overlap >= len(clauses[index].text))
    ]
