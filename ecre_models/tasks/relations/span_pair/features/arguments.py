"""The possible subjects and objects of relations, and those that a row itself names."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from operator import itemgetter
from typing import NamedTuple

from ecre_models.data.records import Span
from ecre_models.tasks.relations.labels.entities import GoldEntity
from ecre_models.tasks.relations.reading.architecture import normalized
from ecre_models.tasks.relations.reading.windows import TokenRanges
from ecre_models.tasks.relations.span_pair.features.dialogue import TokenizedDialogue
from ecre_models.text.names.mentions import Mention

ArgumentKey = tuple[str, Span | tuple[()]]
"""An argument's name, and its span if the row chose one mention."""

KnownNames = dict[str, tuple[str, Mention]]
"""Maps the normalized form of each name that a row gives to its spelling and first mention."""


class Argument(NamedTuple):
    """A possible subject or object, with its mentions in some part of a document."""

    key: ArgumentKey
    name: str
    anchor: Mention
    """The mention that a finding points to."""

    mentions: list[Mention]
    speaks: bool
    """Whether the mentions are the `Speaker 1:` prefixes of turns, and not words in them."""

    probability: float = 1.0
    """The span head's probability for a found argument. A given one is certain."""

    type: str | None = None


def key_of(name: str, span: Span | None = None) -> ArgumentKey:
    """Return an argument's key. A missing span is `()`, so that keys can be sorted."""
    return name, span or ()


class ArgumentIndex:
    """An index of some arguments' mentions, in which arguments with one key count as one."""

    def __init__(self, arguments: Iterable[Argument]) -> None:
        entries = ((m.first_token, a.key, a.speaks, m, a) for a in arguments for m in a.mentions)
        self._entries = sorted(entries, key=itemgetter(0, 1, 2))

    def within(self, ranges: TokenRanges) -> list[Argument]:
        """Return the arguments in some ranges of tokens, sorted by key.

        Someone who speaks there is represented by their turns alone.
        """
        seen: dict[tuple[ArgumentKey, bool], dict[Mention, Argument]] = defaultdict(dict)
        for part in ranges:
            first, last = (bisect_left(self._entries, (at,)) for at in (part.start, part.stop))
            for _, key, speaks, mention, argument in self._entries[first:last]:
                if mention.last_token <= part.stop:
                    seen[key, speaks].setdefault(mention, argument)
        return [
            next(iter(own.values()))._replace(
                mentions=list(own), probability=max(one.probability for one in own.values())
            )
            for (key, speaks), own in sorted(seen.items(), key=itemgetter(0))
            if speaks or (key, True) not in seen
        ]


class GivenArguments:
    """The arguments that a row names: its speakers, some `keys`, and any gold entities."""

    def __init__(
        self,
        dialogue: TokenizedDialogue,
        keys: Set[ArgumentKey],
        entities: Sequence[GoldEntity] = (),
        *,
        with_speakers: bool = True,
    ) -> None:
        self._speakers = {normalized(name): name for name in reversed(dialogue.speaker_mentions)}
        for one in entities:  # An entity is a speaker if any of its mentions is their name.
            spellings = (normalized(dialogue.text[slice(*span)]) for span in one.spans)
            if speaker := next(filter(None, map(self._speakers.get, spellings)), None):
                self._speakers.setdefault(normalized(one.name), speaker)
        self.dialogue = dialogue
        self.known_names: KnownNames = {}
        speakers: set[ArgumentKey] = set()
        if with_speakers:
            keys = {self.key(*key) for key in keys}
            speakers = set(map(key_of, dialogue.speaker_mentions))
        labelled = {self.key(entity.name): entity for entity in entities}
        arguments = []
        for key in sorted({*keys, *speakers, *labelled}):
            name, turns, entity = key[0], self._turns(key), labelled.get(key)
            if entity:
                words = list(filter(None, map(dialogue.alignment.finder.over, entity.spans)))
            else:
                words = self._words(key, is_speaker=bool(turns)) if key in keys else []
            kind = entity.type if entity else None
            arguments += [Argument(key, name, m, [m], True, type=kind) for m in turns]
            arguments += [
                Argument(key, name, m, [m], False, type=kind) for m in words if m.has_tokens
            ]
            for mention in (turns + words)[:1]:
                self.known_names.setdefault(normalized(name), (name, mention))
        self.index = ArgumentIndex(arguments)

    def key(self, name: str, span: Span | tuple[()] = ()) -> ArgumentKey:
        """Return an argument's key, with a speaker's name as the transcript spells it."""
        if name in self.dialogue.speaker_mentions:
            return name, span
        return self._speakers.get(normalized(name), name), span

    def _turns(self, key: ArgumentKey) -> list[Mention]:
        name, span = key
        if span:
            return self.dialogue.speaker_at(name, span)
        return self.dialogue.speaker_mentions.get(self.key(name)[0], [])

    def _words(self, key: ArgumentKey, *, is_speaker: bool) -> list[Mention]:
        (name, span), finder = key, self.dialogue.alignment.finder
        if span:
            return [] if is_speaker else finder.at(name, span)
        # A speaker called Will is not every "will".
        return finder.of_name(name, loosely=not is_speaker)
