"""Passages, which are what the pair head reads, and the pairs that are judged in each.

A passage is made of the vectors of windows that are already encoded, so it costs the encoder
nothing, and may be longer than a window.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ecre_models.tasks.relations.labels.argument_types import TypeConstraints
from ecre_models.tasks.relations.reading.sentences import Sentences
from ecre_models.tasks.relations.reading.windows import TokenRanges
from ecre_models.tasks.relations.span_pair.features.arguments import (
    Argument,
    ArgumentIndex,
    ArgumentKey,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow
from ecre_models.tasks.relations.span_pair.features.document import (
    ListedPairs,
    WindowArguments,
    WindowFeatures,
    in_groups,
)

SECTION_WINDOWS = 3
"""A section, within which any two entities are judged, is about this many windows long."""

MAIN_ENTITIES = 16
"""This many of the most often mentioned entities are also judged with those of every section."""

NEIGHBOURS = 64
"""In a crowded section, an entity is judged with this many that are named next, on each side."""

SENTENCE_REACH = 64
"""A sentence that is quoted for one mention has at most this many tokens on each side of it."""

PairIndexes = NDArray[np.intp]
"""[pairs, 2]: the indexes of each pair's subject and object, among some arguments."""


@dataclass(frozen=True, slots=True)
class Passage:
    """Some of a document's tokens, between a `[CLS]` and a `[SEP]`."""

    parts: list[tuple[DialogueWindow, range]]
    """The positions in the encoded windows from which its vectors come."""

    tokens: list[int]
    """The index of each token in the document, or -1 for `[CLS]` and `[SEP]`."""

    turns: list[int]
    """The index of each token's turn or sentence, counted within the passage."""

    @classmethod
    def of_window(cls, window: DialogueWindow) -> Self:
        """Return the passage that is one whole window."""
        return cls([(window, range(len(window.tokens)))], window.tokens, window.turns)

    @classmethod
    def of_ranges(
        cls, ranges: TokenRanges, windows: Sequence[DialogueWindow], sentences: Sentences
    ) -> Self:
        """Return the passage of some ranges of tokens, each from the window that answers for it."""
        parts, tokens = [], list[int]()
        for wanted in _merged(ranges):
            first = bisect_right(windows, wanted.start, key=lambda window: window.core.stop)
            for window in windows[first:]:
                own = range(
                    max(wanted.start, window.core.start), min(wanted.stop, window.core.stop)
                )
                if not own:
                    break
                parts.append((window, window.positions_of(own)))
                tokens += own
        first_window, last_window = (parts[0][0], parts[-1][0]) if parts else (windows[0],) * 2
        end = len(last_window.tokens)
        parts = [(first_window, range(1)), *parts, (last_window, range(end - 1, end))]
        numbers = np.searchsorted(sentences.bounds, tokens, side="right")
        turns = [0, *np.unique(numbers, return_inverse=True)[1].tolist()]
        return cls(parts, [-1, *tokens, -1], [*turns, turns[-1]])


class PairQuestion(NamedTuple):
    """The pairs to judge in one passage."""

    passage: Passage
    arguments: list[Argument]
    pairs: PairIndexes


