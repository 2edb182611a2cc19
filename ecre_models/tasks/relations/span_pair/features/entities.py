"""The entities that a document's arguments stand for."""

from collections import defaultdict
from collections.abc import Sequence

from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.reading.architecture import ArgumentLocation, normalized
from ecre_models.tasks.relations.span_pair.features.arguments import Argument, key_of
from ecre_models.tasks.relations.span_pair.features.document import WindowFeatures
from ecre_models.text.names.joining import Entity, TypedName, entity_of, is_person_type, join_names


class Entities:
    """The entity of each of some arguments.

    A model that learned from `mentions` joins the names that it finds. Otherwise, and in a row that
    names all its arguments, only equal names are one entity.
    """

    def __init__(
        self, method: Method, features: WindowFeatures, arguments: Sequence[Argument]
    ) -> None:
        self._joins_names = method.finds_mentions and not features.is_complete
        self._is_dialogue = features.is_dialogue
        person = next(filter(is_person_type, method.entity_types or []), None)
        names = [
            TypedName(one.name, one.type or (person if one.speaks else None))
            for one in arguments
            for _ in one.mentions
        ]
        self._by_name = join_names(names, method.name_rules) if self._joins_names else _equal(names)
        self._first_with_name = {argument.name: argument for argument in reversed(arguments)}

    def of(self, argument: Argument) -> Entity:
        """Return an argument's entity."""
        return self._by_name[argument.name]

    def merged(self, argument: Argument) -> Argument:
        """Return an argument with the type, and the key, that all those of its entity have."""
        entity = self.of(argument)
        key = key_of(entity.key) if self._joins_names else argument.key
        return argument._replace(key=key, type=entity.type)

    def locate(self, argument: Argument) -> ArgumentLocation:
        """Return what a finding says of an argument. A joined one has its entity's fullest name."""
        entity = self.of(argument)
        named = self._first_with_name[entity.name] if self._joins_names else argument
        turn = named.anchor.segment if self._is_dialogue else None
        return ArgumentLocation(named.name, turn, named.anchor.span, entity)


def _equal(names: Sequence[TypedName]) -> dict[str, Entity]:
    groups = defaultdict(list)
    for name in names:
        groups[normalized(name.name)].append(name)
    entities = {key: entity_of(key, own) for key, own in groups.items()}
    return {name: entities[key] for key, own in groups.items() for name, _ in own}
