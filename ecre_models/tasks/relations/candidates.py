"""The arguments and pairs that a row itself names."""

from collections.abc import Callable, Iterable, Sequence
from itertools import permutations

import regex

from ecre_models.data.records import Document, EntityPair
from ecre_models.errors import Rejected
from ecre_models.text.names.search import canonical
from ecre_models.text.segments import Segment, turns_of

MAX_PAIRS = 50_000
MAX_ENTITIES = 5_000
_AND = regex.compile(r"\s*(?:[,&/、]|\band\b)\s*")


def candidates(document: Document, turns: Sequence[Segment]) -> list[EntityPair]:
    """The row's `entity_pairs`, or else every ordered pair of its speakers and `entities`."""
    if document.entity_pairs is not None:
        check_pair_count(len(document.entity_pairs))
        return list(dict.fromkeys(document.entity_pairs))
    names = _names(turns, document.entities or [])
    check_pair_count(len(names) * (len(names) - 1))
    return [EntityPair(subject=first, object=second) for first, second in permutations(names, 2)]


def named_pairs(document: Document) -> Iterable[tuple[str, str]]:
    """The names in `candidates`, however many there are."""
    if document.entity_pairs is not None:
        return [(pair.subject, pair.object) for pair in document.entity_pairs]
    return permutations(_names(turns_of(document), document.entities or []), 2)


def people_of(turns: Sequence[Segment]) -> dict[str, list[str]]:
    """Who each label stands for. `Host, Guest:` is two people, if either also speaks alone."""
    labels = dict.fromkeys(turn.speaker for turn in turns if turn.speaker)
    groups = {label: _AND.split(label) for label in labels}
    return {
        label: list(filter(None, group)) if any(name in labels for name in group) else [label]
        for label, group in groups.items()
    }


def labelled_names(document: Document) -> list[str]:
    """The arguments of the row's labels and `entity_pairs`."""
    pairs = [*(document.relations or []), *(document.entity_pairs or [])]
    return list(dict.fromkeys(name for pair in pairs for name in (pair.subject, pair.object)))


def _names(turns: Sequence[Segment], entities: Sequence[str]) -> list[str]:
    speakers = [name for group in people_of(turns).values() for name in group]
    spellings: dict[str, str] = {}
    for name in [*speakers, *entities]:
        spellings.setdefault(canonical(name), name)
    return list(spellings.values())


def check_pair_count(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise Rejected(
            f"{pairs:,} pairs is over the limit of {MAX_PAIRS:,}; split the document, "
            "or list fewer pairs in `entity_pairs`"
        )


def check_entity_count(names: int) -> None:
    if names > MAX_ENTITIES:
        raise Rejected(
            f"{names:,} entities is over the limit of {MAX_ENTITIES:,}; "
            "split the document, or list fewer"
        )


def _given(document: Document) -> Document:
    pairs = document.entity_pairs
    if pairs is None:
        pairs = [
            EntityPair.model_validate(label.model_dump()) for label in document.relations or []
        ]
    return document.model_copy(update={"entity_pairs": pairs})


def _entities(document: Document) -> Document:
    entities = labelled_names(document) if document.entities is None else document.entities
    named = document.model_copy(update={"entities": entities, "entity_pairs": None})
    return document.model_copy(update={"entity_pairs": candidates(named, turns_of(named))})


def _found(document: Document) -> Document:
    return document.model_copy(update={"entities": None, "entity_pairs": None})


CANDIDATE_MODES: dict[str, Callable[[Document], Document]] = {
    "given": _given,
    "entities": _entities,
    "found": _found,
}
