"""From a pair's probabilities to its relations."""

from collections.abc import Sequence

from ecre_models.data.links import End, Link
from ecre_models.tasks.base import Finding
from ecre_models.tasks.relations.reading.reader import Verdict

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
    """Every label above 0.5. If there is none, the best label, when it is above the threshold."""
    labels = range(len(probabilities))
    chosen = [label for label in labels if probabilities[label] > CERTAIN]
    chosen = chosen or [max(labels, key=probabilities.__getitem__)]
    return [label for label in chosen if probabilities[label] > threshold]


def relations_of(
    verdicts: Sequence[Verdict], labels: Sequence[str], threshold: float
) -> list[Relation]:
    """One pair's relations. Each label gets its highest probability, and that window's places."""
    best = verdicts[0].probabilities
    for verdict in verdicts[1:]:
        best = list(map(max, best, verdict.probabilities))
    relations = []
    for label in decode(best[: len(labels)], threshold):
        verdict = next(v for v in verdicts if v.probabilities[label] == best[label])
        fields: dict[str, object] = {"relation": labels[label], "score": best[label]}
        for role, place in {"subject": verdict.subject, "object": verdict.object}.items():
            start, end = place.span or (None, None)
            fields |= {role: place.name, f"{role}_turn": place.turn}
            fields |= {f"{role}_start": start, f"{role}_end": end}
        relations.append(Relation.model_validate(fields))
    return relations
