"""What a task may do besides training and extraction. It has an ability by inheriting from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from ecre_models.data.links import End, LabelStudioRelation
from ecre_models.data.records import Document
from ecre_models.evaluation.metrics import Average, Score
from ecre_models.nn.inputs import Infer
from ecre_models.text.segments import Segment

CandidateMode = Callable[[Document], Document]
"""A candidate mode rewrites a labelled row, to tell the model more or less of its labels."""

Find = Callable[[Sequence[Document]], list[list[Any]]]
"""A function that runs the model on documents, and returns each one's findings."""

Measure = Callable[[Sequence[Document], Sequence[Sequence[Any]], Find], Average]
"""A measure scores labelled rows' findings. It can run the model on further rows that it makes."""


class AnsweredQuery(NamedTuple):
    """One query to the network, and the probability of each of its answers."""

    query: str
    answers: list[tuple[str, float]]


class Explains(ABC):
    """A task that serves `ecre predict --explain`."""

    @abstractmethod
    def segments(self, document: Document) -> list[Segment]:
        """Return the turns, clauses or sentences in which the model reads a document."""

    @abstractmethod
    def explain(self, features: Any, infer: Infer) -> list[AnsweredQuery]:
        """Return the queries behind a document's findings, and behind those that it nearly has."""


class ImportsLabels(ABC):
    """A task that can learn from Label Studio's export."""

    @classmethod
    @abstractmethod
    def label_columns(
        cls, regions: Sequence[End], drawn: Sequence[LabelStudioRelation]
    ) -> dict[str, Any]:
        """Return a row's label columns, from what was drawn on its text, or raise `Rejected`."""


class HasCandidateModes(ABC):
    """A task that serves `ecre evaluate --candidates`."""

    @classmethod
    @abstractmethod
    def candidate_modes(cls, method: Any) -> Mapping[str, CandidateMode]:
        """Return the modes by their names."""

    @abstractmethod
    def coverage(self, document: Document, findings: Sequence[Any]) -> Score:
        """Score the candidates that some findings are about against the gold labels."""


class HasMeasures:
    """A task that serves `ecre evaluate --measure`, with its benchmarks' own ways to score."""

    measures: ClassVar[Mapping[str, Measure]]


def candidate_modes_of(task: type[Any], method: Any) -> Mapping[str, CandidateMode]:
    """Return a task's candidate modes, if it has any."""
    return task.candidate_modes(method) if issubclass(task, HasCandidateModes) else {}


def measures_of(task: type[Any]) -> Mapping[str, Measure]:
    """Return a task's measures, if it has any."""
    return task.measures if issubclass(task, HasMeasures) else {}
