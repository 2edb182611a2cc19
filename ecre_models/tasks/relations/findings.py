"""The rows of the task's two tables, and how a document's scores become those rows."""

from collections.abc import Iterable, Mapping, Sequence

from ecre_models.data.links import End, Link
from ecre_models.data.records import Span
from ecre_models.tasks.base import Finding, TableRow
from ecre_models.tasks.relations.reading.architecture import FoundMention, PairScores
from ecre_models.text.names.joining import Entity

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
    # The rows that release 0.2.0 stored have none of these.
    subject_id: int | None = None
    object_id: int | None = None
    subject_type: str | None = None
    object_type: str | None = None
    evidence_start: int | None = None
    evidence_end: int | None = None

    def link(self) -> Link:
        ends = (
            End("subject", self.subject, self.span("subject"), self.subject_turn),
            End("object", self.object, self.span("object"), self.object_turn),
        )
        key = self.subject, self.object, self.relation
        return Link(ends, self.relation, key, self.score, evidence=self.span("evidence"))


class EntityMention(TableRow):
    """One mention of an entity: a row of the table `entities/`."""

    table = "entities"

    entity_id: int
    name: str
    type: str | None
    text: str
    start: int | None
    end: int | None
    score: float


def entity_rows(mentions: Iterable[FoundMention]) -> tuple[list[EntityMention], dict[str, int]]:
    """Return a document's distinct mentions in order, and the id for each entity's key."""
    rows: dict[tuple[str, str, Span | None], EntityMention] = {}
    ids: dict[str, int] = {}
    entities: dict[str, Entity] = {}  # Each sentence, in sentence mode, has its own spelling.
    for entity, text, span, score in sorted(mentions, key=lambda one: (one.span or (), -one.score)):
        if (entity.key, text, span) not in rows:
            start, end = span or (None, None)
            _, name, entity_type = entities.setdefault(entity.key, entity)
            rows[entity.key, text, span] = EntityMention(
                entity_id=ids.setdefault(entity.key, len(ids)),
                name=name,
                type=entity_type,
                text=text,
                start=start,
                end=end,
                score=score,
            )
    return list(rows.values()), ids


def decode(probabilities: Sequence[float], threshold: float) -> list[int]:
    """Return each label above 0.5, or else the best label. A label must be above the threshold."""
    labels = range(len(probabilities))
    chosen = [label for label in labels if probabilities[label] > CERTAIN]
    chosen = chosen or [max(labels, key=probabilities.__getitem__)]
    return [label for label in chosen if probabilities[label] > threshold]


def relations_of(
    passages: Sequence[PairScores], labels: Sequence[str], threshold: float, ids: Mapping[str, int]
) -> list[Relation]:
    """Return one pair's relations, from its scores in each passage that holds it.

    Each label gets its highest probability, with the locations and the evidence from that passage.
    """
    best = passages[0].probabilities
    for passage in passages[1:]:
        best = list(map(max, best, passage.probabilities))
    relations = []
    for label in decode(best[: len(labels)], threshold):
        passage = next(one for one in passages if one.probabilities[label] == best[label])
        fields: dict[str, object] = {"relation": labels[label], "score": best[label]}
        for role, location in {"subject": passage.subject, "object": passage.object}.items():
            start, end = location.span or (None, None)
            fields |= {role: location.name, f"{role}_turn": location.turn}
            fields |= {f"{role}_start": start, f"{role}_end": end}
            fields |= {f"{role}_id": ids[location.entity.key], f"{role}_type": location.entity.type}
        fields["evidence_start"], fields["evidence_end"] = passage.evidence[label] or (None, None)
        relations.append(Relation.model_validate(fields))
    return relations
