"""The span-pair model's batches of tensors.

Each head takes its texts in padded groups of like size, since its cost is the product of two
sizes: tokens times span widths, or tokens times pairs.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ecre_models.nn.batches import (
    MIN_PADDED_SIZE,
    Collator,
    FirstRow,
    Integers,
    TokenBatch,
    collate_tokens,
    integers,
    padding_mask,
)
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow
from ecre_models.tasks.relations.span_pair.features.passages import Passage
from ecre_models.tasks.relations.span_pair.inputs import PassagePairs, SpanPairInput

_Key = tuple[int, int]

_CELLS_FOR_A_TOKEN, _FEWEST_CELLS, _MOST_CELLS = 64, 2**17, 2**20
"""These bound the product of a group's sizes. A CPU's small batches get groups that fit its cache,
and a GPU's large ones get groups that keep it busy."""


class _LossWeights(NamedTuple):
    """The weights in the loss of the outputs that are not labels."""

    spans: float
    types: float
    relatedness: float


_EQUAL = _LossWeights(1, 1, 1)
_WITH_NAMES = _LossWeights(0.1, 0, 0.3)
"""At full weight, the two heads would crowd the labels of a dialogue out of the encoder."""

_WITH_MENTIONS = _LossWeights(0.5, 0.15, 1)
"""Types say much about the label, so the hard question is whether a pair is related at all."""


class SpeakerText(NamedTuple):
    """Windows of text, with each token's speaker, and whether it is a capital, as [tokens]."""

    tokens: TokenBatch
    speakers: Tensor
    capitals: Tensor


class PaddedRows(NamedTuple):
    """The rows of some windows or passages among the token vectors. Both are [texts, tokens]."""

    rows: Tensor
    is_token: Tensor


class PairGroup(NamedTuple):
    """Some passages' pairs. The padding is arguments with no mention, and pairs of the first."""

    passages: PaddedRows
    mentioned: Tensor
    """[passages, arguments, tokens]: True where an argument appears."""

    turns: Tensor
    """[passages, tokens]: each token's turn or sentence, counted within its passage."""

    speaks: Tensor
    """[passages, arguments]: 1 for an argument that is a speaker."""

    pairs: Tensor
    """[passages, pairs, 2]: the indexes of each pair's subject and object."""


class WindowQuestions(NamedTuple):
    """The groups for each head, and the way from their logits back to the inputs' order."""

    span_groups: tuple[PaddedRows, ...]
    pair_groups: tuple[PairGroup, ...]
    outputs: Tensor
    """[outputs]: indexes into the logits of all the groups, flattened and joined in this order."""


