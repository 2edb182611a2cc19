"""Precision, recall and F1."""

from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ecre_models.data.records import Document


@dataclass(frozen=True)
class Score:
    """The counts of correct, predicted and gold items. Their sum gives a micro average."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @classmethod
    def of(cls, predicted: Set[Hashable], gold: Set[Hashable]) -> Self:
        """Return the counts for a set of predictions and the gold set."""
        return cls(len(predicted & gold), len(predicted), len(gold))

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold
        )

    @property
    def precision(self) -> float:
        """The percentage of the predictions that are correct."""
        return 100 * self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        """The percentage of the gold items that were predicted."""
        return 100 * self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall, as a percentage."""
        return 200 * self.correct / (self.predicted + self.gold) if self.correct else 0.0


class Average(NamedTuple):
    """Precision, recall and F1 as percentages that are averages, and not ratios of counts."""

    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Metric:
    """A model's score on one kind of answer, beside the score of a trivial baseline rule."""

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
    scored = [score(document, found) for document, found in zip(documents, findings, strict=True)]
    return [
        Metric(
            per_document[0].name,
            sum((metric.model for metric in per_document), Score()),
            per_document[0].rule,
            sum((metric.baseline for metric in per_document), Score()),
        )
        for per_document in zip(*scored, strict=True)
    ]
