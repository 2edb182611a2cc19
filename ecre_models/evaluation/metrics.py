"""Precision, recall and F1."""

from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ecre_models.data.records import Document


@dataclass(frozen=True)
class Score:
    """Counts, which add up to a micro average."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @classmethod
    def of(cls, predicted: Set[Hashable], gold: Set[Hashable]) -> Self:
        return cls(len(predicted & gold), len(predicted), len(gold))

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold
        )

    @property
    def precision(self) -> float:
        return 100 * self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return 100 * self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 200 * self.correct / (self.predicted + self.gold) if self.correct else 0.0


class Average(NamedTuple):
    """Percentages that are not ratios of counts."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Metric:
    """A model's score on one kind of answer, beside a trivial rule's."""

    name: str
    model: Score
    rule: str
    baseline: Score


Scorer = Callable[[Document, Sequence[Any]], list[Metric]]
"""Scores one document's findings. The first metric is the main one."""


def score_all(
    score: Scorer, documents: Iterable[Document], findings: Iterable[Sequence[Any]]
) -> list[Metric]:
    """Score each document's findings, and add up each metric's counts."""
    by_document = (score(*both) for both in zip(documents, findings, strict=True))
    return [
        Metric(
            same[0].name,
            sum((figure.model for figure in same), Score()),
            same[0].rule,
            sum((figure.baseline for figure in same), Score()),
        )
        for same in zip(*by_document, strict=True)
    ]
