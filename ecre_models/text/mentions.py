"""Where a name appears in a document."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from ecre_models.errors import Rejected
from ecre_models.records import Span
from ecre_models.text.segments import Segment
from ecre_models.text.tokenizer import INSIDE_WORD


class Mention(NamedTuple):
    first_token: int
    last_token: int
    """Positions among the document's tokens; the last is not included."""

    segment: int
    span: Span | None
    """Offsets into the row's text."""

    @property
    def has_tokens(self) -> bool:
        return self.first_token < self.last_token


class MentionFinder:
    def __init__(self, segments: Sequence[Segment], offsets: Sequence[Sequence[Span]]) -> None:
        """`offsets` has the span of each token in each segment."""
        self._segments = segments
        self._placed = [(s.start, n) for n, s in enumerate(segments) if s.start is not None]
        self._text = "\0".join(segment.text for segment in segments)
        self._starts = [0, *accumulate(len(segment.text) + 1 for segment in segments)]
        placed = list(zip(self._starts, offsets, strict=False))
        self._token_starts = [base + start for base, spans in placed for start, _ in spans]
        self._token_ends = [base + end for base, spans in placed for _, end in spans]

    def of_name(self, name: str, *, loosely: bool = True) -> list[Mention]:
        """Each whole-word match. If there is none, those in another case or with other quotes."""
        exact = r"\s+".join(regex.escape(word) for word in name.split())
        for pattern in [exact, "(?i)" + regex.sub("['’]", "['’]", exact)] if loosely else [exact]:
            spans = [
                match.span()
                for match in regex.finditer(pattern, self._text)
                if not any(INSIDE_WORD.match(self._text, edge) for edge in match.span())
            ]
            if spans:
                return [self._mention(*span) for span in spans]
        return []

    def at(self, name: str, span: Span) -> list[Mention]:
        """The one mention at a span of the row's text."""
        after = bisect_right(self._placed, (span[0], len(self._segments)))
        for _, index in self._placed[max(after - 1, 0) : after]:
            segment, base = self._segments[index], self._starts[index]
            if segment.start is not None and segment.overlap(span) == span[1] - span[0]:
                start, end = (base + edge - segment.start for edge in span)
                if self._text[start:end] == name:
                    return [self._mention(start, end)]
        raise Rejected(f"`text` does not hold an argument at its span {span}; mend the offsets")

    def characters(self, first: int, last: int, segment: int) -> Span:
        """Where the tokens from `first` up to `last` are in the text of their segment."""
        base = self._starts[segment]
        return self._token_starts[first] - base, self._token_ends[last - 1] - base

    def _mention(self, start: int, end: int) -> Mention:
        segment = bisect_right(self._starts, start) - 1
        span = None
        if (origin := self._segments[segment].start) is not None:
            shift = origin - self._starts[segment]
            span = start + shift, end + shift
        first, last = bisect_right(self._token_ends, start), bisect_left(self._token_starts, end)
        return Mention(first, last, segment, span)
