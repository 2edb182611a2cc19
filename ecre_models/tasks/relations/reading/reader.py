"""What the task asks of either way to read a document."""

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

P = TypeVar("P")


class Place(NamedTuple):
    """An argument, and where it stands."""

    name: str
    turn: int | None
    span: Span | None


class Verdict(NamedTuple):
    """One window's view of one pair."""

    passage: int
    pair: Any
    """Equal for the same pair in another window. Findings are sorted by it."""

    subject: Place
    object: Place
    probabilities: Sequence[float]


class Reader(ABC, Generic[P]):
    @abstractmethod
    def featurize(self, document: Document) -> P: ...

    def is_listed(self, passage: P) -> bool:
        """Whether the row chose its pairs, though the model has learned from every pair."""
        return False

    def caveat(self, passage: P) -> str | None:
        return None

    @abstractmethod
    def network(self, encoder: Encoder) -> Network: ...

    @abstractmethod
    def examples(self, document: Document) -> list[Example]: ...

    @abstractmethod
    def verdicts(self, passages: Sequence[P], infer: Infer, threshold: float) -> Iterator[Verdict]:
        """May leave out those in which no label can be above the threshold."""
