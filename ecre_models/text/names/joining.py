"""Joins the names in one document that stand for the same entity, such as a name and a surname.

A name rule says how a full name may be shortened. Which rules hold depends on the type: the last
word of "Angela Merkel" is the same person, and that of "South Africa" is another place.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import regex

from ecre_models.text.names.search import canonical
from ecre_models.text.tokenizer import SPACED_LETTER

Rule = Literal["last words", "first words", "first and last word", "initials", "singular"]
Rules = Mapping[str, Sequence[Rule]]
"""The rules that hold for each type. The key `UNTYPED` is for names that have no type."""

UNTYPED = ""
_WORD = regex.compile(rf"\d[\d.,]*\d|{SPACED_LETTER}+|[^\s\p{{P}}]")
_PERSON_TYPES = {"person", "per", "people", "人物", "人名"}
_SHORT_FORMS: dict[Rule, Callable[[Sequence[str]], Iterable[Sequence[str]]]] = {
    "last words": lambda words: (words[n:] for n in range(1, len(words))),
    "first words": lambda words: (words[:n] for n in range(1, len(words))),
    "first and last word": lambda words: [[*words[:1], *words[-1:]]],
    "initials": lambda words: (
        [word[0] for word in words],
        [word[0] for word in words if word[0].isupper()],
    ),
    "singular": lambda words: [[*words[:-1], words[-1].removesuffix("s")]],
}
RULES = tuple(_SHORT_FORMS)


class TypedName(NamedTuple):
    """The words of one mention, and its type if it has one."""

    name: str
    type: str | None


class Entity(NamedTuple):
    """One thing that a document mentions. No other entity of the document has its `key`."""

    key: str
    name: str
    type: str | None


def is_person_type(kind: str) -> bool:
    """Return whether a type has one of the usual names for people."""
    return kind.casefold() in _PERSON_TYPES


def default_rules(types: Iterable[str]) -> dict[str, list[Rule]]:
    """Return the rules for labelled data that does not say which names are the same entity."""
    return {
        kind: ["last words", "initials"] if is_person_type(kind) else ["initials"] for kind in types
    }


def join_names(mentions: Sequence[TypedName], rules: Rules) -> dict[str, Entity]:
    """Return the entity of each of a document's names.

    Names that differ only in case or punctuation are one entity. A short name joins a longer one
    of its type, unless it could stand for two entities, as the surname of two relatives does.
    """
    names = _by_key(mentions)
    longer: dict[str, list[str]] = defaultdict(list)
    for short, full, _ in shortenings(mentions, rules):
        longer[short].append(full)
    root_of: dict[str, str] = {}
    groups: dict[str, list[TypedName]] = defaultdict(list)
    for key in sorted(names, key=len, reverse=True):  # A full name is settled before its forms.
        roots = {root_of[full] for full in longer[key]}
        root_of[key] = roots.pop() if len(roots) == 1 else key
        groups[root_of[key]] += names[key]
    entities = {root: entity_of(root, own) for root, own in groups.items()}
    return {mention.name: entities[root_of[name_key(mention.name)]] for mention in mentions}


def shortenings(mentions: Sequence[TypedName], rules: Rules) -> Iterator[tuple[str, str, Rule]]:
    """Yield the keys of each name and of a longer name of its type, with the rule between them."""
    names = {key: entity_of(key, own) for key, own in _by_key(mentions).items()}
    for key, full in names.items():
        for rule in rules.get(full.type or UNTYPED, ()):
            for short in {
                "".join(form).casefold() for form in _SHORT_FORMS[rule](_words(full.name))
            }:
                if 1 < len(short) < len(key) and short in names and names[short].type == full.type:
                    yield short, key, rule


def entity_of(key: str, mentions: Sequence[TypedName]) -> Entity:
    """Return the entity of some mentions, with their fullest name and their commonest type."""
    names = Counter(mention.name for mention in mentions)
    types = Counter(mention.type for mention in mentions if mention.type)
    name = max(names, key=lambda name: (len(name_key(name)), names[name]))
    return Entity(key, name, max(types, key=types.__getitem__, default=None))


def name_key(name: str) -> str:
    """Return the form in which names that differ in case, punctuation or a leading "the" agree."""
    return "".join(_words(name)).casefold()


def _by_key(mentions: Iterable[TypedName]) -> dict[str, list[TypedName]]:
    names = defaultdict(list)
    for mention in mentions:
        names[name_key(mention.name)].append(mention)
    return names


@lru_cache(2**14)
def _words(name: str) -> tuple[str, ...]:
    words = _WORD.findall(canonical(name)) or [name]
    return tuple(words[1:] if len(words) > 1 and words[0].casefold() == "the" else words)
