"""Model inputs, which are the questions that a task puts to its network, and how they are batched.

Nothing here loads torch, since inputs are also built by processes that hold no network.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

MAX_PADDING = 4
"""A batch that is padded to its longest sequence has at most this many times its token budget."""


class TokenSequence(Protocol):
    """One sequence for the encoder, with its special tokens."""

    @property
    def token_ids(self) -> Sequence[int]:
        """The ids of the sequence's tokens."""


class ModelInput(Protocol):
    """One question for a network, together with the token sequences that it is about."""

    @property
    def sequences(self) -> Sequence[TokenSequence]:
        """The sequences to encode. Inputs that hold the same object share one encoding of it."""

    @property
    def outputs(self) -> int:
        """The number of logits that the network gives for this input."""

    @property
    def head_size(self) -> int:
        """The number of the encoder's vectors that the head works on for this input."""

    @property
    def turn(self) -> str:
        """The kind of question. Time and tokens are counted under this name."""


@dataclass(frozen=True, slots=True)
class SequenceInput:
    """A model input whose question is written into its one sequence, as in both papers."""

    token_ids: list[int]
    first_part: int
    """This many tokens have token type 0. The others have type 1."""

    outputs: int
    turn: str = field(default="pairs", kw_only=True)

    @property
    def sequences(self) -> Sequence[TokenSequence]:
        """The input itself, which is its only sequence."""
        return (self,)

    @property
    def head_size(self) -> int:
        """The number of tokens, since the head works on all of them."""
        return len(self.token_ids)


class EncodingCache:
    """The vectors of the sequences that have been encoded, for further questions about them."""

    def __init__(self) -> None:
        # Each entry holds its sequence, so that no other object can come to have the same id.
        self._entries: dict[int, tuple[TokenSequence, Any]] = {}

    def __contains__(self, sequence: TokenSequence) -> bool:
        return id(sequence) in self._entries

    def __getitem__(self, sequence: TokenSequence) -> Any:
        return self._entries[id(sequence)][1]

    def __setitem__(self, sequence: TokenSequence, vectors: Any) -> None:
        self._entries[id(sequence)] = sequence, vectors


Answer = NDArray[np.float64]
"""The probability of each of a model input's outputs."""


class Infer(Protocol):
    """A function that runs the network on some inputs."""

    def __call__(
        self, inputs: Sequence[ModelInput], cache: EncodingCache | None = None
    ) -> list[Answer]:
        """Return each input's probabilities. Calls that share a cache encode a sequence once."""


def distinct_sequences(inputs: Iterable[ModelInput]) -> list[TokenSequence]:
    """Return each of the inputs' sequences once, in the order in which they first appear."""
    return list({id(sequence): sequence for one in inputs for sequence in one.sequences}.values())


def count_tokens(inputs: Iterable[ModelInput]) -> int:
    """Return the number of tokens that the encoder reads for these inputs."""
    return sum(len(sequence.token_ids) for sequence in distinct_sequences(inputs))


def group_by_sequence(inputs: Sequence[ModelInput]) -> list[list[int]]:
    """Group the inputs' indexes by their first sequence, so that a group shares its encoding."""
    groups: dict[int, list[int]] = {}
    for index, one in enumerate(inputs):
        groups.setdefault(id(one.sequences[0]), []).append(index)
    return list(groups.values())


def pack(inputs: Sequence[ModelInput], budget: int) -> list[list[int]]:
    """Cut the inputs' indexes, in order, into batches of at most `budget` tokens.

    A sequence that several inputs share counts once. The budget also bounds the head's work and
    the padding. An input that is over the budget by itself gets a batch of its own.
    """
    return _pack([(one.sequences, one.head_size) for one in inputs], budget)


def pack_sequences(sequences: Sequence[TokenSequence], budget: int) -> list[list[TokenSequence]]:
    """Cut sequences, in order, into batches of at most `budget` tokens."""
    batches = _pack([((sequence,), 0) for sequence in sequences], budget)
    return [[sequences[index] for index in batch] for batch in batches]


def _pack(items: Sequence[tuple[Sequence[TokenSequence], int]], budget: int) -> list[list[int]]:
    batches: list[list[int]] = []
    load = _Load()
    for index, (sequences, head_size) in enumerate(items):
        load.add(sequences, head_size)
        if not batches or load.exceeds(budget):
            batches.append([])
            load = _Load()
            load.add(sequences, head_size)
        batches[-1].append(index)
    return batches


class _Load:
    """The work in one batch."""

    def __init__(self) -> None:
        self._sequences: set[int] = set()
        self._tokens = self._longest = self._head_size = 0

    def add(self, sequences: Sequence[TokenSequence], head_size: int) -> None:
        self._head_size += head_size
        for sequence in sequences:
            if id(sequence) not in self._sequences:
                self._sequences.add(id(sequence))
                self._tokens += len(sequence.token_ids)
                self._longest = max(self._longest, len(sequence.token_ids))

    def exceeds(self, budget: int) -> bool:
        padded = len(self._sequences) * self._longest
        return max(self._tokens, self._head_size) > budget or padded > MAX_PADDING * budget
