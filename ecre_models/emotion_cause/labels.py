"""A document's gold pairs, and how findings score against them."""

from collections.abc import Iterator, Mapping, Sequence, Set

from ecre_models.errors import Rejected
from ecre_models.links import Arrow, End, Link
from ecre_models.metrics import Figure, Score
from ecre_models.records import MAX_CHARACTERS, Document, Span
from ecre_models.text.segments import Segment

Pairs = Set[tuple[int, int]]

_RULE = "each found emotion's own clause and the one before"
_DISTANCES = {
    "cause 3+ before": range(-MAX_CHARACTERS, -2),
    "cause 2 before": range(-2, -1),
    "cause 1 before": range(-1, 0),
    "cause in the emotion": range(1),
    "cause 1 after": range(1, 2),
    "cause 2+ after": range(2, MAX_CHARACTERS),
}


def check_index(place: str, index: int, clauses: Sequence[Segment]) -> int:
    if not 0 <= index < len(clauses):
        raise Rejected(
            f"`{place}` is {index}, but the row has {len(clauses)} clauses or turns; "
            f"indexes run from 0 to {len(clauses) - 1}"
        )
    return index


def gold_pairs(document: Document, clauses: Sequence[Segment]) -> Pairs:
    """The labels as (emotion, cause) indexes into `clauses`."""
    return {(emotion, cause) for emotion, cause, _ in _labels(document, clauses)}


def gold_categories(document: Document, clauses: Sequence[Segment]) -> dict[int, set[str]]:
    """The categories of each emotion clause that has any."""
    categories: dict[int, set[str]] = {}
    for emotion, _, category in _labels(document, clauses):
        if category:
            categories.setdefault(emotion, set()).add(category)
    return categories


def gold_links(document: Document, clauses: Sequence[Segment]) -> list[Link]:
    def end(role: str, index: int) -> End:
        clause = clauses[index]
        span = None if clause.start is None else (clause.start, clause.start + len(clause.text))
        return End(role, clause.text, span, index)

    categories = {(e, c): category for e, c, category in reversed(list(_labels(document, clauses)))}
    return [
        Link((end("emotion", emotion), end("cause", cause)), category, (emotion, cause))
        for (emotion, cause), category in sorted(categories.items())
    ]


def pairs_from(regions: Sequence[End], arrows: Sequence[Arrow]) -> list[dict[str, object]]:
    """An arrow, either way, joins a `cause` and an `emotion`, or a category in its place."""
    pairs: list[dict[str, object]] = []
    for arrow in arrows:
        emotion, cause = sorted(arrow[:2], key=lambda end: end.role.lower() == "cause")
        if emotion.role.lower() == "cause" or cause.role.lower() != "cause":
            raise Rejected("exactly one end of a relation has to be tagged Cause")
        pairs.append({"category": None if emotion.role.lower() == "emotion" else emotion.role})
        pairs[-1] |= emotion.offsets("emotion") | cause.offsets("cause")
    if loose := [end for end in regions if not any(end in arrow[:2] for arrow in arrows)]:
        raise Rejected(f"the {loose[0].role} at {loose[0].span} is in no relation; draw one")
    return pairs


def _labels(
    document: Document, clauses: Sequence[Segment]
) -> Iterator[tuple[int, int, str | None]]:
    def resolve(place: str, index: int | None, span: Span | None) -> list[int]:
        if index is not None and (document.clauses or document.turns):
            return [check_index(place, index, clauses)]
        if span is None:
            raise Rejected(
                f"`{place}` needs an index into `clauses` or `turns`, or else a span of `text`, "
                f"as `{place}_start` and `{place}_end`"
            )
        covered = _covered(span, clauses) if span[1] <= len(document.text or "") else []
        if not covered:
            raise Rejected(
                f"`{place}` spans {span}, which is no clause of `text`; mend its offsets"
            )
        return covered

    return (
        (emotion, cause, label.category)
        for n, label in enumerate(document.pairs or [])
        for emotion in resolve(f"pairs.{n}.emotion", label.emotion, label.emotion_span)
        for cause in resolve(f"pairs.{n}.cause", label.cause, label.cause_span)
    )


def _covered(span: Span, clauses: Sequence[Segment]) -> list[int]:
    """The clause that the span overlaps most, and any other of which it covers half."""
    overlaps = [clause.overlap(span) for clause in clauses]
    most = max(overlaps, default=0)
    return [
        index
        for index, overlap in enumerate(overlaps)
        if overlap and (overlap == most or 2 * overlap >= len(clauses[index].text))
    ]


def score_pairs(found: Pairs, gold: Pairs, clause_count: int) -> list[Figure]:
    """Pair, emotion and cause figures. The last two count the clauses of the pairs."""
    emotions, causes = _sides(found)
    gold_emotions, gold_causes = _sides(gold)
    by_position = _by_position(found)
    return [
        Figure("pairs", Score.of(found, gold), _RULE, Score.of(by_position, gold)),
        Figure(
            "emotions",
            Score.of(emotions, gold_emotions),
            "every clause",
            Score.of(set(range(clause_count)), gold_emotions),
        ),
        Figure(
            "causes",
            Score.of(causes, gold_causes),
            _RULE,
            Score.of(_sides(by_position)[1], gold_causes),
        ),
    ]


def score_by_kind(found: Pairs, gold: Pairs) -> list[Figure]:
    """The pair figure, taken apart by where the cause stands, and by the document's pairs."""
    by_position, figures = _by_position(found), []
    for name, band in _DISTANCES.items():
        model, rule, right = (
            {(emotion, cause) for emotion, cause in pairs if cause - emotion in band}
            for pairs in (found, by_position, gold)
        )
        figures.append(Figure(name, Score.of(model, right), _RULE, Score.of(rule, right)))
    both, neither = (Score.of(found, gold), Score.of(by_position, gold)), (Score(), Score())
    for count, name in enumerate(["rows with no pair", "rows with 1 pair", "rows with 2+ pairs"]):
        score, baseline = both if min(len(gold), 2) == count else neither
        figures.append(Figure(name, score, _RULE, baseline))
    return figures


def score_categories(
    found: Mapping[int, str | None], gold: Mapping[int, Set[str]], commonest: str
) -> Figure:
    """The share of right categories, among the rightly found emotions that have one."""
    judged = found.keys() & gold.keys()
    right = sum(found[emotion] in gold[emotion] for emotion in judged)
    guessed = sum(commonest in gold[emotion] for emotion in judged)
    model, baseline = (Score(count, len(judged), len(judged)) for count in (right, guessed))
    return Figure("categories", model, f"{commonest} for every emotion", baseline)


def _by_position(found: Pairs) -> Pairs:
    return {(e, cause) for e, _ in found for cause in (e - 1, e) if cause >= 0}


def _sides(pairs: Pairs) -> tuple[set[int], set[int]]:
    return {emotion for emotion, _ in pairs}, {cause for _, cause in pairs}
