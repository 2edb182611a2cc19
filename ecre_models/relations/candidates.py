"""Which pairs of a document are scored."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import regex

from ecre_models.errors import Rejected
from ecre_models.records import Document, EntityPair
from ecre_models.text.segments import Segment

MAX_PAIRS = 50_000


def candidates(document: Document, turns: Sequence[Segment]) -> list[EntityPair]:
    """The row's `entity_pairs`, or else every ordered pair of its speakers and `entities`."""
    if document.entity_pairs is not None:
        _check_count(len(document.entity_pairs))
        return list(dict.fromkeys(document.entity_pairs))
    names = dict.fromkeys([*_speakers(turns), *(document.entities or [])])
    _check_count(len(names) * (len(names) - 1))
    return [EntityPair(subject=first, object=second) for first, second in permutations(names, 2)]


def _speakers(turns: Sequence[Segment]) -> Iterator[str]:
    """`Host, Guest: ...` is two people at once, if either also speaks alone."""
    labels = dict.fromkeys(turn.speaker for turn in turns if turn.speaker)
    for label in labels:
        group = regex.split(r"\s*(?:[,&/、]|\band\b)\s*", label)
        yield from filter(None, group) if any(name in labels for name in group) else [label]


def _check_count(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise Rejected(
            f"{pairs:,} pairs is over the limit of {MAX_PAIRS:,}; split the document, "
            "or list fewer pairs in `entity_pairs`"
        )
