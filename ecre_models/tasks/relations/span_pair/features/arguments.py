"""The arguments in one window: those that the row names, and those that the span head finds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ecre_models.data.records import Span
from ecre_models.nn.inputs import Answer
from ecre_models.tasks.relations.reading.windows import TokenRanges
from ecre_models.tasks.relations.span_pair.features.dialogue import (
    DialogueWindow,
    TokenAlignment,
    TokenizedDialogue,
)
from ecre_models.text.names.mentions import Mention
from ecre_models.text.names.search import canonical

MAX_FOUND_ARGUMENTS = 16
"""This limit on each window keeps the number of pairs linear in the text's length."""

MIN_SPAN_PROBABILITY = 0.05
MAX_SPAN_WIDTH = 8
"""The most tokens that a found argument has."""

ArgumentKey = tuple[str, Span | tuple[()]]
"""An argument's name, and its span if the row chose one mention."""

KnownNames = dict[str, tuple[str, Mention]]
"""Maps the normalized form of each name that a row gives to its spelling and first mention."""


class WindowArgument(NamedTuple):
    """A possible subject or object, with its mentions in one window."""

    key: ArgumentKey
    name: str
    anchor: Mention
    """The mention that a finding points to."""

    mentions: list[Mention]
    speaks: bool
    """Whether the mentions are the `Speaker 1:` prefixes of turns, and not words in them."""

    probability: float = 1.0
    """The span head's probability for a found argument. A given one is certain."""


def key_of(name: str, span: Span | None = None) -> ArgumentKey:
    """Return an argument's key. A missing span is `()`, so that keys can be sorted."""
    return name, span or ()


def normalized(name: str) -> str:
    """Return the form in which names that differ in case, spacing or markup are equal."""
    return canonical(name).casefold()


class MentionIndex:
    """An index of the mentions of the arguments that a row names, to be looked up by window."""

    def __init__(
        self, dialogue: TokenizedDialogue, keys: Set[ArgumentKey], *, with_speakers: bool
    ) -> None:
        self._speakers = {normalized(name): name for name in reversed(dialogue.speaker_mentions)}
        self.dialogue = dialogue
        if with_speakers:
            keys = {(self.speaker(name) or name, span) for name, span in keys}
        self._index: list[tuple[int, ArgumentKey, bool, Mention]] = []
        self.known_names: KnownNames = {}
        speakers = set(map(key_of, dialogue.speaker_mentions)) if with_speakers else set()
        for key in sorted({*keys, *speakers}):
            name, span = key
            turns, words = self._turns(key), []
            if span and not turns:
                words = dialogue.alignment.finder.at(name, span)
            elif not span and key in keys:
                # A speaker called Will is not every "will".
                words = dialogue.alignment.finder.of_name(name, loosely=not turns)
            self._index += [(m.first_token, key, True, m) for m in turns]
            self._index += [(m.first_token, key, False, m) for m in words if m.has_tokens]
            for mention in (turns + words)[:1]:
                self.known_names.setdefault(normalized(name), (name, mention))
        self._index.sort(key=itemgetter(0, 1, 2))

    def speaker(self, name: str) -> str | None:
        """Return a name as the transcript spells it, if it is a speaker's."""
        if name in self.dialogue.speaker_mentions:
            return name
        return self._speakers.get(normalized(name))

    def within(self, ranges: TokenRanges) -> list[WindowArgument]:
        """Return a window's arguments, sorted by key.

        Someone who speaks in the window is represented by their turns alone.
        """
        seen: dict[tuple[ArgumentKey, bool], list[Mention]] = defaultdict(list)
        for part in ranges:
            first, last = (bisect_left(self._index, (at,)) for at in (part.start, part.stop))
            for _, key, speaks, mention in self._index[first:last]:
                if mention.last_token <= part.stop:
                    seen[key, speaks].append(mention)
        return [
            WindowArgument(key, key[0], mentions[0], mentions, speaks)
            for (key, speaks), mentions in sorted(seen.items())
            if speaks or (key, True) not in seen
        ]

    def _turns(self, key: ArgumentKey) -> list[Mention]:
        name, span = key
        if not span:
            return self.dialogue.speaker_mentions.get(self.speaker(name) or "", [])
        return self.dialogue.speaker_at(name, span)


def span_targets(window: DialogueWindow, arguments: Iterable[WindowArgument]) -> list[float]:
    """Return a target for each position and span width, which is 1 if it is a mention."""
    position_of = {token: position for position, token in enumerate(window.tokens)}
    targets = [0.0] * (len(window.tokens) * MAX_SPAN_WIDTH)
    for argument in arguments:
        if argument.speaks:
            continue
        for first, last, *_ in argument.mentions:
            if last - first <= MAX_SPAN_WIDTH:
                targets[position_of[first] * MAX_SPAN_WIDTH + last - first - 1] = 1.0
    return targets


def found_arguments(
    alignment: TokenAlignment,
    known_names: KnownNames,
    window: DialogueWindow,
    known: Sequence[WindowArgument],
    probabilities: Answer,
    threshold: float,
) -> list[WindowArgument]:
    """Return the likeliest spans that overlap neither each other nor a known argument."""
    taken = {t for a in known for m in a.mentions for t in range(m.first_token, m.last_token)}
    present = {argument.key for argument in known if not argument.speaks}
    likely = np.flatnonzero(probabilities > max(threshold, MIN_SPAN_PROBABILITY))
    found: list[WindowArgument] = []
    ranked = sorted(((probabilities.item(n), n) for n in likely.tolist()), reverse=True)
    for probability, index in ranked:
        position, width = index // MAX_SPAN_WIDTH, index % MAX_SPAN_WIDTH + 1
        if not taken.isdisjoint(window.tokens[position : position + width]):
            continue
        quoted = _quote(alignment, window, position, width)
        if quoted is None:
            continue
        words, _ = quoted
        mentions = list(_repeats(alignment, window, position, width, words))
        key, name, anchor = _identify(known_names, words, mentions[0])
        if key in present or not any(map(str.isalnum, words)):
            continue
        taken.update(token for m in mentions for token in range(m.first_token, m.last_token))
        found.append(WindowArgument(key, name, anchor, mentions, False, probability))
        if len(found) == MAX_FOUND_ARGUMENTS:
            break
    return found


def _identify(
    known_names: KnownNames, words: str, mention: Mention
) -> tuple[ArgumentKey, str, Mention]:
    """Return the key, name and anchor of found words, which may respell a speaker or entity."""
    if known := known_names.get(normalized(words)):
        name, first = known
        return key_of(name), name, mention if name == words else first
    return key_of(normalized(words)), words, mention


def _repeats(
    alignment: TokenAlignment, window: DialogueWindow, at: int, width: int, name: str
) -> Iterator[Mention]:
    """Yield every mention in the window that has exactly these words."""
    ids, position = window.token_ids, -1
    for _ in range(ids.count(ids[at])):
        position = ids.index(ids[at], position + 1)
        quoted = _quote(alignment, window, position, width)
        if quoted and quoted[0] == name:
            yield quoted[1]


def _quote(
    alignment: TokenAlignment, window: DialogueWindow, position: int, width: int
) -> tuple[str, Mention] | None:
    if position < 1 or position + width >= len(window.tokens):
        return None
    first = window.tokens[position]
    return alignment.quote(first, first + width)
