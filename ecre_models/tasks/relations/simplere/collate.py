"""The batches of tensors for SimpleRE's sequences."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from ecre_models.nn.batches import (
    Collator,
    FirstRow,
    TokenBatch,
    collate_tokens,
    integers,
    owners_and_positions,
)
from ecre_models.tasks.relations.simplere.inputs import PairInput


class PairQuestions(NamedTuple):
    """Where each pair's tokens are among the token vectors."""

    texts: Tensor
    markers: Tensor
    """Both are [pairs]: the row of the sequence's first `[CLS]`, and that of the pair's own."""

    mention_tokens: Tensor
    mention_owners: Tensor
    """Both are [mention tokens]: each token's row, and its argument."""

    mention_sizes: Tensor
    """[2 * pairs]: the number of tokens that mention s1, o1, s2, o2 and so on."""


class PairCollator(Collator):
    """Turns `PairInput`s into tensors."""

    def text(self, sequences: Sequence[PairInput]) -> TokenBatch:
        return collate_tokens(sequences, [one.first_part for one in sequences])

    def questions(self, inputs: Sequence[PairInput], first_row: FirstRow) -> PairQuestions:
        texts, markers, tokens, sizes = [], [], [], []
        for one in inputs:
            start = first_row(one)
            texts += [start] * len(one.markers)
            markers += [start + position for position in one.markers]
            tokens += [start + position for positions in one.mentions for position in positions]
            sizes += [len(positions) for positions in one.mentions]
        owners, _ = owners_and_positions(sizes)
        return PairQuestions(
            integers(texts), integers(markers), integers(tokens), integers(owners), integers(sizes)
        )
