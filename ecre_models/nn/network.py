"""The base class of every network."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from torch import Tensor, nn

from ecre_models.nn.batches import Batch, Collator, Targets
from ecre_models.nn.encoder.model import Encoder


class Network(nn.Module, ABC):
    """An encoder and a head, which take tensors and return tensors.

    The two halves can be called apart, so that one encoding serves several rounds of questions.
    """

    label_layer: ClassVar[str]
    """The name of the linear layer that has one output for each of the model's labels."""

    growing_layers: ClassVar[tuple[str, ...]] = ()
    """The layers that may gain rows at their end, when training goes on from a trained model."""

    def __init__(self, encoder: Encoder, collator: Collator) -> None:
        super().__init__()
        self.encoder = encoder
        self.collator = collator

    @abstractmethod
    def encode(self, text: Any) -> Tensor:
        """Return the vectors of all the sequences, end to end, as [vectors, width]."""

    @abstractmethod
    def score(self, vectors: Tensor, questions: Any) -> Tensor:
        """Return the logits of all the inputs, end to end, as [outputs]."""

    def forward(self, batch: Batch) -> Tensor:
        """Encode a batch's text, and return the logits for its questions."""
        return self.score(self.encode(batch.text), batch.questions)

    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        """Return the binary cross-entropy. It is a sum, so a step can be cut into any batches."""
        return nn.functional.binary_cross_entropy_with_logits(
            logits, targets.values, targets.weights, reduction="sum"
        )


def sum_by_group(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """Add up [n, ...] to [count, ...]. `groups`, [n], says which sum each value goes into."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)


class SpanPooling(nn.Module):
    """A weighted mean of each span's tokens, with one learned score for each token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, tokens: Tensor, spans: Tensor, count: int) -> Tensor:
        """Pool [tokens, width] to [count, width], where `spans`, [tokens], is each token's span."""
        scores = self.score(tokens).squeeze(-1)
        peaks = scores.new_zeros(count).scatter_reduce(
            0, spans, scores.detach(), "amax", include_self=False
        )
        weights = (scores - peaks[spans]).exp()
        weights = weights / sum_by_group(weights, spans, count)[spans]
        return sum_by_group(weights.unsqueeze(-1) * tokens, spans, count)
