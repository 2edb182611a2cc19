"""The arguments in one scene: those that the row names, and those that the span head finds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ecre_models.data.records import Span
from ecre_models.nn.inputs import Answer
from ecre_models.tasks.relations.reading.windows import View
from ecre_models.tasks.relations.span_pair.features.dialogue import Scene, Script, Wording
from ecre_models.text.names.mentions import Mention
from ecre_models.text.names.search import canonical

MOST_FOUND = 16
"""In one scene. This keeps the number of pairs linear in the text's length."""

LEAST_LIKELY = 0.05
WIDEST = 8
"""The most tokens that a found argument has."""

Key = tuple[str, Span | tuple[()]]
"""An argument's name, and its span if the row chose one mention."""

Named = dict[str, tuple[str, Mention]]
"""For each loosely written name that a row knows, its own spelling and its first mention."""


class Argument(NamedTuple):
    key: Key
    name: str
    place: Mention
    """The one that a finding points to."""

    mentions: list[Mention]
    speaks: bool
    """Whether the mentions are the labels of its turns, and not words in them."""

    probability: float = 1.0


def key_of(name: str, span: Span | None = None) -> Key:
    return name, span or ()


def loosely(name: str) -> str:
    return canonical(name).casefold()


class Cast:
    """The arguments that a row names, to be looked up by window."""

    def __init__(self, script: Script, keys: Set[Key], *, with_speakers: bool) -> None:
        self._speakers = {loosely(name): name for name in reversed(script.labels)}
        self.script = script
        if with_speakers:
            keys = {(self.speaker(name) or name, span) for name, span in keys}
        self._index: list[tuple[int, Key, bool, Mention]] = []
        self.named: Named = {}
        for key in sorted({*keys, *map(key_of, script.labels if with_speakers else [])}):
            turns, words = self._turns(key), []
            if key[1] and not turns:
                words = script.wording.finder.at(key[0], key[1])
            elif not key[1] and key in keys:
                # A speaker called Will is not every "will".
                words = script.wording.finder.of_name(key[0], loosely=not turns)
            self._index += [(m.first_token, key, True, m) for m in turns]
            self._index += [(m.first_token, key, False, m) for m in words if m.has_tokens]
            for mention in (turns + words)[:1]:
                self.named.setdefault(loosely(key[0]), (key[0], mention))
        self._index.sort(key=itemgetter(0, 1, 2))

    def speaker(self, name: str) -> str | None:
        """The name as the transcript writes it, if it is a speaker's."""
        return name if name in self.script.labels else self._speakers.get(loosely(name))

    def within(self, view: View) -> list[Argument]:
        """In canonical order. One who speaks there is known by their turns alone."""
        seen: dict[tuple[Key, bool], list[Mention]] = defaultdict(list)
        for part in view:
            first, last = (bisect_left(self._index, (at,)) for at in (part.start, part.stop))
            for _, key, speaks, mention in self._index[first:last]:
                if mention.last_token <= part.stop:
                    seen[key, speaks].append(mention)
        return [
            Argument(key, key[0], mentions[0], mentions, speaks)
            for (key, speaks), mentions in sorted(seen.items())
            if speaks or (key, True) not in seen
        ]

    def _turns(self, key: Key) -> list[Mention]:
        name, span = key
        if not span:
            return self.script.labels.get(self.speaker(name) or "", [])
        return self.script.label_at(name, span)


def span_targets(scene: Scene, arguments: Iterable[Argument]) -> list[float]:
    """For each position and each width up to `WIDEST`: is an argument named there?"""
    position_of = {token: position for position, token in enumerate(scene.tokens)}
    targets = [0.0] * (len(scene.tokens) * WIDEST)
    for argument in arguments:
        for first, last, *_ in [] if argument.speaks else argument.mentions:
            if last - first <= WIDEST:
                targets[position_of[first] * WIDEST + last - first - 1] = 1.0
    return targets


def found_arguments(
    wording: Wording,
    named: Named,
    scene: Scene,
    known: Sequence[Argument],
    chances: Answer,
    threshold: float,
) -> list[Argument]:
    """The likeliest spans that overlap neither each other nor a known argument."""
    taken = {t for a in known for m in a.mentions for t in range(m.first_token, m.last_token)}
    present = {argument.key for argument in known if not argument.speaks}
    likely = np.flatnonzero(chances > max(threshold, LEAST_LIKELY))
    found: list[Argument] = []
    for chance, index in sorted(((chances.item(n), n) for n in likely.tolist()), reverse=True):
        position, width = index // WIDEST, index % WIDEST + 1
        is_free = taken.isdisjoint(scene.tokens[position : position + width])
        if not (quoted := is_free and _quote(wording, scene, position, width)):
            continue
        words, _ = quoted
        mentions = list(_repeats(wording, scene, position, width, words))
        key, name, place = _identify(named, words, mentions[0])
        if key in present or not any(map(str.isalnum, words)):
            continue
        taken.update(token for m in mentions for token in range(m.first_token, m.last_token))
        found.append(Argument(key, name, place, mentions, False, chance))
        if len(found) == MOST_FOUND:
            break
    return found


def _identify(named: Named, words: str, mention: Mention) -> tuple[Key, str, Mention]:
    """Whom some found words name. They may be a speaker or an entity, in another case."""
    if known := named.get(loosely(words)):
        name, first = known
        return key_of(name), name, mention if name == words else first
    return key_of(loosely(words)), words, mention


def _repeats(wording: Wording, scene: Scene, at: int, width: int, name: str) -> Iterator[Mention]:
    """Every place in the scene with exactly these words."""
    ids, position = scene.token_ids, -1
    for _ in range(ids.count(ids[at])):
        position = ids.index(ids[at], position + 1)
        quoted = _quote(wording, scene, position, width)
        if quoted and quoted[0] == name:
            yield quoted[1]


def _quote(wording: Wording, scene: Scene, position: int, width: int) -> tuple[str, Mention] | None:
    if position < 1 or position + width >= len(scene.tokens):
        return None
    first = scene.tokens[position]
    return wording.quote(first, first + width)
