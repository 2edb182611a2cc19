"""The stretches of a long dialogue that are read, one to a sequence."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from ecre_models.text.windows import Pieces

View = list[range]
"""The ranges of a document's tokens that one sequence holds."""


class Speaker(NamedTuple):
    """Of one segment. `tokens` counts those of its `Name:`."""

    name: str | None
    tokens: int


def views_of(pieces: Pieces, speakers: Sequence[Speaker], budget: int) -> list[View]:
    """Overlapping windows of at most `budget` tokens.

    One that opens within a turn begins with that speaker's name. One with a single voice also
    gets the name of whoever spoke last, so that a monologue still has a pair to be about.
    """
    if len(pieces.token_ids) <= budget:
        return [[range(len(pieces.token_ids))]]
    longest_name = min(max(speaker.tokens for speaker in speakers), budget // 12)
    budget -= 2 * longest_name
    handovers = [n for n in range(1, len(speakers)) if speakers[n].name != speakers[n - 1].name]

    def name_of(turn: int) -> range:
        start = pieces.bounds[pieces.of_segment(turn).start]
        return range(start, start + min(speakers[turn].tokens, longest_name))

    views = []
    for window, _ in pieces.tile(budget, margin=budget // 6):
        first, last = pieces.segments[window.start], pieces.segments[window.stop - 1]
        view = [range(pieces.bounds[window.start], pieces.bounds[window.stop])]
        if window.start > pieces.of_segment(first).start:
            view.insert(0, name_of(first))
        earlier = bisect_left(handovers, first + 1)
        if handovers and earlier == bisect_left(handovers, last + 1):
            view.insert(0, name_of(handovers[earlier - 1] - 1 if earlier else handovers[0]))
        views.append(view)
    return views
