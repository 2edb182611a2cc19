"""Finds the mentions of a name in a document."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import regex

from ecre_models.data.records import Span
from ecre_models.errors import Rejected
from ecre_models.text.markup import PlainText
from ecre_models.text.names.search import PhraseIndex, canonical, is_same_name
from ecre_models.text.segments import Segment
from ecre_models.text.tokenizer import Tokens

_ACCENTS = regex.compile(r"\p{M}*")


class Mention(NamedTuple):
    """One place at which a name appears in a document."""

    first_token: int
    last_token: int
    """Both are positions among the document's tokens. The last is not included."""

    segment: int
    span: Span | None
    """The offsets into the row's text, if the segment is found in that text."""

    @property
    def has_tokens(self) -> bool:
        """Whether the tokenizer kept any of the mention's characters."""
        return self.first_token < self.last_token


class MentionFinder:
    """Finds mentions in a document's segments, by name, by span or by token positions."""

    def __init__(self, segments: Sequence[Segment], tokens: Tokens | None = None) -> None:
        self._origins = [segment.start for segment in segments]
        self._text = "\0".join(segment.text for segment in segments)
        self._starts = [0, *accumulate(len(segment.text) + 1 for segment in segments)]
        self._token_starts, self._token_ends = (tokens.starts, tokens.ends) if tokens else ((), ())

    def of_name(self, name: str, *, loosely: bool = True) -> list[Mention]:
        """Return each whole-word match of a name.

        If there is none and `loosely` is set, return the matches in another case, spacing or style
        of quotes. Markup and the Unicode form of accents never matter.
        """
        plain, index = _searchable(self._text)
        name = canonical(name)
        spans = index.find(name)
        exact = [span for span in spans if is_same_name(plain.text[slice(*span)], name)]
        if exact or not loosely:
            spans = exact
        mentions, searched = [], 0
        for start, end in spans:
            if start >= searched:
                mentions.append(self._mention(*plain.source_span(start, end)))
                searched = end
        return mentions

    def at(self, name: str, span: Span) -> list[Mention]:
        """Return the one mention at a span of the row's text, or raise `Rejected`."""
        own = self._own_span(span)
        if own and is_same_name(self._text[slice(*own)], name):
            return [self._mention(*own)]
        raise Rejected(f"`text` does not hold an argument at its span {span}; mend the offsets")

    def over(self, span: Span) -> Mention | None:
        """Return the mention at a span of the row's text, if one segment holds the whole span."""
        own = self._own_span(span)
        return self._mention(*own) if own else None

    def token_at(self, segment: int, offset: int) -> int:
        """Return the index of the first token that ends after an offset into a segment."""
        return bisect_right(self._token_ends, self._starts[segment] + offset)

    def capitals(self) -> bytes:
        """Return 1 for each token that begins with a capital letter, and 0 for the others."""
        return bytes(self._text[start : start + 1].isupper() for start in self._token_starts)

    def within_segment(self, span: Span) -> tuple[int, Span] | None:
        """Return the segment that holds a whole span of the row's text, and the span within it."""
        after = bisect_right(self._located, (span[0], len(self._origins)))
        if after == 0:
            return None
        origin, segment = self._located[after - 1]
        start, end = span[0] - origin, span[1] - origin
        if self._starts[segment] + end >= self._starts[segment + 1]:
            return None
        return segment, (start, end)

    def quote(self, first: int, last: int, segment: int) -> tuple[str, Mention]:
        """Return the text and the mention of one segment's tokens, from `first` up to `last`."""
        start, end = self._token_starts[first], self._token_ends[last - 1]
        # A tokenizer that strips accents leaves the last letter's out of its offsets.
        end = _ACCENTS.match(self._text, end).end()  # type: ignore[union-attr]
        return self._text[start:end], Mention(first, last, segment, self._span(segment, start, end))

    @cached_property
    def _located(self) -> list[tuple[int, int]]:
        """The offset and the index of each segment that has an offset in the row's text."""
        return [(origin, n) for n, origin in enumerate(self._origins) if origin is not None]

    def _own_span(self, span: Span) -> Span | None:
        """Return a span of the row's text as a span of the segments' joined texts."""
        if not (found := self.within_segment(span)):
            return None
        segment, (start, end) = found
        return self._starts[segment] + start, self._starts[segment] + end

    def _mention(self, start: int, end: int) -> Mention:
        segment = bisect_right(self._starts, start) - 1
        first, last = bisect_right(self._token_ends, start), bisect_left(self._token_starts, end)
        return Mention(first, last, segment, self._span(segment, start, end))

    def _span(self, segment: int, start: int, end: int) -> Span | None:
        if (origin := self._origins[segment]) is None:
            return None
        shift = origin - self._starts[segment]
        return start + shift, end + shift


@lru_cache(1)
def _searchable(text: str) -> tuple[PlainText, PhraseIndex]:
    """Index a document. A finder does not keep the index, since finders pass between processes."""
    plain = PlainText(text)
    return plain, PhraseIndex(plain.text)
