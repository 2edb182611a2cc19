"""A document's sentences, or a dialogue's turns, one of which is each finding's evidence."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ecre_models.data.records import Span
from ecre_models.text.names.mentions import Mention, MentionFinder
from ecre_models.text.prose.clauses import sentence_spans
from ecre_models.text.segments import Segment


@dataclass(frozen=True, slots=True)
class Sentences:
    """Where each sentence lies among a document's tokens, and in the row's text."""

    bounds: Sequence[int]
    """The index of each sentence's first token, followed by the number of all tokens."""

    spans: list[Span | None]

    @classmethod
    def of(
        cls,
        segments: Sequence[Segment],
        segment_bounds: Sequence[int],
        finder: MentionFinder,
        *,
        is_dialogue: bool,
    ) -> Self:
        """Return the sentences of some tokenized segments. A dialogue's turns stay whole."""
        bounds: list[int] = []
        spans: list[Span | None] = []
        for n, (text, origin, *_) in enumerate(segments):
            own = ([] if is_dialogue else sentence_spans(text)) or [(0, len(text))]
            bounds += [segment_bounds[n], *(finder.token_at(n, start) for start, _ in own[1:])]
            spans += [None if origin is None else (origin + a, origin + b) for a, b in own]
        return cls(array("q", [*bounds, segment_bounds[-1]]), spans)  # numpy reads it with no copy.

    def index(self, token: int) -> int:
        """Return the number of the sentence that holds a token."""
        return min(bisect_right(self.bounds, token), len(self.spans)) - 1

    def span_around(self, mention: Mention) -> Span | None:
        """Return the span of a mention's sentence. A name may run on into the next one."""
        first = self.spans[self.index(mention.first_token)]
        last = self.spans[self.index(max(mention.first_token, mention.last_token - 1))]
        return (first[0], last[1]) if first and last else None

    def tokens_around(self, mention: Mention, reach: int) -> range:
        """Return the tokens of a mention's sentence, up to `reach` on each side of the mention."""
        n = self.index(mention.first_token)
        start = max(self.bounds[n], mention.first_token - reach)
        stop = min(self.bounds[n + 1], mention.last_token + reach)
        return range(start, max(stop, mention.last_token))

    def nearest(
        self, mentions: Sequence[Mention], others: Sequence[Mention]
    ) -> list[tuple[Mention, Mention]]:
        """Return one of `mentions` from each sentence, with the nearest of `others`.

        The nearest pairs come first. If some sentences hold both, only those are returned.
        """
        starts, ranked = [other.first_token for other in others], []
        for mention in mentions:
            sentence, at = self.index(mention.first_token), bisect_left(starts, mention.first_token)
            for other in others[max(at - 1, 0) : at + 1]:
                is_apart = self.index(other.first_token) != sentence
                distance = abs(other.first_token - mention.first_token)
                ranked.append(((is_apart, distance), sentence, mention, other))
        ranked.sort(key=lambda entry: entry[:2])
        chosen: dict[int, tuple[Mention, Mention]] = {}
        for (is_apart, _), sentence, mention, other in ranked:
            if is_apart == ranked[0][0][0]:
                chosen.setdefault(sentence, (mention, other))
        return list(chosen.values())
