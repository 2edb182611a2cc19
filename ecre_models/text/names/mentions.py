"""Where a name appears in a document."""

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
    def __init__(self, segments: Sequence[Segment], tokens: Tokens | None = None) -> None:
        self._origins = [segment.start for segment in segments]
        self._text = "\0".join(segment.text for segment in segments)
        self._starts = [0, *accumulate(len(segment.text) + 1 for segment in segments)]
        self._token_starts, self._token_ends = (tokens.starts, tokens.ends) if tokens else ((), ())

    def of_name(self, name: str, *, loosely: bool = True) -> list[Mention]:
        """Each whole-word match. If there is none, those in another case, spacing or quotes.

        Markup and the Unicode form of accents never matter.
        """
        plain, index = _searchable(self._text)
        name = canonical(name)
        spans = index.find(name)
        exact = [span for span in spans if is_same_name(plain.text[slice(*span)], name)]
        mentions, searched = [], 0
        for start, end in exact or (spans if loosely else []):
            if start >= searched:
                mentions.append(self._mention(*plain.source_span(start, end)))
                searched = end
        return mentions

    def at(self, name: str, span: Span) -> list[Mention]:
        """The one mention at a span of the row's text."""
        after = bisect_right(self._placed, (span[0], len(self._origins)))
        for origin, index in self._placed[max(after - 1, 0) : after]:
            start, end = (self._starts[index] + edge - origin for edge in span)
            if end < self._starts[index + 1] and is_same_name(self._text[start:end], name):
                return [self._mention(start, end)]
        raise Rejected(f"`text` does not hold an argument at its span {span}; mend the offsets")

    def quote(self, first: int, last: int, segment: int) -> tuple[str, Mention]:
        """The words of one segment's tokens, from `first` up to `last`."""
        start, end = self._token_starts[first], self._token_ends[last - 1]
        # A tokenizer that strips accents leaves the last letter's out of its offsets.
        end = _ACCENTS.match(self._text, end).end()  # type: ignore[union-attr]
        return self._text[start:end], Mention(first, last, segment, self._span(segment, start, end))

    @cached_property
    def _placed(self) -> list[tuple[int, int]]:
        return [(origin, n) for n, origin in enumerate(self._origins) if origin is not None]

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