class WindowCollator(Collator):
    """Turns `DialogueWindow`s and `SpanPairInput`s into tensors."""

    def __init__(self, label_count: int, method: Method) -> None:
        weights = _WITH_MENTIONS if method.finds_mentions else _WITH_NAMES
        if not method.has_relatedness_head:
            weights = _EQUAL
        type_count = len(method.entity_types or [])
        self._token_weights = [weights.spans] * method.longest_span + [weights.types] * type_count
        self._pair_weights = [1.0] * label_count
        if method.has_relatedness_head:
            self._pair_weights.append(weights.relatedness)

    def loss_weights(self, one: SpanPairInput) -> NDArray[np.float32]:
        tokens = np.tile(self._token_weights, one.window_tokens)
        return np.concatenate(
            [tokens, np.tile(self._pair_weights, one.pair_count)], dtype="float32"
        )

    def text(self, sequences: Sequence[DialogueWindow]) -> SpeakerText:
        speakers = np.fromiter(chain.from_iterable(one.speakers for one in sequences), np.int64)
        capitals = np.frombuffer(b"".join(one.capitals for one in sequences), np.uint8)
        return SpeakerText(collate_tokens(sequences), integers(speakers), integers(capitals))

    def questions(self, inputs: Sequence[SpanPairInput], first_row: FirstRow) -> WindowQuestions:
        tokens = sum(one.head_size for one in inputs)
        cells = min(max(_CELLS_FOR_A_TOKEN * tokens, _FEWEST_CELLS), _MOST_CELLS)
        # A part's key is its input's index and its place there, which is the order of the outputs.
        windows = {(n, i): w for n, one in enumerate(inputs) for i, w in enumerate(one.windows)}
        asked = {(n, len(one.windows)): one.asked for n, one in enumerate(inputs) if one.asked}
        outputs: dict[_Key, Integers] = {}
        start = 0

        def place(
            keys: Sequence[_Key], counts: Sequence[int], shape: Sequence[int], width: int
        ) -> None:
            """Record where a group's logits lie, which are [parts, padded count, width]."""
            nonlocal start
            for row, (key, count) in enumerate(zip(keys, counts, strict=True)):
                outputs[key] = start + row * shape[1] * width + np.arange(count * width)
            start += shape[0] * shape[1] * width

        span_groups, pair_groups, width = [], [], len(self._token_weights)
        span_sizes = {key: (len(window.tokens), width) for key, window in windows.items()}
        for keys in _groups_of_like_size(span_sizes, cells):
            passages = [Passage.of_window(windows[key]) for key in keys]
            span_groups.append(_padded_rows(passages, first_row))
            place(keys, [len(one.tokens) for one in passages], span_groups[-1].rows.shape, width)
        pair_sizes = {
            key: (len(one.passage.tokens), max(len(one.pairs), len(one.mentions)))
            for key, one in asked.items()
        }
        for keys in _groups_of_like_size(pair_sizes, cells):
            pair_groups.append(_pair_group([asked[key] for key in keys], first_row))
            counts = [len(asked[key].pairs) for key in keys]
            place(keys, counts, pair_groups[-1].pairs.shape, len(self._pair_weights))
        order = np.concatenate([np.zeros(0, np.int64), *(outputs[key] for key in sorted(outputs))])
        return WindowQuestions(tuple(span_groups), tuple(pair_groups), integers(order))


def _groups_of_like_size(sizes: Mapping[_Key, tuple[int, int]], cells: int) -> Iterator[list[_Key]]:
    """Yield the keys in groups within which padding at most doubles either size.

    With no keys there is one empty group: each head has to run, as DDP needs every gradient.
    """
    if not sizes:
        yield []
    scales = sorted((a.bit_length(), b.bit_length(), n) for n, (a, b) in sizes.items())
    for scale, group in groupby(scales, lambda entry: entry[:2]):
        keys, most = [n for *_, n in group], max(1, cells >> sum(scale))
        yield from (keys[start : start + most] for start in range(0, len(keys), most))


def _padded_rows(passages: Sequence[Passage], first_row: FirstRow) -> PaddedRows:
    """Pad some passages to one length. An empty group gets one, of the batch's first row."""
    is_token = padding_mask([len(passage.tokens) for passage in passages] or [1])
    rows = np.zeros(is_token.shape, np.int64)
    for n, passage in enumerate(passages):
        parts = [first_row(window) + np.arange(at.start, at.stop) for window, at in passage.parts]
        rows[n, : len(passage.tokens)] = np.concatenate(parts)
    return PaddedRows(integers(rows), torch.from_numpy(is_token))


def _pair_group(asked: Sequence[PassagePairs], first_row: FirstRow) -> PairGroup:
    passages = _padded_rows([one.passage for one in asked], first_row)
    count, tokens = passages.rows.shape
    arguments = max([MIN_PADDED_SIZE, *(len(one.mentions) for one in asked)])
    most_pairs = max([MIN_PADDED_SIZE, *(len(one.pairs) for one in asked)])
    mentioned = np.zeros((count, arguments, tokens), bool)
    turns = np.zeros((count, tokens), np.int64)
    speaks = np.zeros((count, arguments), np.int64)
    pairs = np.zeros((count, most_pairs, 2), np.int64)
    for n, one in enumerate(asked):
        for argument, positions in enumerate(one.mentions):
            mentioned[n, argument, positions] = True
        turns[n, : len(one.passage.turns)] = one.passage.turns
        speaks[n, : len(one.speaks)] = one.speaks
        pairs[n, : len(one.pairs)] = one.pairs
    return PairGroup(
        passages=passages,
        mentioned=torch.from_numpy(mentioned),
        turns=integers(turns),
        speaks=integers(speaks),
        pairs=integers(pairs),
    )
