"""A document's tokens, with every speaker's name replaced by a number."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, starmap

from ecre_models.data.records import Document, Span
from ecre_models.errors import Skipped
from ecre_models.tasks.relations.candidates import people_of
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.reading.sentences import Sentences
from ecre_models.tasks.relations.reading.windows import Speaker, TokenRanges, window_ranges_of
from ecre_models.text.names.mentions import Mention, MentionFinder
from ecre_models.text.names.search import is_same_name
from ecre_models.text.segments import Segment, parts_of, turns_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

SPEAKER_NUMBERS = 9
"""Speakers are numbered from 1 in each window, and after this many from 1 again."""


@dataclass(frozen=True, slots=True)
class DialogueWindow:
    """One window, as `[CLS] text [SEP]`. The lists have an item for each position."""

    token_ids: list[int]
    tokens: list[int]
    """The index of each token in the document, or -1 for `[CLS]` and `[SEP]`."""

    turns: list[int]
    """The index of each token's turn, counted within the window."""

    speakers: list[int]
    """The number of whoever is speaking, or 0."""

    capitals: bytes
    """This is 1 where a token begins with a capital. It is empty if the model does not read it."""

    core: range
    """The document's tokens that this window answers for. Each is in the core of one window."""

    def positions_of(self, tokens: range) -> range:
        """Return the positions of some tokens of the core, which lies after any names."""
        shift = len(self.tokens) - 2 - self.tokens[-2]
        return range(tokens.start + shift, tokens.stop + shift)


@dataclass(frozen=True, slots=True)
class TokenAlignment:
    """Maps a dialogue's tokens back to the document's words."""

    finder: MentionFinder
    starts: list[int]
    """The index of each segment's first token, followed by the number of all tokens."""

    prefix_lengths: list[int]
    """The number of tokens in each segment's `Speaker 1:`, or 0 if it has no speaker."""

    begins_word: bytes
    """This is 1 for each token that begins a word, and for the end of the text."""

    def quote(self, first: int, last: int) -> tuple[str, Mention] | None:
        """Quote the tokens from `first` up to `last`, if they are whole words of one turn."""
        segment = bisect_right(self.starts, first) - 1
        words_from = self.starts[segment] + self.prefix_lengths[segment]
        inside = words_from <= first < last <= self.starts[segment + 1]
        if not (inside and self.begins_word[first] and self.begins_word[last]):
            return None
        return self.finder.quote(first, last, segment)


