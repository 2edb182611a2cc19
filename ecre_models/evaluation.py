"""Score findings against labels, and choose the threshold that scores best."""

from collections.abc import Sequence
from math import sqrt

from ecre_models.metrics import Figure, Score, total
from ecre_models.records import Document
from ecre_models.task import AnyTask, Finding


def figures(
    task: AnyTask, documents: Sequence[Document], findings: Sequence[Sequence[Finding]]
) -> list[Figure]:
    return total(task.score(*both) for both in zip(documents, findings, strict=True))


def sweep(
    task: AnyTask, documents: Sequence[Document], findings: Sequence[Sequence[Finding]]
) -> list[Score]:
    """The headline score at each of `task.thresholds`, from findings made at the lowest."""
    totals = [Score() for _ in task.thresholds]
    for document, found in zip(documents, findings, strict=True):
        # A higher threshold only removes findings, so the same number means the same ones.
        by_count: dict[int, Score] = {}
        for n, threshold in enumerate(task.thresholds):
            kept = [finding for finding in found if finding.score > threshold]
            if len(kept) not in by_count:
                by_count[len(kept)] = task.score(document, kept)[0].model
            totals[n] += by_count[len(kept)]
    return totals


def best_threshold(
    task: AnyTask, scores: Sequence[Score], kind: str | None = None
) -> tuple[float, Score]:
    """The one nearest to a half, of those whose F1 is within the task's leeway of the best.

    Only the usual kind of row has leeway.
    """
    best = max(scores, key=lambda score: score.f1)
    leeway = 0 if kind else task.leeway
    least = best.f1 - leeway * sqrt(best.f1 * (100 - best.f1) / max(best.gold, 1))
    good = [both for both in zip(task.thresholds, scores, strict=True) if both[1].f1 >= least]
    return min(good, key=lambda both: abs(both[0] - 0.5))
