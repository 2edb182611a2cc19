"""Batches of tensors, and the collators that make them on the CPU.

A batch is a named tuple of tensors, or of further batches. Every index that a network needs is
worked out here, because a network that picked values by a mask would have to wait for its GPU.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ecre_models.nn.inputs import ModelInput, TokenSequence, distinct_sequences

MIN_PADDED_SIZE = 2
"""Collators pad every dimension of a batched matrix product to at least this size. On a GPU, torch
sends a product with an inner size of 1 to Triton, which needs a C compiler at run time."""

Integers = NDArray[np.int64]
FirstRow = Callable[[TokenSequence], int]
"""A function that returns the row at which a sequence's vectors begin in a batch."""

BatchT = TypeVar("BatchT")


class Boundaries(NamedTuple):
    """Where the sequences are among tokens that lie end to end."""

    offsets: Tensor
    """[sequences + 1], int32: where each sequence starts, and where the last one ends."""

    is_token: Tensor
    """[sequences, longest]: False at the padding, for attention kernels that need padding."""

    cells: Tensor
    """[tokens]: each token's index in `is_token`, flattened."""


class TokenBatch(NamedTuple):
    """Sequences that lie end to end, with no padding. The first three tensors are [tokens]."""

    ids: Tensor
    types: Tensor
    positions: Tensor
    boundaries: Boundaries


class Batch(NamedTuple):
    """What a network's `forward` takes."""

    text: Any
    """The tensors for `Network.encode`."""

    questions: Any
    """The tensors for `Network.score`."""


class Targets(NamedTuple):
    """What a network's loss takes. Both tensors have one value for each logit."""

    values: Tensor
    weights: Tensor
    """A target that the labels do not settle has a weight of 0."""


class Collator(ABC):
    """The part of a network that turns its model inputs into batches of tensors, on the CPU."""

    @abstractmethod
    def text(self, sequences: Sequence[Any]) -> Any:
        """Return the tensors that `Network.encode` takes for these sequences."""

    @abstractmethod
    def questions(self, inputs: Sequence[Any], first_row: FirstRow) -> Any:
        """Return the tensors that `Network.score` takes for these inputs."""

    def vector_count(self, sequence: Any) -> int:
        """Return the number of vectors that `Network.encode` gives for a sequence."""
        return len(sequence.token_ids)

    def loss_weights(self, model_input: Any) -> NDArray[np.float32]:
        """Return the weight that each of an input's outputs has in the loss."""
        return np.ones(model_input.outputs, np.float32)

    def collate(self, inputs: Sequence[ModelInput]) -> Batch:
        """Return the batch for some inputs. It holds each of their sequences once."""
        sequences = distinct_sequences(inputs)
        return Batch(self.text(sequences), self.questions(inputs, self.first_rows(sequences)))

    def first_rows(self, sequences: Sequence[TokenSequence]) -> FirstRow:
        """Lay the sequences' vectors end to end, and return where each sequence's begin."""
        starts = accumulate(map(self.vector_count, sequences), initial=0)
        rows = dict(zip(map(id, sequences), starts, strict=False))
        return lambda sequence: rows[id(sequence)]

    def targets(self, examples: Sequence[tuple[ModelInput, ArrayLike]]) -> Targets:
        """Return the targets of some examples, in the order of the network's logits."""
        values = np.concatenate([np.asarray(targets, np.float32) for _, targets in examples])
        weights = np.concatenate([self.loss_weights(one) for one, _ in examples])
        weights[np.isnan(values)] = 0
        return Targets(torch.from_numpy(np.nan_to_num(values)), torch.from_numpy(weights))


def collate_tokens(
    sequences: Sequence[TokenSequence], first_parts: Sequence[int] | None = None
) -> TokenBatch:
    """Lay sequences end to end. `first_parts` has the number of tokens of type 0 in each."""
    lengths = np.array([len(sequence.token_ids) for sequence in sequences])
    owners, positions = owners_and_positions(lengths)
    ids = np.fromiter(chain.from_iterable(sequence.token_ids for sequence in sequences), np.int64)
    types = positions >= np.array(lengths if first_parts is None else first_parts)[owners]
    is_token = padding_mask(lengths)
    boundaries = Boundaries(
        offsets=integers([0, *lengths.cumsum()]).int(),
        is_token=torch.from_numpy(is_token),
        cells=integers(np.flatnonzero(is_token)),
    )
    return TokenBatch(integers(ids), integers(types), integers(positions), boundaries)


def to_device(batch: BatchT, device: torch.device) -> BatchT:
    """Copy a batch to a device. A copy to a GPU joins its queue, and is not waited for."""
    moved: Any
    if isinstance(batch, Tensor):
        source = batch.pin_memory() if device.type == "cuda" else batch
        moved = source.to(device, non_blocking=True)
    elif isinstance(batch, tuple):
        parts = [to_device(part, device) for part in batch]
        moved = batch._make(parts) if hasattr(batch, "_make") else tuple(parts)
    else:
        raise TypeError(f"a batch holds only tensors, and not a {type(batch).__name__}")
    return moved  # type: ignore[no-any-return]


def integers(values: ArrayLike) -> Tensor:
    """Return an int64 tensor on the CPU."""
    return torch.from_numpy(np.asarray(values, np.int64))


def owners_and_positions(lengths: ArrayLike) -> tuple[Integers, Integers]:
    """For the items of sequences laid end to end, return each one's sequence and place in it."""
    sizes = np.asarray(lengths, np.int64)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]


def padding_mask(lengths: ArrayLike) -> NDArray[np.bool_]:
    """Return a mask of [sequences, longest], which is False after each sequence's end."""
    sizes = np.asarray(lengths)
    mask: NDArray[np.bool_] = np.arange(max(sizes.max(), MIN_PADDED_SIZE)) < sizes[:, None]
    return mask
