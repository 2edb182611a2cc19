"""A document's gold relations."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from ecre_models.data.links import End, Link
from ecre_models.data.records import Document, EntityPair, Span
from ecre_models.errors import Rejected
from ecre_models.tasks.relations.candidates import (
    check_entity_count,
    check_pair_count,
    labelled_names,
)
from ecre_models.tasks.relations.findings import Relation
from ecre_models.tasks.relations.labels.entities import GoldEntities, with_names
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.segments import Segment


def gold_triples(document: Document) -> set[tuple[str, str, str]]:
    """Return the document's labels as (subject, object, label), with their entities' names."""
    entities = GoldEntities(document)
    return {
        (*entities.names_of(relation), label)
        for relation in document.relations or []
        for label in relation.labels
    }


def found_triples(document: Document, findings: Sequence[Relation]) -> list[tuple[str, str, str]]:
    """Return each finding as `gold_triples` would, by the gold entities that it mentions."""
    name_of = GoldEntities(document).found_name
    return [
        (
            name_of(one.subject, one.span("subject")),
            name_of(one.object, one.span("object")),
            one.relation,
        )
        for one in findings
    ]


def gold_links(document: Document) -> list[Link]:
    """Return the document's labels as links, or raise `Rejected` if they do not fit it."""
    check_pair_count(len(document.entity_pairs or []))
    check_entity_count(len({*labelled_names(document), *(document.entities or [])}))
    _check_spans(with_names(document))
    entities, links = GoldEntities(document), {}

    def end(role: str, name: str, span: Span | None) -> End:
        """Return an argument's end. One that is given by its id is shown at its first mention."""
        if entity := entities.by_id.get(name):
            span = entity.spans[0]
            return End(role, (document.text or "")[slice(*span)], span)
        return End(role, name, span)

    for one in document.relations or []:
        ends = (
            end("subject", one.subject, one.subject_span),
            end("object", one.object, one.object_span),
        )
        for label in one.labels:
            key = *entities.names_of(one), label
            links[key] = Link(ends, label, key)
    return list(links.values())


def _check_spans(document: Document) -> None:
    """Raise `Rejected`, naming the label, if `text` does not hold an argument at its span."""
    finder = MentionFinder([Segment(document.text or "", 0)])
    for column in ("entity_pairs", "relations"):
        for n, pair in enumerate(getattr(document, column) or []):
            try:
                for role in ("subject", "object"):
                    if span := pair.span(role):
                        finder.at(getattr(pair, role), span)
            except Rejected as problem:
                raise Rejected(f"`{column}.{n}`: {problem}") from None


def inverses_in(documents: Sequence[Document]) -> dict[str, str]:
    """Map each label to the one that most of its pairs also have the other way round, if any."""
    uses: Counter[str] = Counter()
    reverses: Counter[tuple[str, str]] = Counter()
    for document in documents:
        labels: dict[tuple[str, str], list[str]] = {}
        for subject, other, label in sorted(gold_triples(document)):
            labels.setdefault((subject, other), []).append(label)
        for (subject, other), own in labels.items():
            uses.update(own)
            reverses.update(product(own, labels.get((other, subject), [])))
    rising = reversed(reverses.most_common())
    return {label: inverse for (label, inverse), count in rising if 2 * count > uses[label]}


def training_pairs(
    document: Document, candidates: Sequence[EntityPair]
) -> dict[EntityPair, set[str]]:
    """Return the labels of each candidate and labelled pair. An unlabelled candidate has none."""
    labels: dict[EntityPair, set[str]] = {pair: set() for pair in candidates}
    by_names: dict[tuple[str, str], list[EntityPair]] = {}
    for pair in candidates:
        by_names.setdefault((pair.subject, pair.object), []).append(pair)
    for relation in document.relations or []:
        own = EntityPair.model_validate(relation.model_dump())
        named = by_names.get((own.subject, own.object), [])
        for pair in [pair for pair in named if _may_be_same(pair, own)] or [own]:
            labels.setdefault(pair, set()).update(relation.labels)
    return labels


def _may_be_same(one: EntityPair, other: EntityPair) -> bool:
    """Pairs with the same names differ only where both give a span, and the spans differ."""
    spans = [(one.subject_span, other.subject_span), (one.object_span, other.object_span)]
    return all(None in both or both[0] == both[1] for both in spans)