class PairPlanner:
    """Chooses the passages of some consecutive windows, and the pairs to judge in each."""

    def __init__(self, constraints: TypeConstraints, section_tokens: int | None) -> None:
        """With no `section_tokens`, each window is a passage of its own."""
        self._constraints, self._section_tokens = constraints, section_tokens

    def questions(
        self, features: WindowFeatures, stretch: Sequence[WindowArguments]
    ) -> Iterator[PairQuestion]:
        """Yield a question for each passage, even if it has no pair."""
        if self._section_tokens:
            yield from self._of_sections(features, stretch, self._section_tokens)
            return
        for window, arguments in stretch:
            pairs = np.argwhere(self._candidates(arguments, features.listed))
            yield PairQuestion(Passage.of_window(window), arguments, pairs)

    def _of_sections(
        self, features: WindowFeatures, stretch: Sequence[WindowArguments], size: int
    ) -> Iterator[PairQuestion]:
        """Yield each section with the sentences that introduce its visitors.

        A visitor is an entity that the section does not mention, but is judged with its entities.
        """
        windows, sentences = [one.window for one in stretch], features.sentences
        whole = range(windows[0].core.start, windows[-1].core.stop)
        index = ArgumentIndex(argument for one in stretch for argument in one.arguments)
        everyone = {argument.key: argument for argument in index.within([whole])}
        counts = Counter({key: len(argument.mentions) for key, argument in everyone.items()})
        main = {key for key, _ in counts.most_common(MAIN_ENTITIES)}
        sections = [
            _merged([features.speaker_prefix_at(section.start, whole), section])
            for section in _sections(whole, size)
        ]
        keys = [{argument.key for argument in index.within(ranges)} for ranges in sections]
        wanted = (
            [main] * len(keys) if features.listed is None else _far_objects(features.listed, keys)
        )
        for ranges, present, invited in zip(sections, keys, wanted, strict=True):
            absent = sorted(invited - present) if present else []
            for visitors in list(in_groups(absent, MAIN_ENTITIES)) or [[]]:
                first_mentions = (everyone[key].mentions[0] for key in visitors)
                quoted = [sentences.tokens_around(m, SENTENCE_REACH) for m in first_mentions]
                passage_ranges = _merged([*ranges, *quoted])
                judged = present.union(visitors)
                arguments = [one for one in index.within(passage_ranges) if one.key in judged]
                is_pair = self._candidates(arguments, features.listed)
                if features.listed is None:
                    is_pair &= _within_reach(arguments, main, present)
                passage = Passage.of_ranges(passage_ranges, windows, sentences)
                yield PairQuestion(passage, arguments, np.argwhere(is_pair))

    def _candidates(
        self, arguments: Sequence[Argument], listed: ListedPairs | None
    ) -> NDArray[np.bool_]:
        """Return whether each two arguments are a pair to judge, as a matrix."""
        index = {argument.key: n for n, argument in enumerate(arguments)}
        if listed is None:
            numbers = np.array([index[argument.key] for argument in arguments])
            is_pair = numbers[:, None] != numbers
        else:
            is_pair = np.zeros((len(arguments), len(arguments)), bool)
            for key, n in index.items():
                is_pair[n, [index[other] for other in listed.get(key, set()) & index.keys()]] = True
        return np.where(self._constraints.pairs([one.type for one in arguments]), is_pair, False)


def _far_objects(
    listed: ListedPairs, sections: Sequence[Set[ArgumentKey]]
) -> list[set[ArgumentKey]]:
    """Return each section's visitors: a listed object visits a subject that is far away."""
    places: dict[ArgumentKey, set[int]] = defaultdict(set)
    for n, keys in enumerate(sections):
        for key in keys:
            places[key].add(n)
    visitors: list[set[ArgumentKey]] = [set() for _ in sections]
    for subject in places.keys() & listed.keys():
        objects = places.keys() & listed[subject]
        visitors[min(places[subject])] |= {
            o for o in objects if places[o].isdisjoint(places[subject])
        }
    return visitors


def _within_reach(
    arguments: Sequence[Argument], main: Set[ArgumentKey], present: Set[ArgumentKey]
) -> NDArray[np.bool_]:
    """Return the matrix of the pairs that are worth their cost, which is linear in the entities."""
    order = np.argsort([argument.mentions[0].first_token for argument in arguments]).argsort()
    is_main = np.array([argument.key in main for argument in arguments], bool)
    is_present = np.array([argument.key in present for argument in arguments], bool)
    is_near = (abs(order[:, None] - order) <= NEIGHBOURS) | is_main[:, None] | is_main
    is_wanted: NDArray[np.bool_] = is_near & (is_present[:, None] | is_present)
    return is_wanted


def _sections(tokens: range, size: int) -> list[range]:
    """Cut tokens into equal sections of at most `size`, which overlap by a twelfth of that."""
    overlap = size // 12
    rest = max(len(tokens) - overlap, 1)
    count = math.ceil(rest / (size - overlap))
    return [tokens[rest * n // count : rest * (n + 1) // count + overlap] for n in range(count)]


def _merged(ranges: Iterable[range]) -> TokenRanges:
    """Return the tokens of some ranges as ranges that are in order and do not touch."""
    merged: TokenRanges = []
    for one in sorted(filter(None, ranges), key=lambda one: one.start):
        if merged and one.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, one.stop))
        else:
            merged.append(one)
    return merged
