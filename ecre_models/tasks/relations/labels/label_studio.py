"""Relations, from what a labelling tool drew."""

from collections.abc import Sequence
from itertools import pairwise

from ecre_models.data.links import End, LabelStudioRelation
from ecre_models.errors import Rejected


def relations_from(
    regions: Sequence[End], arrows: Sequence[LabelStudioRelation]
) -> list[dict[str, object]]:
    """A region with no arrow is an argument too, which has no relation to its neighbours."""
    if not all(arrow.labels for arrow in arrows):
        raise Rejected("a relation has no label; give it one, such as no_relation, or delete it")
    relations: list[dict[str, object]] = []
    for tail, head, labels in arrows:
        names = {"subject": tail.words, "object": head.words, "labels": labels}
        relation = {**names, **tail.offsets("subject"), **head.offsets("object")}
        if relation not in relations:
            relations.append(relation)
    joined = {end.words for arrow in arrows for end in arrow[:2]}
    in_order = dict.fromkeys(end.words for end in sorted(regions, key=lambda end: end.span or ()))
    return relations + [
        {"subject": one, "object": other, "labels": []}
        for one, other in pairwise(in_order)
        if not {one, other} <= joined
    ]
