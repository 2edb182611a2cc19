"""The per-query architecture's batches of tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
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
from ecre_models.tasks.emotion_cause.config import Method
from ecre_models.tasks.emotion_cause.per_query.inputs import QueryInput


class QueryText(NamedTuple):
    """Sequences of a query and its clauses."""

    tokens: TokenBatch
    distances: Tensor
    """[tokens]: the index of each token's distance embedding. It is 0 where there is no distance,
    and otherwise runs from the farthest before the quoted clause to the farthest after it."""


class QueryQuestions(NamedTuple):
    """Where the queries and the clauses are among the token vectors."""

    query_tokens: Tensor
    query_owners: Tensor
    """Both are [query tokens]: each token's row among the vectors, and its input."""

    clause_tokens: Tensor
    clause_cells: Tensor
    """Both are [clause tokens]: each token's row, and its clause's flat index in `is_clause`."""

    is_clause: Tensor
    """[inputs, clauses]: False at the padding."""

    quoted: Tensor
    """[inputs]: the flat index of the quoted clause, or of the first clause if none is quoted."""

    outputs: Tensor
    """[outputs]: the flat indexes of the logits that were asked for."""


class QueryCollator(Collator):
    """Turns `QueryInput`s into tensors."""

    def __init__(self, method: Method, category_count: int) -> None:
        self._farthest = method.marked_distance or 0
        self._scores_pairs = method.variant == "MRC-E2E"
        self._category_count = category_count

    def text(self, sequences: Sequence[QueryInput]) -> QueryText:
        tokens = collate_tokens(sequences, [one.first_part for one in sequences])
        distances = np.concatenate([self._distances(one) for one in sequences])
        return QueryText(tokens, integers(distances))

    def questions(self, inputs: Sequence[QueryInput], first_row: FirstRow) -> QueryQuestions:
        starts = np.array([first_row(one) for one in inputs])
        first_parts = np.array([one.first_part for one in inputs])
        query_owners, in_query = owners_and_positions(first_parts - 2)
        lengths = np.array([len(one.token_ids) for one in inputs])
        clause_owners, in_clauses = owners_and_positions(lengths - first_parts)
        is_clause = padding_mask([len(one.clause_lengths) for one in inputs])
        clause_lengths = np.concatenate([one.clause_lengths for one in inputs])

        is_output = is_clause
        if self._scores_pairs:
            is_output = is_clause[:, :, None] & is_clause[:, None, :]
        elif self._category_count:
            asks_category = np.array([[one.turn == "causes_of"] for one in inputs])
            is_output = np.hstack([is_clause, asks_category.repeat(self._category_count, axis=1)])
        width = is_clause.shape[1]
        return QueryQuestions(
            query_tokens=integers(starts[query_owners] + 1 + in_query),
            query_owners=integers(query_owners),
            clause_tokens=integers((starts + first_parts)[clause_owners] + in_clauses),
            clause_cells=integers(np.flatnonzero(is_clause).repeat(clause_lengths)),
            is_clause=torch.from_numpy(is_clause),
            quoted=integers([n * width + (one.about or 0) for n, one in enumerate(inputs)]),
            outputs=integers(np.flatnonzero(is_output)),
        )

    def _distances(self, one: QueryInput) -> Integers:
        indexes = np.zeros(len(one.token_ids), np.int64)
        if one.about is not None:
            steps = np.arange(len(one.clause_lengths)) - one.about
            own = steps.clip(-self._farthest, self._farthest) + self._farthest + 1
            indexes[one.first_part :] = own.repeat(one.clause_lengths)
        return indexes
