"""Turns a pair's probabilities into its relations."""

from collections.abc import Sequence

from ecre_models.data.links import End, Link
from ecre_models.tasks.base import Finding
from ecre_models.tasks.relations.reading.architecture import PairScores

CERTAIN = 0.5


class Relation(Finding):
    """One relation between two arguments: a row of the table `relations/`."""

    table = "relations"
    label_field = "relation"
    joins_names = True

    subject: str
    object: str
    relation: str
    score: float
    subject_turn: int | None
    object_turn: int | None
    subject_start: int | None
    subject_end: int | None
    object_start: int | None
    object_end: int | None

    def link(self) -> Link:
        ends = (
            End("subject", self.subject, self.span("subject"), self.subject_turn),
            End("object", self.object, self.span("object"), self.object_turn),
        )
        return Link(ends, self.relation, (self.subject, self.object, self.relation), self.score)


def decode(probabilities: Sequence[float], threshold: float) -> list[int]:
    """Return each label above 0.5, or else the best label. A label must be above the threshold."""
    labels = range(len(probabilities))
    chosen = [label for label in labels if probabilities[label] > CERTAIN]
    chosen = chosen or [max(labels, key=probabilities.__getitem__)]
    return [label for label in chosen if probabilities[label] > threshold]


def relations_of(
    windows: Sequence[PairScores], labels: Sequence[str], threshold: float
) -> list[Relation]:
    """Return one pair's relations, from its scores in each window that holds it.

    Each label gets its highest probability, and the arguments' locations in that window.
    """
    best = windows[0].probabilities
    for window in windows[1:]:
        best = list(map(max, best, window.probabilities))
    relations = []
    for label in decode(best[: len(labels)], threshold):
        window = next(one for one in windows if one.probabilities[label] == best[label])
        fields: dict[str, object] = {"relation": labels[label], "score": best[label]}
        for role, location in {"subject": window.subject, "object": window.object}.items():
            start, end = location.span or (None, None)
            fields |= {role: location.name, f"{role}_turn": location.turn}
            fields |= {f"{role}_start": start, f"{role}_end": end}
        relations.append(Relation.model_validate(fields))
    return relations
