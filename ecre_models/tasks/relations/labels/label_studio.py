"""Turns Label Studio's regions and relations into a row's `mentions` and `relations`."""

from collections.abc import Sequence
from itertools import pairwise

from ecre_models.data.links import End, LabelStudioRelation
from ecre_models.errors import Rejected


def mentions_from(regions: Sequence[End]) -> list[dict[str, object]]:
    """Return a row's `mentions`. A region's tag is its type."""
    return [
        {"start": region.span[0], "end": region.span[1], "type": region.role or None}
        for region in regions
        if region.span
    ]


def relations_from(
    regions: Sequence[End], drawn: Sequence[LabelStudioRelation]
) -> list[dict[str, object]]:
    """Return a row's `relations`, from what was drawn on its text.

    A region that is in no relation is an argument too, and is unrelated to its neighbours.
    """
    if not all(one.labels for one in drawn):
        raise Rejected("a relation has no label; give it one, such as no_relation, or delete it")
    relations: list[dict[str, object]] = []
    for tail, head, labels in drawn:
        names = {"subject": tail.words, "object": head.words, "labels": labels}
        relation = {**names, **tail.offsets("subject"), **head.offsets("object")}
        if relation not in relations:
            relations.append(relation)
    joined = {end.words for one in drawn for end in (one.tail, one.head)}
    in_order = dict.fromkeys(end.words for end in sorted(regions, key=lambda end: end.span or ()))
    return relations + [
        {"subject": one, "object": other, "labels": []}
        for one, other in pairwise(in_order)
        if not {one, other} <= joined
    ]
