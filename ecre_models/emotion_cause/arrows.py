"""Pairs, from what a labelling tool drew."""

from collections.abc import Sequence

from ecre_models.errors import Rejected
from ecre_models.links import Arrow, End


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
