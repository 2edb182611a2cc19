"""Fit a document of any length into an encoder, without leaving any of it out.

A segment too long for a window is first cut into pieces. Windows are ranges of pieces.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import sub
from typing import NamedTuple, Self


class Window(NamedTuple):
    """The pieces of a document that the encoder reads as one sequence."""

    pieces: range
    core: range
    """The pieces that this window answers for. Each piece is in the core of one window."""


@dataclass(frozen=True, slots=True)
class Pieces:
    """A document's tokens, cut into pieces that each fit into a window.

    Piece i is `token_ids[bounds[i]:bounds[i + 1]]`, and comes from segment `segments[i]`.
    """

    token_ids: list[int]
    bounds: list[int]
    segments: list[int]
    longest: int

    @classmethod
    def cut(cls, segments: Sequence[Sequence[int]], limit: int) -> Self:
        """Cut each segment into equal pieces of at most `limit` tokens. An empty one has none."""
        token_ids: list[int] = []
        bounds, owners = [0], []
        for index, tokens in enumerate(segments):
            start, size = bounds[-1], len(tokens)
            count = math.ceil(size / limit)
            for n in range(1, count + 1):
                bounds.append(start + size * n // count)
                owners.append(index)
            token_ids += tokens
        longest = max(map(sub, bounds[1:], bounds), default=0)
        return cls(token_ids, bounds, owners, longest)

    def __len__(self) -> int:
        return len(self.segments)

    def tokens(self, pieces: range) -> list[int]:
        """Return the token ids of a range of pieces."""
        return self.token_ids[self.bounds[pieces.start] : self.bounds[pieces.stop]]

    def lengths(self, pieces: range) -> list[int]:
        """Return the number of tokens in each of a range of pieces."""
        return [self.bounds[piece + 1] - self.bounds[piece] for piece in pieces]

    def of_segment(self, segment: int) -> range:
        """Return the pieces that a segment was cut into."""
        return range(bisect_left(self.segments, segment), bisect_right(self.segments, segment))

    def tile(self, budget: int, margin: int) -> list[Window]:
        """Return windows of at most `budget` tokens, with up to `margin` on each side of the core.

        No piece may be longer than `budget - 2 * margin`.
        """
        windows, done = [], 0
        while done < len(self):
            first = self._first_after(self.bounds[done] - margin)
            stop = self._last_before(self.bounds[first] + budget)
            end = stop
            if stop < len(self):
                end = self._last_before(self.bounds[first] + budget - margin)
            windows.append(Window(range(first, stop), range(done, end)))
            done = end
        return windows

    def around(self, piece: int, budget: int) -> range:
        """Return all the pieces if they fit, or else those within half the budget of this one.

        The rule is symmetric: if a is around b, then b is around a.
        """
        if len(self.token_ids) <= budget:
            return range(len(self))
        reach = budget // 2
        return range(
            self._first_after(self.bounds[piece + 1] - reach),
            self._last_before(self.bounds[piece] + reach),
        )

    def _first_after(self, position: int) -> int:
        return bisect_left(self.bounds, position)

    def _last_before(self, position: int) -> int:
        return bisect_right(self.bounds, position) - 1
