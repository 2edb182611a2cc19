"""The candidate pairs that a row itself names, their limits, and the candidate modes."""

from collections.abc import Callable, Iterable, Sequence
from itertools import permutations

import regex

from ecre_models.data.records import Document, EntityPair
from ecre_models.errors import Rejected
from ecre_models.tasks.relations.labels.entities import WithGivenEntities, with_names
from ecre_models.text.names.search import canonical
from ecre_models.text.segments import Segment, turns_of

MAX_PAIRS = 50_000
MAX_ENTITIES = 5_000
_AND = regex.compile(r"\s*(?:[,&/、]|\band\b)\s*")


def candidates(document: Document, turns: Sequence[Segment]) -> list[EntityPair]:
    """Return the row's `entity_pairs`, or else each ordered pair of its speakers and `entities`."""
    if document.entity_pairs is not None:
        check_pair_count(len(document.entity_pairs))
        return list(dict.fromkeys(document.entity_pairs))
    names = _names(turns, document.entities or [])
    check_pair_count(len(names) * (len(names) - 1))
    return [EntityPair(subject=first, object=second) for first, second in permutations(names, 2)]


def named_pairs(document: Document) -> Iterable[tuple[str, str]]:
    """Return the two names of each candidate pair, with no limit on their number."""
    if document.entity_pairs is not None:
        return [(pair.subject, pair.object) for pair in document.entity_pairs]
    return permutations(_names(turns_of(document), document.entities or []), 2)


def people_of(turns: Sequence[Segment]) -> dict[str, list[str]]:
    """Return the people that each speaker label stands for.

    `Host, Guest:` is two people if either of them also speaks alone.
    """
    labels = dict.fromkeys(turn.speaker for turn in turns if turn.speaker)
    people = {}
    for label in labels:
        names = [name for name in _AND.split(label) if name]
        people[label] = names if any(name in labels for name in names) else [label]
    return people


def labelled_names(document: Document) -> list[str]:
    """Return the names in the row's `relations` and `entity_pairs`, each once."""
    pairs = [*(document.relations or []), *(document.entity_pairs or [])]
    return list(dict.fromkeys(name for pair in pairs for name in (pair.subject, pair.object)))


def _names(turns: Sequence[Segment], entities: Sequence[str]) -> list[str]:
    speakers = [name for group in people_of(turns).values() for name in group]
    spellings: dict[str, str] = {}
    for name in [*speakers, *entities]:
        spellings.setdefault(canonical(name), name)
    return list(spellings.values())


def check_pair_count(pairs: int) -> None:
    """Raise `Rejected` if a row has more pairs than the limit."""
    if pairs > MAX_PAIRS:
        raise Rejected(
            f"{pairs:,} pairs is over the limit of {MAX_PAIRS:,}; split the document, "
            "or list fewer pairs in `entity_pairs`"
        )


def check_entity_count(names: int) -> None:
    """Raise `Rejected` if a row has more names than the limit."""
    if names > MAX_ENTITIES:
        raise Rejected(
            f"{names:,} entities is over the limit of {MAX_ENTITIES:,}; "
            "split the document, or list fewer"
        )


def _given(document: Document) -> Document:
    """List the row's own pairs, or else its labelled pairs, as the candidates."""
    pairs = document.entity_pairs
    if pairs is None:
        labels = with_names(document).relations or []
        pairs = [EntityPair.model_validate(label.model_dump()) for label in labels]
    return document.model_copy(update={"entity_pairs": pairs})


def _entities(document: Document) -> Document:
    """List every pair of the row's speakers and entities as the candidates."""
    by_name = with_names(document)
    entities = labelled_names(by_name) if by_name.entities is None else by_name.entities
    named = document.model_copy(update={"entities": entities, "entity_pairs": None})
    return document.model_copy(update={"entity_pairs": candidates(named, turns_of(named))})


def gold_entities(document: Document) -> Document:
    """Give a model that knows entities the row's labelled ones, with all their mentions."""
    if document.mentions is None:
        return _entities(document)
    return WithGivenEntities.model_construct(**dict(_found(document)))


def _found(document: Document) -> Document:
    """List no candidates, so that the model has to find the arguments."""
    return document.model_copy(update={"entities": None, "entity_pairs": None})


CANDIDATE_MODES: dict[str, Callable[[Document], Document]] = {
    "given": _given,
    "entities": _entities,
    "found": _found,
}
