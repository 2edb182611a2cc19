"""Cuts a long dialogue into windows, each of which fits in one sequence."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from ecre_models.text.windows import Pieces

TokenRanges = list[range]
"""The ranges of a document's tokens that one window holds."""


class Speaker(NamedTuple):
    """The speaker of one segment, and the number of tokens in the segment's `Name:`."""

    name: str | None
    tokens: int


def window_ranges_of(
    pieces: Pieces, speakers: Sequence[Speaker], budget: int, most_margin: int | None = None
) -> list[TokenRanges]:
    """Return windows of at most `budget` tokens, which overlap by a third, or by two margins.

    A window that opens within a turn begins with that speaker's name. A window with only one
    speaker also gets the name of whoever spoke last, so that a monologue still has a pair.
    """
    if len(pieces.token_ids) <= budget:
        return [[range(len(pieces.token_ids))]]
    longest_name = min(max(speaker.tokens for speaker in speakers), budget // 12)
    budget -= 2 * longest_name
    speaker_changes = [
        n for n in range(1, len(speakers)) if speakers[n].name != speakers[n - 1].name
    ]

    def name_of(turn: int) -> range:
        start = pieces.bounds[pieces.of_segment(turn).start]
        return range(start, start + min(speakers[turn].tokens, longest_name))

    windows = []
    for window, _ in pieces.tile(budget, margin=min(budget // 6, most_margin or budget)):
        first, last = pieces.segments[window.start], pieces.segments[window.stop - 1]
        ranges = [range(pieces.bounds[window.start], pieces.bounds[window.stop])]
        if window.start > pieces.of_segment(first).start:
            ranges.insert(0, name_of(first))
        earlier = bisect_left(speaker_changes, first + 1)
        if speaker_changes and earlier == bisect_left(speaker_changes, last + 1):
            # One speaker has the whole window: add the one before, or else the one after.
            other_turn = speaker_changes[earlier - 1] - 1 if earlier else speaker_changes[0]
            ranges.insert(0, name_of(other_turn))
        windows.append(ranges)
    return windows
