"""The span head's outputs for a window: their targets, and the arguments that they find."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ecre_models.nn.inputs import Answer
from ecre_models.tasks.base import UNKNOWN
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.reading.architecture import normalized
from ecre_models.tasks.relations.span_pair.features.arguments import (
    Argument,
    ArgumentKey,
    KnownNames,
    key_of,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow, TokenAlignment
from ecre_models.tasks.relations.span_pair.features.document import WindowArguments, WindowFeatures
from ecre_models.text.names.mentions import Mention

MAX_FOUND_ARGUMENTS = 16
MIN_ARGUMENT_PROBABILITY = 0.05
"""A model that learned from names alone takes that many spans of a window, above this."""

MIN_MENTION_PROBABILITY = 0.4
"""A model that learned from `mentions` takes every span above this."""


class SpanOutputs:
    """The outputs for each token: one for each span that begins there, and one for each type."""

    def __init__(self, method: Method) -> None:
        self._width, self._types = method.longest_span, method.entity_types or []
        self._finds_mentions = method.finds_mentions
        self.for_each_token = self._width + len(self._types)

    def targets(self, window: DialogueWindow, arguments: Iterable[Argument]) -> NDArray[np.float32]:
        """Return a window's targets. Only the tokens of typed mentions have targets for types."""
        targets = np.zeros((len(window.tokens), self.for_each_token), np.float32)
        spans, types = targets[:, : self._width], targets[:, self._width :]
        types[:] = UNKNOWN
        for argument in arguments:
            for first, last, *_ in [] if argument.speaks else argument.mentions:
                position = window.tokens.index(first)
                if last - first <= self._width:
                    spans[position, last - first - 1] = 1
                if argument.type in self._types:
                    types[position : position + last - first] = np.equal(self._types, argument.type)
        return targets.ravel()

    def arguments(
        self,
        features: WindowFeatures,
        stretch: Sequence[WindowArguments],
        answers: Sequence[Answer],
        threshold: float,
    ) -> list[WindowArguments]:
        """Return some consecutive windows with their given arguments, and with those found."""
        tables = [answer.reshape(-1, self.for_each_token) for answer in answers]
        spans = [table[:, : self._width] for table in tables]
        if features.is_complete:
            found: list[list[Argument]] = [[] for _ in stretch]
        elif self._finds_mentions:
            found = _found_mentions(features.alignment, stretch, spans)
        else:
            found = [
                _found_names(features, *both, threshold)
                for both in zip(stretch, spans, strict=True)
            ]
        return [
            WindowArguments(window, [self._typed(one, window, table) for one in [*given, *own]])
            for (window, given), own, table in zip(stretch, found, tables, strict=True)
        ]

    def _typed(self, argument: Argument, window: DialogueWindow, table: Answer) -> Argument:
        """Return an argument with the type that its tokens in a window make likeliest."""
        if not self._types or argument.speaks or argument.type:
            return argument
        probabilities = np.zeros(len(self._types))
        for first, last, *_ in argument.mentions:
            position = window.tokens.index(first)
            probabilities += table[position : position + last - first, self._width :].sum(axis=0)
        return argument._replace(type=self._types[probabilities.argmax()])


def _found_mentions(
    alignment: TokenAlignment, stretch: Sequence[WindowArguments], spans: Sequence[Answer]
) -> list[list[Argument]]:
    """Return an argument for each likely span that overlaps no likelier one.

    A span may overlap a given name only by holding it, as a full name holds a surname.
    """
    ranked = []
    for n, ((window, _), probabilities) in enumerate(zip(stretch, spans, strict=True)):
        for position, last in np.argwhere(probabilities > MIN_MENTION_PROBABILITY).tolist():
            if window.tokens[position] in window.core:
                ranked.append((probabilities.item(position, last), n, position, last + 1))
    given = {
        token: range(first, last)
        for one in stretch
        for argument in one.arguments
        for first, last, *_ in argument.mentions
        for token in range(first, last)
    }
    taken: set[int] = set()
    found: list[list[Argument]] = [[] for _ in stretch]
    for probability, n, position, width in sorted(ranked, reverse=True):
        quoted = _quote(alignment, stretch[n].window, position, width)
        if quoted is None or not any(map(str.isalnum, quoted[0])):
            continue
        words, mention = quoted
        tokens = range(mention.first_token, mention.last_token)
        overlapped = {given[token] for token in tokens if token in given}
        if taken.isdisjoint(tokens) and all({*own} < {*tokens} for own in overlapped):
            taken.update(tokens)
            found[n].append(Argument(key_of(words), words, mention, [mention], False, probability))
    return [sorted(own, key=lambda argument: argument.anchor.first_token) for own in found]


def _found_names(
    features: WindowFeatures, given: WindowArguments, probabilities: Answer, threshold: float
) -> list[Argument]:
    """Return the likeliest spans that overlap no other argument, each with all its repeats."""
    alignment, window, taken = features.alignment, given.window, _tokens_of(given.arguments)
    present = {argument.key for argument in given.arguments if not argument.speaks}
    likely = np.argwhere(probabilities > max(threshold, MIN_ARGUMENT_PROBABILITY)).tolist()
    ranked = [(probabilities.item(position, last), position, last + 1) for position, last in likely]
    found: list[Argument] = []
    for probability, position, width in sorted(ranked, reverse=True):
        if not taken.isdisjoint(window.tokens[position : position + width]):
            continue
        quoted = _quote(alignment, window, position, width)
        if quoted is None:
            continue
        words, _ = quoted
        mentions = list(_repeats(alignment, window, position, width, words))
        key, name, anchor = _identify(features.known_names, words, mentions[0])
        if key in present or not any(map(str.isalnum, words)):
            continue
        found.append(Argument(key, name, anchor, mentions, False, probability))
        taken |= _tokens_of(found[-1:])
        if len(found) == MAX_FOUND_ARGUMENTS:
            break
    return found


def _tokens_of(arguments: Iterable[Argument]) -> set[int]:
    return {
        t for one in arguments for m in one.mentions for t in range(m.first_token, m.last_token)
    }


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
