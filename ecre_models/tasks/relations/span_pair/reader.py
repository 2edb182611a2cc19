"""Two turns for each scene: find its arguments, then judge their pairs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, permutations
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from ecre_models.data.records import Document, EntityPair
from ecre_models.errors import Rejected, Skipped
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import EncodingCache, Infer
from ecre_models.tasks.base import UNKNOWN, Example
from ecre_models.tasks.relations.candidates import candidates, check_entity_count
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.reading.reader import Place, Reader, Verdict
from ecre_models.tasks.relations.span_pair.features.arguments import (
    Argument,
    Cast,
    Key,
    Named,
    found_arguments,
    key_of,
    span_targets,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import Scene, Script, Wording
from ecre_models.tasks.relations.span_pair.inputs import input_for
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

MAX_JUDGED = 1_000_000
"""Pairs of speakers and entities, counted in each window that has both."""

_NOT_JUDGED = (
    "some `entity_pairs` were not judged, as an argument is not in the text, or is never in one "
    "window with the other"
)

# These two bound the memory that a long or crowded document takes.
_PAIRS_IN_A_PROMPT = 1024
_PROMPTS_AT_ONCE = 128

T = TypeVar("T")
Listed = dict[Key, set[Key]]
"""For each subject of a row's `entity_pairs`, its objects."""


@dataclass(frozen=True, slots=True)
class Passage:
    """It passes between processes, and so holds no more of the script than the turns need."""

    wording: Wording
    named: Named
    is_dialogue: bool
    scenes: list[tuple[Scene, list[Argument]]]
    listed: Listed | None

    def pairs(self, arguments: Sequence[Argument]) -> list[tuple[int, int]]:
        if self.listed is None:
            every = permutations(range(len(arguments)), 2)
            return [(s, o) for s, o in every if arguments[s].key != arguments[o].key]
        index = {argument.key: n for n, argument in enumerate(arguments)}
        return sorted(
            (n, index[other])
            for key, n in index.items()
            for other in self.listed.get(key, set()).intersection(index)
        )

    def place(self, argument: Argument) -> Place:
        turn = argument.place.segment if self.is_dialogue else None
        return Place(argument.name, turn, argument.place.span)


class _Staged(NamedTuple):
    passage: int
    scene: Scene
    arguments: list[Argument]


