"""A document's gold relations."""

from collections.abc import Sequence

from ecre_models.records import Document, EntityPair


def gold_triples(document: Document) -> set[tuple[str, str, str]]:
    return {
        (relation.subject, relation.object, label)
        for relation in document.relations or []
        for label in relation.labels
    }


def training_pairs(
    document: Document, candidates: Sequence[EntityPair]
) -> dict[EntityPair, set[str]]:
    """The labels of each candidate and each labelled pair. An unlabelled candidate has none."""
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