class TokenizedDialogue:
    """A document's tokens, cut into windows.

    The prefix `Speaker 1:` replaces each name and its timestamp, so that no name changes a score.
    """

    def __init__(
        self, document: Document, tokenizer: Tokenizer, max_tokens: int, method: Method
    ) -> None:
        turns = turns_of(document)
        segments = parts_of(document, turns)
        self.is_dialogue = bool(turns)
        self._ends = tokenizer.cls, tokenizer.sep
        prefix, self._number_at, self._numbers = _speaker_prefix(tokenizer)
        self._names = [segment.speaker for segment in segments]
        prefix_lengths = [len(prefix) if name else 0 for name in self._names]

        words = [segment.words() for segment in segments]
        tokens = tokenizer.encode([own.text for own in words], [prefix[:n] for n in prefix_lengths])
        longest_piece = max(max_tokens // 32, 2 * len(prefix))
        self._pieces = Pieces.cut(tokens.ids, longest_piece)
        if not self._pieces:
            raise Skipped("the text has no words")
        finder, starts = MentionFinder(words, tokens), [0, *accumulate(map(len, tokens.ids))]
        self.alignment = TokenAlignment(finder, starts, prefix_lengths, tokens.begins_word + b"\1")
        self.speaker_mentions = self._speaker_mentions(segments)
        self.text = document.text or ""
        speakers = list(map(Speaker, self._names, prefix_lengths))
        margin = longest_piece if method.whole_documents else None
        self.window_ranges = window_ranges_of(self._pieces, speakers, max_tokens - 2, margin)
        self.sentences = Sentences.of(segments, starts, finder, is_dialogue=self.is_dialogue)
        # The last item serves the index -1, which `[CLS]` and `[SEP]` have.
        self._capitals = finder.capitals() + b"\0" if method.finds_mentions else b""

    def windows(self) -> list[DialogueWindow]:
        """Return the windows. Where two overlap, each answers for the half that is nearer to it."""
        texts = [ranges[-1] for ranges in self.window_ranges]
        middles = [(before.stop + after.start) // 2 for before, after in pairwise(texts)]
        cores = starmap(range, pairwise([0, *middles, texts[-1].stop]))
        return list(map(self._window, self.window_ranges, cores))

    def speaker_at(self, name: str, span: Span) -> list[Mention]:
        """Return the one mention at a span of the row's text, if it is in a speaker's name."""
        after = bisect_right(self._located, span[0], key=lambda located: located[0][0])
        return [
            mention._replace(span=span)
            for (_, end), mention in self._located[max(after - 1, 0) : after]
            if span[1] <= end and is_same_name(self.text[slice(*span)], name)
        ]

    def check_span(self, name: str, span: Span) -> None:
        """Raise `Rejected` unless a span holds the name, as a speaker or in a turn's words."""
        if not self.speaker_at(name, span):
            self.alignment.finder.at(name, span)

    def _window(self, ranges: TokenRanges, core: range) -> DialogueWindow:
        """Return the window of some ranges of tokens, with its speakers numbered from 1."""
        cls, sep = self._ends
        token_ids, tokens, turns, speakers = [cls], [-1], [0], [0]
        numbers: dict[str, int] = {}
        order: dict[int, int] = {}
        for segment, own in self._by_segment(ranges):
            name, ids = self._names[segment], self._pieces.token_ids[own.start : own.stop]
            speaker = numbers.setdefault(name, len(numbers) % SPEAKER_NUMBERS + 1) if name else 0
            at = self.alignment.starts[segment] + self._number_at
            if speaker and at in own:
                ids[at - own.start] = self._numbers[speaker - 1]
            token_ids += ids
            tokens += own
            turn = order.setdefault(segment, len(order)) if self.is_dialogue else 0
            turns += [turn] * len(own)
            speakers += [speaker] * len(own)
        tokens.append(-1)
        capitals = self._capitals and bytes(map(self._capitals.__getitem__, tokens))
        return DialogueWindow(
            [*token_ids, sep], tokens, [*turns, turns[-1]], [*speakers, 0], capitals, core
        )

    def _by_segment(self, ranges: TokenRanges) -> Iterator[tuple[int, range]]:
        starts = self.alignment.starts
        for part in ranges:
            for n in range(bisect_right(starts, part.start) - 1, bisect_left(starts, part.stop)):
                if own := range(max(starts[n], part.start), min(starts[n + 1], part.stop)):
                    yield n, own

    @cached_property
    def _located(self) -> list[tuple[Span, Mention]]:
        return sorted((m.span, m) for own in self.speaker_mentions.values() for m in own if m.span)

    def _speaker_mentions(self, segments: Sequence[Segment]) -> dict[str, list[Mention]]:
        """Return the prefixes of each speaker's turns, as mentions.

        A turn that does not repeat its speaker's name has the span where it was last written.
        """
        people, mentions = people_of(segments), defaultdict(list)
        spans: dict[str, Span] = {}
        for index, segment in enumerate(segments):
            first, searched = self.alignment.starts[index], 0
            last = first + self.alignment.prefix_lengths[index]
            for name in people[segment.speaker] if segment.speaker else []:
                at = segment.text.find(name, searched, segment.label_length)
                if at >= 0 and segment.start is not None:
                    searched = at + len(name)
                    spans[name] = segment.start + at, segment.start + searched
                span = None if segment.start is None else spans.get(name)
                mentions[name].append(Mention(first, last, index, span))
        return dict(mentions)


@lru_cache(1)
def _speaker_prefix(tokenizer: Tokenizer) -> tuple[list[int], int, list[int]]:
    """Return the tokens of `Speaker 1:`, the number's position in them, and each number's token."""
    title = tokenizer.ids("Speaker")
    numbers = [tokenizer.ids(str(n + 1))[-1] for n in range(SPEAKER_NUMBERS)]
    return [*title, numbers[0], *tokenizer.ids(":")], len(title), numbers