class SceneReader(Reader[Passage]):
    def __init__(self, mode: DocumentMode, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self._mode, self._method = mode, mode.method
        self._labels, self._tokenizer = manifest.labels, tokenizer
        self._max_tokens = manifest.max_tokens

    def featurize(self, document: Document) -> Passage:
        if document.entity_pairs is None:
            return self._passage(self._cast(document, set(map(key_of, document.entities or []))))
        listed: Listed = defaultdict(set)
        for subject, other in map(_keys, candidates(document, [])):
            listed[subject].add(other)
        if not listed:
            raise Skipped("no pair to judge: `entity_pairs` is empty")
        keys = set(listed).union(*listed.values())
        return self._passage(self._cast(document, keys, with_speakers=False), listed)

    def is_listed(self, passage: Passage) -> bool:
        return passage.listed is not None

    def caveat(self, passage: Passage) -> str | None:
        if not passage.listed:
            return None
        judged = {
            (known[s].key, known[o].key)
            for _, known in passage.scenes
            for s, o in passage.pairs(known)
        }
        return _NOT_JUDGED if len(judged) < sum(map(len, passage.listed.values())) else None

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.relations.span_pair.network import SceneNetwork

        return SceneNetwork(encoder, len(self._labels), self._mode)

    def examples(self, document: Document) -> list[Example]:
        """Every pair of speakers and arguments. One that the labels leave out is a negative."""
        pairs_given = [*(document.relations or []), *(document.entity_pairs or [])]
        keys = {key for pair in pairs_given for key in self._learned(pair)}
        keys.update(map(key_of, {*(document.entities or [])} - {name for name, _ in keys}))
        cast = self._cast(document, keys)
        passage = self._passage(cast)
        # Where arguments are learned by name, this still checks the labels' spans.
        placed = {key for label in document.relations or [] for key in _keys(label) if key[1]}
        Cast(cast.script, placed, with_speakers=False)
        targets = self._targets(document, cast)
        none = self._unlabelled(inverses=set())
        examples = []
        for scene, arguments in passage.scenes:
            spans = span_targets(scene, arguments)
            for pairs in list(_groups(passage.pairs(arguments), _PAIRS_IN_A_PROMPT)) or [[]]:
                rows = [targets.get((arguments[s].key, arguments[o].key), none) for s, o in pairs]
                prompt = input_for(scene, arguments, pairs, len(none), wants_spans=bool(spans))
                examples.append(Example(prompt, spans + [t for row in rows for t in row]))
                spans = []
        return examples

    def verdicts(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> Iterator[Verdict]:
        every = ((n, *scene) for n, passage in enumerate(passages) for scene in passage.scenes)
        for group in _groups(every, _PROMPTS_AT_ONCE):
            staged = [_Staged(n, scene, list(known)) for n, scene, known in group]
            cache = EncodingCache()
            unlisted = [one for one in staged if not passages[one.passage].listed]
            prompts = [input_for(one.scene, wants_spans=True) for one in unlisted]
            answers = infer(prompts, cache)
            for (n, scene, arguments), chances in zip(unlisted, answers, strict=True):
                wording, named = passages[n].wording, passages[n].named
                arguments += found_arguments(wording, named, scene, arguments, chances, threshold)
            yield from self._judged(passages, staged, partial(infer, cache=cache), threshold)

    def _judged(
        self, passages: Sequence[Passage], staged: Sequence[_Staged], infer: Infer, threshold: float
    ) -> Iterator[Verdict]:
        """A label's probability is multiplied by the screen's, and by each found argument's."""
        count = len(self._labels)
        width = count + self._method.has_screen
        questions = (
            (one, pairs)
            for one in staged
            for pairs in _groups(passages[one.passage].pairs(one.arguments), _PAIRS_IN_A_PROMPT)
        )
        for group in _groups(questions, _PROMPTS_AT_ONCE):
            prompts = [
                input_for(one.scene, one.arguments, pairs, width, wants_spans=False)
                for one, pairs in group
            ]
            for ((n, _, arguments), pairs), answer in zip(group, infer(prompts), strict=True):
                both = np.array([argument.probability for argument in arguments])[pairs].prod(1)
                rows = answer.reshape(-1, width)
                scores = (both * rows[:, count:].prod(1))[:, None] * rows[:, :count]
                for row in np.flatnonzero(scores.max(1) > threshold):
                    subject, other = (arguments[index] for index in pairs[row])
                    first, second = map(passages[n].place, (subject, other))
                    yield Verdict(n, (subject.key, other.key), first, second, scores[row].tolist())

    def _cast(self, document: Document, keys: set[Key], *, with_speakers: bool = True) -> Cast:
        check_entity_count(len({name for name, _ in keys}))
        script = Script(document, self._tokenizer, self._max_tokens)
        return Cast(script, keys, with_speakers=with_speakers)

    def _passage(self, cast: Cast, listed: Listed | None = None) -> Passage:
        script = cast.script
        known = [cast.within(view) for view in script.views]
        most = sum(map(len, listed.values())) if listed else MAX_JUDGED + 1
        judged = sum(min(count * (count - 1), most) for count in map(len, known))
        if judged > MAX_JUDGED:
            raise Rejected(
                f"its windows hold {judged:,} pairs of speakers and entities, over the limit of "
                f"{MAX_JUDGED:,}; split the document, or list fewer"
            )
        scenes = list(zip(map(script.scene, script.views), known, strict=True))
        return Passage(script.wording, cast.named, script.is_dialogue, scenes, listed)

    def _learned(self, pair: EntityPair) -> tuple[Key, Key]:
        """In a sentence an argument is one mention. In a dialogue it is all that have its name."""
        by_name = key_of(pair.subject), key_of(pair.object)
        return _keys(pair) if self._mode.learns_by_mention else by_name

    def _targets(self, document: Document, cast: Cast) -> dict[tuple[Key, Key], list[float]]:
        """A relation listed one way does not deny its usual inverse the other way."""
        labels: dict[tuple[Key, Key], set[str]] = defaultdict(set)
        for relation in document.relations or []:
            subject, other = ((cast.speaker(n) or n, span) for n, span in self._learned(relation))
            labels[subject, other].update(relation.labels)
        targets = {}
        for (subject, other), own in labels.items():
            inverses = {self._method.inverses[x] for x in own & self._method.inverses.keys()}
            targets[other, subject] = self._unlabelled(inverses)
        screen = [1.0] * self._method.has_screen
        for pair, own in labels.items():
            targets[pair] = self._mode.targets(own, self._labels) + screen
        return targets

    def _unlabelled(self, inverses: set[str]) -> list[float]:
        """The targets of a pair that `relations` leaves out, though `inverses` may hold of it."""
        if self._method.has_screen and not inverses:
            return [UNKNOWN] * len(self._labels) + [0.0]
        screen = [UNKNOWN] * self._method.has_screen
        return self._mode.targets(set(), self._labels, maybe=inverses) + screen


def _keys(pair: EntityPair) -> tuple[Key, Key]:
    return key_of(pair.subject, pair.subject_span), key_of(pair.object, pair.object_span)


def _groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while group := list(islice(rest, size)):
        yield group
