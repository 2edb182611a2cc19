"""The span-pair model's batches of tensors.

Each head takes its windows in padded groups of like size, since its cost is the product of two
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
from ecre_models.tasks.relations.span_pair.features.arguments import MAX_SPAN_WIDTH
from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow
from ecre_models.tasks.relations.span_pair.inputs import WindowInput

_CELLS_FOR_A_TOKEN, _FEWEST_CELLS, _MOST_CELLS = 64, 2**17, 2**20
"""These bound the product of a group's sizes. A CPU's small batches get groups that fit its cache,
and a GPU's large ones get groups that keep it busy."""

_SPAN_WEIGHT, _RELATEDNESS_WEIGHT = 0.1, 0.3
"""The two heads' weights in the loss of a model that has the relatedness head. At full weight,
they would crowd the labels out of the encoder."""


class SpeakerText(NamedTuple):
    """Windows of text, with the number of the speaker of each token, as [tokens]."""

    tokens: TokenBatch
    speakers: Tensor


class PaddedWindows(NamedTuple):
    """Some windows' rows among the token vectors. Both tensors are [windows, tokens]."""

    rows: Tensor
    is_token: Tensor


class PairGroup(NamedTuple):
    """Some windows' pairs. The padding is arguments with no mention, and pairs of the first."""

    windows: PaddedWindows
    mentioned: Tensor
    """[windows, arguments, tokens]: True where an argument appears."""

    turns: Tensor
    """[windows, tokens]: each token's turn, counted within its window."""

    speaks: Tensor
    """[windows, arguments]: 1 for an argument that is a speaker."""

    pairs: Tensor
    """[windows, pairs, 2]: the indexes of each pair's subject and object."""


class WindowQuestions(NamedTuple):
    """The groups for each head, and the way from their logits back to the inputs' order."""

    span_groups: tuple[PaddedWindows, ...]
    pair_groups: tuple[PairGroup, ...]
    outputs: Tensor
    """[outputs]: indexes into the logits of all the groups, flattened and joined in this order."""


class WindowCollator(Collator):
    """Turns `DialogueWindow`s and `WindowInput`s into tensors."""

    def __init__(self, label_count: int, *, has_relatedness_head: bool) -> None:
        self._span_weight = _SPAN_WEIGHT if has_relatedness_head else 1.0
        self._pair_weights = [1.0] * label_count
        if has_relatedness_head:
            self._pair_weights.append(_RELATEDNESS_WEIGHT)

    def loss_weights(self, one: WindowInput) -> NDArray[np.float32]:
        spans = np.full(one.span_count, self._span_weight)
        return np.concatenate([spans, np.tile(self._pair_weights, len(one.pairs))], dtype="float32")

    def text(self, sequences: Sequence[DialogueWindow]) -> SpeakerText:
        speakers = np.fromiter(
            chain.from_iterable(window.speakers for window in sequences), np.int64
        )
        return SpeakerText(collate_tokens(sequences), integers(speakers))

    def questions(self, inputs: Sequence[WindowInput], first_row: FirstRow) -> WindowQuestions:
        tokens = sum(one.head_size for one in inputs)
        cells = min(max(_CELLS_FOR_A_TOKEN * tokens, _FEWEST_CELLS), _MOST_CELLS)
        span_sizes = {
            n: (one.head_size, MAX_SPAN_WIDTH) for n, one in enumerate(inputs) if one.wants_spans
        }
        pair_sizes = {
            n: (one.head_size, max(len(one.pairs), len(one.mentions)))
            for n, one in enumerate(inputs)
            if one.pairs
        }
        outputs: list[list[Integers]] = [[] for _ in inputs]
        span_groups, pair_groups, start = [], [], 0
        for group in _groups_of_like_size(span_sizes, cells):
            span_groups.append(_padded_windows([inputs[n] for n in group], first_row))
            stride = span_groups[-1].rows.shape[1] * MAX_SPAN_WIDTH
            for row, n in enumerate(group):
                outputs[n].append(start + row * stride + np.arange(inputs[n].span_count))
            start += stride * len(span_groups[-1].rows)
        for group in _groups_of_like_size(pair_sizes, cells):
            pair_groups.append(_pair_group([inputs[n] for n in group], first_row))
            width = len(self._pair_weights)
            stride = pair_groups[-1].pairs.shape[1] * width
            for row, n in enumerate(group):
                outputs[n].append(start + row * stride + np.arange(len(inputs[n].pairs) * width))
            start += stride * len(pair_groups[-1].pairs)
        order = np.concatenate([np.zeros(0, np.int64), *chain.from_iterable(outputs)])
        return WindowQuestions(tuple(span_groups), tuple(pair_groups), integers(order))


def _groups_of_like_size(sizes: Mapping[int, tuple[int, int]], cells: int) -> Iterator[list[int]]:
    """Yield the keys in groups within which padding at most doubles either size.

    With no keys there is one empty group: each head has to run, as DDP needs every gradient.
    """
    if not sizes:
        yield []
    scales = sorted((a.bit_length(), b.bit_length(), n) for n, (a, b) in sizes.items())
    for scale, group in groupby(scales, lambda entry: entry[:2]):
        keys, most = [n for *_, n in group], max(1, cells >> sum(scale))
        yield from (keys[start : start + most] for start in range(0, len(keys), most))


def _padded_windows(inputs: Sequence[WindowInput], first_row: FirstRow) -> PaddedWindows:
    """Pad some windows to one length. An empty group gets one window, of the batch's first row."""
    is_token = padding_mask([one.head_size for one in inputs] or [1])
    starts = np.array([first_row(one.window) for one in inputs] or [0])
    rows = np.where(is_token, starts[:, None] + np.arange(is_token.shape[1]), 0)
    return PaddedWindows(integers(rows), torch.from_numpy(is_token))


def _pair_group(inputs: Sequence[WindowInput], first_row: FirstRow) -> PairGroup:
    windows = _padded_windows(inputs, first_row)
    count, tokens = windows.rows.shape
    arguments = max([MIN_PADDED_SIZE, *(len(one.mentions) for one in inputs)])
    most_pairs = max([MIN_PADDED_SIZE, *(len(one.pairs) for one in inputs)])
    mentioned = np.zeros((count, arguments, tokens), bool)
    turns = np.zeros((count, tokens), np.int64)
    speaks = np.zeros((count, arguments), np.int64)
    pairs = np.zeros((count, most_pairs, 2), np.int64)
    for n, one in enumerate(inputs):
        for argument, positions in enumerate(one.mentions):
            mentioned[n, argument, positions] = True
        turns[n, : one.head_size] = one.window.turns
        speaks[n, : len(one.speaks)] = one.speaks
        pairs[n, : len(one.pairs)] = one.pairs
    return PairGroup(
        windows=windows,
        mentioned=torch.from_numpy(mentioned),
        turns=integers(turns),
        speaks=integers(speaks),
        pairs=integers(pairs),
    )
