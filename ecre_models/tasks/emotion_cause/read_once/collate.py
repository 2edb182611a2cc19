"""The read-once architecture's batches of tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ecre_models.nn.batches import (
    Collator,
    FirstRow,
    Integers,
    TokenBatch,
    collate_tokens,
    integers,
    owners_and_positions,
    padding_mask,
)
from ecre_models.tasks.emotion_cause.config import QUESTION_KINDS
from ecre_models.tasks.emotion_cause.read_once.inputs import ClauseWindow, TurnInput

TURNS = QUESTION_KINDS["MM-R"]
_RETHINK_WEIGHT = 0.5
"""Turn 3's weight in the loss. With its negatives, it is asked three times as often as turn 2."""


class ClauseText(NamedTuple):
    """Windows of text, and the clause that each token of their cores belongs to."""

    tokens: TokenBatch
    core_tokens: Tensor
    token_clauses: Tensor
    """Both are [core tokens]: each token's index in `tokens`, and the index of its clause."""

    clause_lengths: Tensor
    """[clauses]: the number of tokens in each clause."""


class Turns(NamedTuple):
    """Turns over stretches of clause vectors, padded to the longest stretch."""

    kinds: Tensor
    """[inputs]: each input's index in `TURNS`."""

    clauses: Tensor
    is_clause: Tensor
    """Both are [inputs, clauses]: each clause's row among the vectors, and False at the padding."""

    quoted: Tensor
    """[inputs]: the quoted clause's index in its stretch. Turn 1 quotes none, and has 0."""

    outputs: Tensor
    """[outputs]: the flat indexes of the logits that were asked for."""


class TurnCollator(Collator):
    """Turns `ClauseWindow`s and `TurnInput`s into tensors."""

    def __init__(self, category_count: int) -> None:
        self._category_count = category_count

    def vector_count(self, sequence: ClauseWindow) -> int:
        return len(sequence.clause_lengths)

    def loss_weights(self, one: TurnInput) -> NDArray[np.float32]:
        weight = _RETHINK_WEIGHT if one.turn == "emotions_of" else 1
        return np.full(one.outputs, weight, np.float32)

    def text(self, sequences: Sequence[ClauseWindow]) -> ClauseText:
        tokens = collate_tokens(sequences)
        window_starts = tokens.boundaries.offsets[:-1].numpy()
        core_starts = window_starts + np.array([window.core_start for window in sequences])
        windows, in_core = owners_and_positions([sum(one.clause_lengths) for one in sequences])
        clause_lengths = np.concatenate([window.clause_lengths for window in sequences])
        return ClauseText(
            tokens=tokens,
            core_tokens=integers(core_starts[windows] + in_core),
            token_clauses=integers(owners_and_positions(clause_lengths)[0]),
            clause_lengths=integers(clause_lengths),
        )

    def questions(self, inputs: Sequence[TurnInput], first_row: FirstRow) -> Turns:
        is_clause = padding_mask([one.clause_count for one in inputs])
        clauses = np.zeros(is_clause.shape, np.int64)
        clauses[is_clause] = np.concatenate([_rows(one, first_row) for one in inputs])
        asks_category = np.array([[one.turn == "causes_of"] for one in inputs])
        is_output = np.hstack([is_clause, asks_category.repeat(self._category_count, axis=1)])
        return Turns(
            kinds=integers([TURNS.index(one.turn) for one in inputs]),
            clauses=integers(clauses),
            is_clause=torch.from_numpy(is_clause),
            quoted=integers([one.about or 0 for one in inputs]),
            outputs=integers(np.flatnonzero(is_output)),
        )


def _rows(one: TurnInput, first_row: FirstRow) -> Integers:
    """Return the rows of a stretch's clauses. Its windows need not be neighbours in the batch."""
    cores = [first_row(window) + np.arange(len(window.clause_lengths)) for window in one.sequences]
    return np.concatenate(cores)[one.first_clause :][: one.clause_count]
