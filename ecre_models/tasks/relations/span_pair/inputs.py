"""The span-pair model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow
from ecre_models.tasks.relations.span_pair.features.passages import (
    PairIndexes,
    PairQuestion,
    Passage,
)

_PAIRS_IN_AN_INPUT = 1024
"""This bounds the memory that a crowded passage takes."""


@dataclass(frozen=True, slots=True)
class PassagePairs:
    """Some pairs in a passage. The arguments are not written out, so none affects another."""

    passage: Passage
    mentions: list[list[int]]
    """The positions at which each argument appears."""

    speaks: list[bool]
    pairs: PairIndexes
    row_width: int
    """The number of outputs for each pair."""


@dataclass(frozen=True, slots=True)
class SpanPairInput:
    """A question about the spans of some windows, about some pairs, or in training about both.

    Its outputs are a row for each token of the windows, and then a row for each pair.
    """

    windows: Sequence[DialogueWindow] = ()
    token_outputs: int = 0
    asked: PassagePairs | None = None
    turn: str = field(default="pairs", kw_only=True)

    @property
    def sequences(self) -> Sequence[DialogueWindow]:
        parts = self.asked.passage.parts if self.asked else []
        return [*self.windows, *(window for window, _ in parts)]

    @property
    def head_size(self) -> int:
        return max(self.window_tokens, len(self.asked.passage.tokens) if self.asked else 0)

    @property
    def window_tokens(self) -> int:
        """The number of tokens whose spans are asked about."""
        return sum(len(window.tokens) for window in self.windows)

    @property
    def pair_count(self) -> int:
        """The number of pairs that are asked about."""
        return len(self.asked.pairs) if self.asked else 0

    @property
    def outputs(self) -> int:
        row_width = self.asked.row_width if self.asked else 0
        return self.window_tokens * self.token_outputs + self.pair_count * row_width


def in_parts(question: PairQuestion) -> list[PairQuestion]:
    """Cut a question into parts that each fit one input. One with no pair has no part."""
    starts = range(0, len(question.pairs), _PAIRS_IN_AN_INPUT)
    return [question._replace(pairs=question.pairs[n : n + _PAIRS_IN_AN_INPUT]) for n in starts]


def passage_pairs(question: PairQuestion, row_width: int) -> PassagePairs:
    """Return a question's pairs as an input holds them, with only the arguments that they have."""
    used, pairs = np.unique(question.pairs, return_inverse=True)
    arguments = [question.arguments[n] for n in used]
    position_of = {token: n for n, token in enumerate(question.passage.tokens)}
    mentions = [
        [
            position_of[t]
            for m in one.mentions
            for t in range(m.first_token, m.last_token)
            if t in position_of
        ]
        for one in arguments
    ]
    speaks = [argument.speaks for argument in arguments]
    return PassagePairs(question.passage, mentions, speaks, pairs.reshape(-1, 2), row_width)
