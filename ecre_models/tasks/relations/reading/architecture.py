"""What the task needs from either architecture: SimpleRE, or the span-pair one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

from ecre_models.data.records import Document, Span
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import Example
from ecre_models.text.names.joining import Entity
from ecre_models.text.names.search import canonical

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

FeaturesT = TypeVar("FeaturesT")


class ArgumentLocation(NamedTuple):
    """An argument's name and entity, and the turn and the span that a finding points to."""

    name: str
    turn: int | None
    span: Span | None
    entity: Entity


class PairScores(NamedTuple):
    """The probability of each label for one pair, in one passage of a document."""

    pair: Any
    """The pair's key, which is the same in every passage. Findings are sorted by it."""

    subject: ArgumentLocation
    object: ArgumentLocation
    probabilities: Sequence[float]
    evidence: Sequence[Span | None]
    """The sentence that supports each label best."""


class FoundMention(NamedTuple):
    """One mention of an entity. A mention that the row itself names has a score of 1."""

    entity: Entity
    text: str
    span: Span | None
    score: float

    @classmethod
    def at(cls, span: Span | None, text: str, name: str, entity: Entity, score: float = 1) -> Self:
        """Return the mention at a span of a row's text, or that of a name which has no span."""
        return cls(entity, text[slice(*span)] if span else name, span, score)


class DocumentScores(NamedTuple):
    """What an architecture finds in one document. Every pair's entities have a mention."""

    pairs: list[PairScores]
    mentions: list[FoundMention]


def normalized(name: str) -> str:
    """Return the form in which names that differ in case, spacing or markup are equal."""
    return canonical(name).casefold()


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
    def scores(
        self, featurized: Sequence[FeaturesT], infer: Infer, threshold: float
    ) -> list[DocumentScores]:
        """Score the documents. Pairs with no label above the threshold may be left out."""
