"""Turns Label Studio's regions and relations into a row's `pairs`."""

from collections.abc import Sequence

from ecre_models.data.links import End, LabelStudioRelation
from ecre_models.data.records import means_no_relation
from ecre_models.errors import Rejected


def pairs_from(
    regions: Sequence[End], drawn: Sequence[LabelStudioRelation]
) -> list[dict[str, object]]:
    """Return a row's `pairs`, from what was drawn on its text.

    A relation, in either direction, joins a region tagged `cause` to one that is tagged `emotion`
    or with a category. A relation labelled `no_relation` says that its ends are not a pair.
    """
    pairs: list[dict[str, object]] = []
    for relation in drawn:
        if relation.labels and all(map(means_no_relation, relation.labels)):
            continue
        emotion, cause = relation.tail, relation.head
        if emotion.role.lower() == "cause":
            emotion, cause = cause, emotion
        if emotion.role.lower() == "cause" or cause.role.lower() != "cause":
            raise Rejected("exactly one end of a relation has to be tagged Cause")
        category = None if emotion.role.lower() == "emotion" else emotion.role
        pair = {"category": category, **emotion.offsets("emotion"), **cause.offsets("cause")}
        if pair not in pairs:
            pairs.append(pair)
    joined = {end for relation in drawn for end in (relation.tail, relation.head)}
    for region in regions:
        if region not in joined:
            raise Rejected(f"the {region.role} at {region.span} is in no relation; draw one")
    return pairs
