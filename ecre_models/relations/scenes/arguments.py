"""The arguments in one scene: those that the row names, and those that the span head finds."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ecre_models.errors import Rejected
from ecre_models.records import Span
from ecre_models.relations.mentions import Mention
from ecre_models.relations.scenes.script import Scene, Script, same
from ecre_models.relations.views import View

MAX_ENTITIES = 5_000
MOST_FOUND = 16
"""In one scene. This keeps the number of pairs linear in the text's length."""

LEAST_LIKELY = 0.05
WIDEST = 8
"""The most tokens that a found argument has."""

Key = tuple[str, Span | tuple[()]]
"""An argument's name, by `same`, and its span if the row chose one mention."""


class Argument(NamedTuple):
    key: Key
    name: str
    mentions: list[Mention]
    speaks: bool
    """Whether the mentions are the labels of its turns, and not words in them."""

    probability: float = 1.0


def key_of(name: str, span: Span | None = None) -> Key:
    return same(name), span or ()


class Cast:
    """The arguments that a row names, to be looked up by window."""

    def __init__(self, script: Script, names: Iterable[tuple[str, Span | None]]) -> None:
        self._names = {key_of(name, span): name for name, span in sorted(names, key=repr)}
        if len(self._names) > MAX_ENTITIES:
            raise Rejected(
                f"{len(self._names):,} entities is over the limit of {MAX_ENTITIES:,}; "
                "split the document, or list fewer"
            )
        labels = {same(name): mentions for name, mentions in script.labels.items()}
        self._index: list[tuple[int, Key, bool, Mention]] = []
        for key, name in self._names.items():
            turns = [m for m in labels.get(key[0], []) if not key[1] or m.span == key[1]]
            if key[1]:
                words = [] if turns else script.finder.at(name, key[1])
            else:
                words = script.finder.of_name(name)
            self._note(key, turns, speaks=True)
            self._note(key, words, speaks=False)
        self._index.sort(key=lambda entry: entry[:3])

    def add_speakers(self, script: Script) -> None:
        """Each is an argument wherever they speak, under the name as the transcript has it."""
        for name, mentions in script.labels.items():
            if key_of(name) not in self._names:
                self._note(key_of(name), mentions, speaks=True)
            self._names[key_of(name)] = name
        self._index.sort(key=lambda entry: entry[:3])

    def spelling(self, name: str) -> str:
        return self._names.get(key_of(name), name)

    def within(self, view: View) -> list[Argument]:
        """In canonical order. One who speaks there is known by their turns alone."""
        seen: dict[tuple[Key, bool], list[Mention]] = defaultdict(list)
        for part in view:
            first, last = (bisect_left(self._index, (at,)) for at in (part.start, part.stop))
            for _, key, speaks, mention in self._index[first:last]:
                if mention.last_token <= part.stop:
                    seen[key, speaks].append(mention)
        return [
            Argument(key, self._names[key], seen[key, speaks], speaks)
            for key, speaks in sorted(seen)
            if speaks or (key, True) not in seen
        ]

    def _note(self, key: Key, mentions: Iterable[Mention], *, speaks: bool) -> None:
        self._index += [
            (m.first_token, key, speaks, m) for m in mentions if m.first_token < m.last_token
        ]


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
    script: Script,
    cast: Cast,
    scene: Scene,
    known: Sequence[Argument],
    chances: Sequence[float],
    threshold: float,
) -> list[Argument]:
    """The likeliest spans that overlap neither each other nor a known argument."""
    taken = {t for a in known for m in a.mentions for t in range(m.first_token, m.last_token)}
    named = {argument.key for argument in known if not argument.speaks}
    floor = max(threshold, LEAST_LIKELY)
    found: list[Argument] = []
    for chance, index in sorted(((p, n) for n, p in enumerate(chances) if p > floor), reverse=True):
        position, width = index // WIDEST, index % WIDEST + 1
        quoted = _quote(script, scene, position, width)
        if not quoted or not taken.isdisjoint(scene.tokens[position : position + width]):
            continue
        name, _ = quoted
        if key_of(name) in named or not any(map(str.isalnum, name)):
            continue
        mentions = list(_repeats(script, scene, position, width, name))
        taken.update(token for m in mentions for token in range(m.first_token, m.last_token))
        found.append(Argument(key_of(name), cast.spelling(name), mentions, False, chance))
        if len(found) == MOST_FOUND:
            break
    return found


def _repeats(script: Script, scene: Scene, at: int, width: int, name: str) -> Iterator[Mention]:
    """Every place in the scene with exactly these words."""
    for position, token_id in enumerate(scene.token_ids):
        if token_id == scene.token_ids[at]:
            quoted = _quote(script, scene, position, width)
            if quoted and quoted[0] == name:
                yield quoted[1]


def _quote(script: Script, scene: Scene, position: int, width: int) -> tuple[str, Mention] | None:
    if position < 1 or position + width >= len(scene.tokens):
        return None
    first = scene.tokens[position]
    return script.quote(first, first + width)
