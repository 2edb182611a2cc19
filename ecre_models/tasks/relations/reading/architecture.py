"""What the task needs from either architecture: SimpleRE, or the span-pair one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from ecre_models.data.records import Document, Span
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import Example

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

FeaturesT = TypeVar("FeaturesT")


class ArgumentLocation(NamedTuple):
    """An argument's name, and the turn and the span that a finding points to."""

    name: str
    turn: int | None
    span: Span | None


class PairScores(NamedTuple):
    """The probability of each label for one pair, in one window of a document."""

    document: int
    """The document's index among those that were scored together."""

    pair: Any
    """The pair's key, which is the same in every window. Findings are sorted by it."""

    subject: ArgumentLocation
    object: ArgumentLocation
    probabilities: Sequence[float]


class RelationArchitecture(ABC, Generic[FeaturesT]):
    """One way to turn documents into model inputs, and the network's answers into pair scores."""

    @abstractmethod
    def featurize(self, document: Document) -> FeaturesT:
        """Split and tokenize a document, without looking at its labels."""

    def is_listed(self, features: FeaturesT) -> bool:
        """Return whether the row chose its pairs, though the model learned from every pair."""
        return False

    def caveat(self, features: FeaturesT) -> str | None:
        """Return what a row asked for and does not get, if anything."""
        return None

    @abstractmethod
    def network(self, encoder: Encoder) -> Network:
        """Return a network with a new head on the encoder."""

    @abstractmethod
    def examples(self, document: Document) -> list[Example]:
        """Return a labelled document's training examples."""

    @abstractmethod
    def pair_scores(
        self, featurized: Sequence[FeaturesT], infer: Infer, threshold: float
    ) -> Iterator[PairScores]:
        """Yield the pairs' scores. Those with no label above the threshold may be left out."""
