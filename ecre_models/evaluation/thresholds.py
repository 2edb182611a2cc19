"""Which threshold a finding's score has to be above, and how training chooses it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import Any, NamedTuple

from ecre_models.data.records import Document
from ecre_models.evaluation.metrics import Score, Scorer
from ecre_models.manifest import Manifest


class Choice(NamedTuple):
    """A threshold that the validation rows chose, and their score at it."""

    threshold: float
    score: Score


def _unchanged(document: Document) -> Document:
    return document


def _no_mode(features: Any) -> None:
    return None


@dataclass(frozen=True)
class Thresholds:
    """One model's thresholds, and the rule by which training chooses them.

    A model has one threshold for extraction. It may also have one for a candidate mode, such as
    `given`, in which a row lists the candidates that the model judges.
    """

    manifest: Manifest
    grid: Sequence[float]
    """The values that training chooses from, lowest first."""

    standard_errors: float = 0
    """Training picks the threshold nearest to 0.5 whose validation F1 is within this many standard
    errors of the best. A lower one raises false alarms in text that holds nothing, and labelled
    rows have too little of such text to show that."""

    as_extracted: Callable[[Document], Document] = field(default=_unchanged)
    """This removes from a validation row the hints that a row of a corpus would not have."""

    mode_of: Callable[[Any], str | None] = field(default=_no_mode)
    """This returns the candidate mode of a document's features, if it has its own threshold."""

    @property
    def lowest(self) -> float:
        """The lowest threshold that training can choose."""
        return self.grid[0]

    def for_extraction(self, features: Any) -> float:
        """Return a document's threshold. Only models up to format 3 have one for each mode."""
        return self.manifest.thresholds.get(self.mode_of(features) or "", self.manifest.threshold)

    def for_evaluation(self, mode: str) -> float:
        """Return the threshold for `ecre evaluate --candidates MODE`."""
        by_mode = self.manifest.thresholds | self.manifest.evaluation_thresholds
        return by_mode.get(mode, self.manifest.threshold)

    def sweep(
        self, score: Scorer, documents: Iterable[Document], findings: Iterable[Sequence[Any]]
    ) -> list[Score]:
        """Return the score at each value of the grid, from findings made at the lowest."""
        totals = [Score() for _ in self.grid]
        for document, found in zip(documents, findings, strict=True):
            # A higher threshold only removes findings, so the same number means the same ones.
            by_count: dict[int, Score] = {}
            for n, threshold in enumerate(self.grid):
                kept = [finding for finding in found if finding.score > threshold]
                if len(kept) not in by_count:
                    by_count[len(kept)] = score(document, kept)[0].model
                totals[n] += by_count[len(kept)]
        return totals

    def choose(self, scores: Sequence[Score], mode: str | None = None) -> Choice:
        """Pick a threshold from a sweep. A candidate mode simply gets the one with the best F1."""
        best = max(scores, key=lambda score: score.f1)
        error = sqrt(best.f1 * (100 - best.f1) / max(best.gold, 1))
        lowest_f1 = best.f1 if mode else best.f1 - self.standard_errors * error
        choices = map(Choice, self.grid, scores)
        good = [choice for choice in choices if choice.score.f1 >= lowest_f1]
        return min(good, key=lambda choice: abs(choice.threshold - 0.5))

    def manifest_with(self, choices: dict[str | None, Choice]) -> Manifest:
        """Return the manifest with what training chose for extraction (None) and for each mode.

        A mode's threshold serves only evaluation. It suits a benchmark, whose listed pairs are
        mostly related, and would give a finding for nearly every pair that a user lists.
        """
        by_mode = {mode: choice.threshold for mode, choice in choices.items() if mode}
        chosen = {"threshold": choices[None].threshold, "evaluation_thresholds": by_mode}
        return self.manifest.model_copy(update=chosen)
