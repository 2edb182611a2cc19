"""Pairs, from what a labelling tool drew."""

from collections.abc import Sequence

from ecre_models.data.links import End, LabelStudioRelation
from ecre_models.data.records import means_no_relation
from ecre_models.errors import Rejected


def pairs_from(
    regions: Sequence[End], arrows: Sequence[LabelStudioRelation]
) -> list[dict[str, object]]:
    """An arrow, either way, joins a `cause` and an `emotion`, or a category in its place.

    An arrow labelled `no_relation` says that its ends are not a pair.
    """
    pairs: list[dict[str, object]] = []
    for arrow in arrows:
        if arrow.labels and all(map(means_no_relation, arrow.labels)):
            continue
        emotion, cause = sorted(arrow[:2], key=lambda end: end.role.lower() == "cause")
        if emotion.role.lower() == "cause" or cause.role.lower() != "cause":
            raise Rejected("exactly one end of a relation has to be tagged Cause")
        category = None if emotion.role.lower() == "emotion" else emotion.role
        pair = {"category": category, **emotion.offsets("emotion"), **cause.offsets("cause")}
        if pair not in pairs:
            pairs.append(pair)
    if loose := [end for end in regions if not any(end in arrow[:2] for arrow in arrows)]:
        raise Rejected(f"the {loose[0].role} at {loose[0].span} is in no relation; draw one")
    return pairs
