"""A document's tokens, with every speaker's name replaced by a number."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby

import regex

from ecre_models.errors import Skipped
from ecre_models.records import Document, Span
from ecre_models.relations.candidates import people_of
from ecre_models.relations.views import Speaker, View, views_of
from ecre_models.text.mentions import Mention, MentionFinder
from ecre_models.text.segments import Segment, parts_of, turns_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

VOICES = 9
"""Speakers are numbered from 1 in each window, and after this many from 1 again."""

_ACCENTS = regex.compile(r"\p{M}*")


@dataclass(frozen=True, slots=True)
class Scene:
    """One window, as `[CLS] text [SEP]`. The lists have an item for each position."""

    view: View
    token_ids: list[int]
    tokens: list[int]
    """Where each is in the document, or -1 for the two ends."""

    turns: list[int]
    """Counted within the scene."""

    voices: list[int]
    """The number of whoever is speaking, or 0."""


class Script:
    """`Speaker 1:` stands for each name and its timestamp, so that no name changes a score."""

    def __init__(self, document: Document, tokenizer: Tokenizer, max_tokens: int) -> None:
        turns = turns_of(document)
        segments = parts_of(document, turns)
        self.is_dialogue = bool(turns)
        self._words = [segment.words() for segment in segments]
        self._ends = tokenizer.cls, tokenizer.sep
        self._numbers = [tokenizer.ids(str(n + 1))[-1] for n in range(VOICES)]
        title = tokenizer.ids("Speaker")
        label = [*title, self._numbers[0], *tokenizer.ids(":")]
        self._number_at = len(title)
        self._speakers = [Speaker(s.speaker, len(label) if s.speaker else 0) for s in segments]

        ids: list[list[int]] = []
        offsets: list[list[Span]] = []
        self._begins_word: list[bool] = []
        encodings = [tokenizer.encode(words.text) for words in self._words]
        for (_, lead), encoding in zip(self._speakers, encodings, strict=True):
            ids.append(label[:lead] + encoding.ids)
            offsets.append([(0, 0)] * lead + encoding.offsets)
            self._begins_word += [True] * lead + encoding.begins_word
        self._begins_word.append(True)
        self._starts = [0, *accumulate(map(len, ids))]
        self._pieces = Pieces.cut(ids, max(max_tokens // 32, 2 * len(label)))
        if not self._pieces:
            raise Skipped("the text has no words")
        self.finder = MentionFinder(self._words, offsets)
        self.labels = self._labels(segments)
        self._text = document.text or ""
        self._placed = sorted((m.span, m) for own in self.labels.values() for m in own if m.span)
        self.views = views_of(self._pieces, self._speakers, max_tokens - 2)

    def scene(self, view: View) -> Scene:
        tokens = [token for part in view for token in part]
        token_ids = [self._pieces.token_ids[token] for token in tokens]
        turns: list[int] = []
        voices: list[int] = []
        numbers: dict[str, int] = {}
        for turn, (after, group) in enumerate(groupby(tokens, partial(bisect_right, self._starts))):
            segment = after - 1
            name, own = self._speakers[segment].name, list(group)
            voice = numbers.setdefault(name, len(numbers) % VOICES + 1) if name else 0
            if voice and self._starts[segment] + self._number_at in own:
                token_ids[len(turns) + self._number_at] = self._numbers[voice - 1]
            turns += [turn if self.is_dialogue else 0] * len(own)
            voices += [voice] * len(own)
        cls, sep = self._ends
        return Scene(
            view, [cls, *token_ids, sep], [-1, *tokens, -1], [0, *turns, turns[-1]], [0, *voices, 0]
        )

    def quote(self, first: int, last: int) -> tuple[str, Mention] | None:
        """The text of the tokens from `first` up to `last`, if they are whole words of one turn."""
        segment = self._segment_of(first)
        words_from = self._starts[segment] + self._speakers[segment].tokens
        inside = words_from <= first < last <= self._starts[segment + 1]
        if not (inside and self._begins_word[first] and self._begins_word[last]):
            return None
        words, (start, end) = self._words[segment], self.finder.characters(first, last, segment)
        # A tokenizer that strips accents leaves the last letter's out of its offsets.
        end = _ACCENTS.match(words.text, end).end()  # type: ignore[union-attr]
        span = None if words.start is None else (words.start + start, words.start + end)
        return words.text[start:end], Mention(first, last, segment, span)

    def label_at(self, name: str, span: Span) -> list[Mention]:
        """The one mention at a span of the row's text, if that is within a speaker's name."""
        after = bisect_right(self._placed, span[0], key=lambda placed: placed[0][0])
        return [
            mention._replace(span=span)
            for (_, end), mention in self._placed[max(after - 1, 0) : after]
            if span[1] <= end and self._text[slice(*span)] == name
        ]

    def _segment_of(self, token: int) -> int:
        return bisect_right(self._starts, token) - 1

    def _labels(self, segments: Sequence[Segment]) -> dict[str, list[Mention]]:
        """The labels of each speaker's turns."""
        people, labels = people_of(segments), defaultdict(list)
        for index, segment in enumerate(segments):
            first, searched = self._starts[index], 0
            last = first + self._speakers[index].tokens
            for name in people[segment.speaker] if segment.speaker else []:
                at = segment.text.find(name, searched)
                searched, start = at + len(name), segment.start
                span = None if start is None else (start + at, start + searched)
                labels[name].append(Mention(first, last, index, span))
        return dict(labels)
