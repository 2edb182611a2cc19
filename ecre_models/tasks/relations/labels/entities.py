"""A document's gold entities, which its `mentions` column gives."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from ecre_models.data.links import End
from ecre_models.data.records import Document, EntityPair, MentionLabel, Span
from ecre_models.errors import Rejected
from ecre_models.text.names.joining import (
    RULES,
    UNTYPED,
    Rule,
    TypedName,
    default_rules,
    entity_of,
    join_names,
    name_key,
    shortenings,
)
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.segments import Segment

_ROLES = "subject", "object"


class WithGivenEntities(Document):
    """A labelled document whose gold entities the model is told, so that it finds none itself."""


class GoldEntity(NamedTuple):
    """One labelled entity."""

    name: str
    """Its fullest name, with a number after it if an earlier entity has that name too."""

    fullest: str
    type: str | None
    spans: list[Span]


class GoldEntities:
    """A document's gold entities, and the entity that a label's or a finding's argument means.

    Mentions with no `entity` are joined by the default name rules, and stand for every repeat of
    their words too, since whoever labels in that way seldom marks a name twice.
    """

    def __init__(self, document: Document) -> None:
        self._text = document.text or ""
        labels = [self._checked(n, label) for n, label in enumerate(document.mentions or [])]
        groups: dict[tuple[str, str], list[MentionLabel]] = defaultdict(list)
        for label in labels:
            if label.entity is not None:
                groups["id", label.entity].append(label)
        for key, label in self._joined(labels, document.relations or []):
            groups["name", key].append(label)

        self.entities: list[GoldEntity] = []
        self.by_id: dict[str, GoldEntity] = {}
        uses: Counter[str] = Counter()
        for (kind, key), own in groups.items():
            _, name, entity_type = entity_of(key, list(map(self._typed_name, own)))
            uses[name] += 1
            unique = name if uses[name] == 1 else f"{name} ({uses[name]})"
            spans = sorted({(label.start, label.end) for label in own})
            self.entities.append(GoldEntity(unique, name, entity_type, spans))
            if kind == "id":
                self.by_id[key] = self.entities[-1]
        mentions = [(span, entity) for entity in reversed(self.entities) for span in entity.spans]
        self._by_span = dict(mentions)
        self._by_words = {self._text[slice(*span)]: entity for span, entity in mentions}

    def names_of(self, pair: EntityPair) -> tuple[str, str]:
        """Return the names of a label's entities, which it gives by id, by span or by words."""
        subject, other = (
            self.by_id[name].name if name in self.by_id else self.found_name(name, span)
            for name, span in ((pair.subject, pair.subject_span), (pair.object, pair.object_span))
        )
        return subject, other

    def found_name(self, words: str, span: Span | None) -> str:
        """Return the name of the entity that has a mention, or the words themselves if none has."""
        entity = (span and self._by_span.get(span)) or self._by_words.get(words)
        return entity.name if entity else words

    def _checked(self, number: int, label: MentionLabel) -> MentionLabel:
        """Return a mention without the white space around it, or raise `Rejected`."""
        words = self._text[label.start : label.end]
        if label.end > len(self._text) or not words.strip():
            raise Rejected(
                f"`mentions.{number}`: `text` has no words from {label.start} to {label.end}; "
                "mend the offsets"
            )
        if words == words.strip():
            return label
        start = label.start + words.index(words.strip())
        return label.model_copy(update={"start": start, "end": start + len(words.strip())})

    def _typed_name(self, label: MentionLabel) -> TypedName:
        return TypedName(self._text[label.start : label.end], label.type)

    def _joined(
        self, labels: Sequence[MentionLabel], relations: Sequence[EntityPair]
    ) -> list[tuple[str, MentionLabel]]:
        """Return the mentions with no `entity`, and their repeats, with their entities' keys."""
        if not (unassigned := [label for label in labels if label.entity is None]):
            return []
        unassigned += list(self._repeats(unassigned, labels))
        names = list(map(self._typed_name, unassigned))
        joined = join_names(names, default_rules({one.type or UNTYPED for one in names}))
        keys = {name: entity.key for name, entity in joined.items()}
        for pair in relations:  # Two names that a label relates are two entities.
            if pair.subject in keys and keys[pair.subject] == keys.get(pair.object):
                keys |= {name: name_key(name) for name in (pair.subject, pair.object)}
        return [(keys[name], label) for (name, _), label in zip(names, unassigned, strict=True)]

    def _repeats(
        self, labels: Sequence[MentionLabel], marked: Sequence[MentionLabel]
    ) -> Iterator[MentionLabel]:
        """Yield the other places that have some labels' words, and that overlap no mention."""
        finder = MentionFinder([Segment(self._text, 0)])
        taken = {at for label in marked for at in range(label.start, label.end)}
        types = dict(map(self._typed_name, labels))
        for name in sorted(types, key=len, reverse=True):
            for start, end in filter(None, (m.span for m in finder.of_name(name, loosely=False))):
                if taken.isdisjoint(range(start, end)):
                    taken.update(range(start, end))
                    yield MentionLabel(start=start, end=end, type=types[name])


def with_names(document: Document, *, by_mention: bool = False) -> Document:
    """Return a labelled row as a model that knows no entities takes it, with names for ids.

    With `by_mention`, a label that has no spans gets those of its entities' two nearest mentions.
    """
    by_id, text = GoldEntities(document).by_id, document.text or ""
    if not by_id:
        return document
    relations = []
    for label in document.relations or []:
        entities = {role: by_id[name] for role, name in label if role in _ROLES and name in by_id}
        spans = {role: label.span(role) for role in entities}
        if by_mention and len(entities) == 2 and None in spans.values():
            both = product(entities["subject"].spans, entities["object"].spans)
            subject, other = min(both, key=lambda two: abs(two[0][0] - two[1][0]))
            spans = {"subject": subject, "object": other}
        changes: dict[str, object] = {}
        for role, span in spans.items():
            words = text[slice(*span)] if span else entities[role].fullest
            changes |= {role: words, **End(role, words, span).offsets(role)}
        relations.append(label.model_copy(update=changes))
    names = document.entities or list(dict.fromkeys(one.fullest for one in by_id.values()))
    return document.model_copy(update={"relations": relations, "entities": names})


def name_rules_in(documents: Sequence[Document]) -> dict[str, list[Rule]]:
    """Return the rules for each type that join the right names in most of the labelled cases."""
    margins: Counter[tuple[str, Rule]] = Counter()
    types: dict[str, None] = {}
    for document in documents:
        text, labels = document.text or "", document.mentions or []
        types |= dict.fromkeys(label.type or UNTYPED for label in labels)
        assigned = {
            TypedName(text[label.start : label.end], label.type): label
            for label in labels
            if label.entity is not None
        }
        by_key = {name_key(mention.name): label for mention, label in assigned.items()}
        for short, full, rule in shortenings(list(assigned), dict.fromkeys(types, RULES)):
            is_right = by_key[short].entity == by_key[full].entity
            margins[by_key[full].type or UNTYPED, rule] += 1 if is_right else -1
    # A default rule needs evidence against it, and any other rule needs evidence for it.
    return {
        kind: [rule for rule in RULES if margins[kind, rule] >= (0 if rule in defaults else 2)]
        for kind, defaults in default_rules(types).items()
    }
