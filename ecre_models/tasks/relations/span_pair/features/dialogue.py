"""A document's tokens, with every speaker's name replaced by a number."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from ecre_models.data.records import Document, Span
from ecre_models.errors import Skipped
from ecre_models.tasks.relations.candidates import people_of
from ecre_models.tasks.relations.reading.windows import Speaker, View, views_of
from ecre_models.text.names.mentions import Mention, MentionFinder
from ecre_models.text.names.search import is_same_name
from ecre_models.text.segments import Segment, parts_of, turns_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

VOICES = 9
"""Speakers are numbered from 1 in each window, and after this many from 1 again."""


@dataclass(frozen=True, slots=True)
class Scene:
    """One window, as `[CLS] text [SEP]`. The lists have an item for each position."""

    token_ids: list[int]
    tokens: list[int]
    """Where each is in the document, or -1 for the two ends."""

    turns: list[int]
    """Counted within the scene."""

    voices: list[int]
    """The number of whoever is speaking, or 0."""


@dataclass(frozen=True, slots=True)
class Wording:
    """The way back from a script's tokens to the document's words."""

    finder: MentionFinder
    starts: list[int]
    """Each segment's first token, and the number of all of them."""

    leads: list[int]
    """How many tokens each segment's label has."""

    begins_word: bytes

    def quote(self, first: int, last: int) -> tuple[str, Mention] | None:
        """The text of the tokens from `first` up to `last`, if they are whole words of one turn."""
        segment = bisect_right(self.starts, first) - 1
        words_from = self.starts[segment] + self.leads[segment]
        inside = words_from <= first < last <= self.starts[segment + 1]
        if not (inside and self.begins_word[first] and self.begins_word[last]):
            return None
        return self.finder.quote(first, last, segment)


class Script:
    """`Speaker 1:` stands for each name and its timestamp, so that no name changes a score."""

    def __init__(self, document: Document, tokenizer: Tokenizer, max_tokens: int) -> None:
        turns = turns_of(document)
        segments = parts_of(document, turns)
        self.is_dialogue = bool(turns)
        self._ends = tokenizer.cls, tokenizer.sep
        label, self._number_at, self._numbers = _label(tokenizer)
        self._names = [segment.speaker for segment in segments]
        leads = [len(label) if name else 0 for name in self._names]

        words = [segment.words() for segment in segments]
        tokens = tokenizer.encode([own.text for own in words], [label[:lead] for lead in leads])
        self._pieces = Pieces.cut(tokens.ids, max(max_tokens // 32, 2 * len(label)))
        if not self._pieces:
            raise Skipped("the text has no words")
        finder, starts = MentionFinder(words, tokens), [0, *accumulate(map(len, tokens.ids))]
        self.wording = Wording(finder, starts, leads, tokens.begins_word + b"\1")
        self.labels = self._labels(segments)
        self._text = document.text or ""
        self.views = views_of(self._pieces, [*map(Speaker, self._names, leads)], max_tokens - 2)

    def scene(self, view: View) -> Scene:
        cls, sep = self._ends
        token_ids, tokens, turns, voices = [cls], [-1], [0], [0]
        numbers: dict[str, int] = {}
        order: dict[int, int] = {}
        for segment, own in self._by_segment(view):
            name, ids = self._names[segment], self._pieces.token_ids[own.start : own.stop]
            voice = numbers.setdefault(name, len(numbers) % VOICES + 1) if name else 0
            if voice and (at := self.wording.starts[segment] + self._number_at) in own:
                ids[at - own.start] = self._numbers[voice - 1]
            token_ids += ids
            tokens += own
            turns += [order.setdefault(segment, len(order)) if self.is_dialogue else 0] * len(own)
            voices += [voice] * len(own)
        return Scene([*token_ids, sep], [*tokens, -1], [*turns, turns[-1]], [*voices, 0])

    def label_at(self, name: str, span: Span) -> list[Mention]:
        """The one mention at a span of the row's text, if that is within a speaker's name."""
        after = bisect_right(self._placed, span[0], key=lambda placed: placed[0][0])
        return [
            mention._replace(span=span)
            for (_, end), mention in self._placed[max(after - 1, 0) : after]
            if span[1] <= end and is_same_name(self._text[slice(*span)], name)
        ]

    def _by_segment(self, view: View) -> Iterator[tuple[int, range]]:
        starts = self.wording.starts
        for part in view:
            for n in range(bisect_right(starts, part.start) - 1, bisect_left(starts, part.stop)):
                if own := range(max(starts[n], part.start), min(starts[n + 1], part.stop)):
                    yield n, own

    @cached_property
    def _placed(self) -> list[tuple[Span, Mention]]:
        return sorted((m.span, m) for own in self.labels.values() for m in own if m.span)

    def _labels(self, segments: Sequence[Segment]) -> dict[str, list[Mention]]:
        """The labels of each speaker's turns. A turn with no label has the span of their last."""
        people, labels = people_of(segments), defaultdict(list)
        spans: dict[str, Span] = {}
        for index, segment in enumerate(segments):
            first, searched = self.wording.starts[index], 0
            last = first + self.wording.leads[index]
            for name in people[segment.speaker] if segment.speaker else []:
                at = segment.text.find(name, searched, segment.label_length)
                if at >= 0 and segment.start is not None:
                    searched = at + len(name)
                    spans[name] = segment.start + at, segment.start + searched
                span = None if segment.start is None else spans.get(name)
                labels[name].append(Mention(first, last, index, span))
        return dict(labels)


@lru_cache(1)
def _label(tokenizer: Tokenizer) -> tuple[list[int], int, list[int]]:
    """The tokens of `Speaker 1:`, where in them the number is, and the token of each number."""
    title = tokenizer.ids("Speaker")
    numbers = [tokenizer.ids(str(n + 1))[-1] for n in range(VOICES)]
    return [*title, numbers[0], *tokenizer.ids(":")], len(title), numbers
