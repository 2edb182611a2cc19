"""The span-pair architecture, as the task uses it."""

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
from ecre_models.tasks.relations.reading.architecture import (
    ArgumentLocation,
    PairScores,
    RelationArchitecture,
)
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.span_pair.features.arguments import (
    ArgumentKey,
    KnownNames,
    MentionIndex,
    WindowArgument,
    found_arguments,
    key_of,
    span_targets,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import (
    DialogueWindow,
    TokenAlignment,
    TokenizedDialogue,
)
from ecre_models.tasks.relations.span_pair.inputs import input_for
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

MAX_JUDGED = 1_000_000
"""The most pairs of speakers and entities in a row, counted in each window that has both."""

_NOT_JUDGED = (
    "some `entity_pairs` were not judged, as an argument is not in the text, or is never in one "
    "window with the other"
)

# These two bound the memory that a long or crowded document takes.
_PAIRS_IN_AN_INPUT = 1024
_INPUTS_AT_ONCE = 128

T = TypeVar("T")
ListedPairs = dict[ArgumentKey, set[ArgumentKey]]
"""Maps each subject of a row's `entity_pairs` to its objects."""


@dataclass(frozen=True, slots=True)
class WindowFeatures:
    """A document's windows, and the arguments that the row names in each.

    Features pass between processes, so they hold no more of the dialogue than inference needs.
    """

    alignment: TokenAlignment
    known_names: KnownNames
    is_dialogue: bool
    windows: list[tuple[DialogueWindow, list[WindowArgument]]]
    """Each window comes with the speakers and the given arguments that appear in it."""

    listed: ListedPairs | None

    def pairs(self, arguments: Sequence[WindowArgument]) -> list[tuple[int, int]]:
        """Return the pairs to judge among a window's arguments, as indexes into them."""
        if self.listed is None:
            every = permutations(range(len(arguments)), 2)
            return [(s, o) for s, o in every if arguments[s].key != arguments[o].key]
        index = {argument.key: n for n, argument in enumerate(arguments)}
        return sorted(
            (n, index[other])
            for key, n in index.items()
            for other in self.listed.get(key, set()).intersection(index)
        )

    def locate(self, argument: WindowArgument) -> ArgumentLocation:
        """Return the location that a finding gives for an argument."""
        turn = argument.anchor.segment if self.is_dialogue else None
        return ArgumentLocation(argument.name, turn, argument.anchor.span)


class _WindowArguments(NamedTuple):
    """One window during inference. The arguments that are found are added to its list."""

    document: int
    window: DialogueWindow
    arguments: list[WindowArgument]


class SpanPair(RelationArchitecture[WindowFeatures]):
    """Encodes each window once, finds its arguments, and then judges their pairs."""

    def __init__(self, mode: DocumentMode, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self._mode, self._method = mode, mode.method
        self._labels, self._tokenizer = manifest.labels, tokenizer
        self._max_tokens = manifest.max_tokens
        # A pair's outputs are its labels, and then its relatedness if the model has that head.
        self._row_width = len(self._labels) + (1 if self._method.has_relatedness_head else 0)

    def featurize(self, document: Document) -> WindowFeatures:
        if document.entity_pairs is None:
            entities = set(map(key_of, document.entities or []))
            return self._features(self._mention_index(document, entities))
        listed: ListedPairs = defaultdict(set)
        for subject, other in map(_keys, candidates(document, [])):
            listed[subject].add(other)
        if not listed:
            raise Skipped("no pair to judge: `entity_pairs` is empty")
        keys = set(listed).union(*listed.values())
        return self._features(self._mention_index(document, keys, with_speakers=False), listed)

    def is_listed(self, features: WindowFeatures) -> bool:
        return features.listed is not None

    def caveat(self, features: WindowFeatures) -> str | None:
        if not features.listed:
            return None
        judged = {
            (known[s].key, known[o].key)
            for _, known in features.windows
            for s, o in features.pairs(known)
        }
        return _NOT_JUDGED if len(judged) < sum(map(len, features.listed.values())) else None

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.relations.span_pair.network import SpanPairNetwork

        return SpanPairNetwork(encoder, len(self._labels), self._mode)

    def examples(self, document: Document) -> list[Example]:
        """Return examples of every pair of arguments. An unlabelled pair is a negative."""
        pairs_given = [*(document.relations or []), *(document.entity_pairs or [])]
        keys = {key for pair in pairs_given for key in self._training_keys(pair)}
        keys.update(map(key_of, {*(document.entities or [])} - {name for name, _ in keys}))
        mention_index = self._mention_index(document, keys)
        features = self._features(mention_index)
        # Where arguments are learned by name, nothing else looks at the labels' spans.
        for label in document.relations or []:
            for name, span in _keys(label):
                if span:
                    mention_index.dialogue.check_span(name, span)
        targets = self._targets(document, mention_index)
        unlabelled = self._unlabelled_targets(inverses=set())
        examples = []
        for window, arguments in features.windows:
            spans = span_targets(window, arguments)
            # A window with no pair still gives one example. Only the first has the span targets.
            for pairs in list(_groups(features.pairs(arguments), _PAIRS_IN_AN_INPUT)) or [[]]:
                own = list(spans)
                for subject, other in pairs:
                    own += targets.get((arguments[subject].key, arguments[other].key), unlabelled)
                model_input = input_for(
                    window, arguments, pairs, self._row_width, wants_spans=bool(spans)
                )
                examples.append(Example(model_input, own))
                spans = []
        return examples

    def pair_scores(
        self, featurized: Sequence[WindowFeatures], infer: Infer, threshold: float
    ) -> Iterator[PairScores]:
        every = (
            _WindowArguments(n, window, list(known))
            for n, features in enumerate(featurized)
            for window, known in features.windows
        )
        for windows in _groups(every, _INPUTS_AT_ONCE):
            cache = EncodingCache()
            unlisted = [one for one in windows if not featurized[one.document].listed]
            inputs = [input_for(one.window, wants_spans=True) for one in unlisted]
            answers = infer(inputs, cache)
            for (n, window, arguments), probabilities in zip(unlisted, answers, strict=True):
                alignment, names = featurized[n].alignment, featurized[n].known_names
                arguments += found_arguments(
                    alignment, names, window, arguments, probabilities, threshold
                )
            cached_infer = partial(infer, cache=cache)
            yield from self._score_windows(featurized, windows, cached_infer, threshold)

    def _score_windows(
        self,
        featurized: Sequence[WindowFeatures],
        windows: Sequence[_WindowArguments],
        infer: Infer,
        threshold: float,
    ) -> Iterator[PairScores]:
        """Yield each label's probability, times the relatedness and each found argument's."""
        count, width = len(self._labels), self._row_width
        questions = (
            (one, pairs)
            for one in windows
            for pairs in _groups(featurized[one.document].pairs(one.arguments), _PAIRS_IN_AN_INPUT)
        )
        for group in _groups(questions, _INPUTS_AT_ONCE):
            inputs = [
                input_for(one.window, one.arguments, pairs, width, wants_spans=False)
                for one, pairs in group
            ]
            for ((n, _, arguments), pairs), answer in zip(group, infer(inputs), strict=True):
                found = np.array([argument.probability for argument in arguments])[pairs].prod(1)
                rows = answer.reshape(-1, width)
                relatedness = rows[:, count:].prod(1)  # This is 1 without the head.
                scores = (found * relatedness)[:, None] * rows[:, :count]
                for row in np.flatnonzero(scores.max(1) > threshold):
                    subject, other = (arguments[index] for index in pairs[row])
                    key = subject.key, other.key
                    first, second = map(featurized[n].locate, (subject, other))
                    yield PairScores(n, key, first, second, scores[row].tolist())

    def _mention_index(
        self, document: Document, keys: set[ArgumentKey], *, with_speakers: bool = True
    ) -> MentionIndex:
        check_entity_count(len({name for name, _ in keys}))
        dialogue = TokenizedDialogue(document, self._tokenizer, self._max_tokens)
        return MentionIndex(dialogue, keys, with_speakers=with_speakers)

    def _features(
        self, mention_index: MentionIndex, listed: ListedPairs | None = None
    ) -> WindowFeatures:
        dialogue = mention_index.dialogue
        known = [mention_index.within(ranges) for ranges in dialogue.window_ranges]
        most = sum(map(len, listed.values())) if listed else MAX_JUDGED + 1
        judged = sum(min(count * (count - 1), most) for count in map(len, known))
        if judged > MAX_JUDGED:
            raise Rejected(
                f"its windows hold {judged:,} pairs of speakers and entities, over the limit of "
                f"{MAX_JUDGED:,}; split the document, or list fewer"
            )
        windows = list(zip(map(dialogue.window, dialogue.window_ranges), known, strict=True))
        return WindowFeatures(
            dialogue.alignment, mention_index.known_names, dialogue.is_dialogue, windows, listed
        )

    def _training_keys(self, pair: EntityPair) -> tuple[ArgumentKey, ArgumentKey]:
        """Return a pair's keys: one mention each in a sentence, and otherwise the names alone."""
        by_name = key_of(pair.subject), key_of(pair.object)
        return _keys(pair) if self._mode.learns_by_mention else by_name

    def _targets(
        self, document: Document, mention_index: MentionIndex
    ) -> dict[tuple[ArgumentKey, ArgumentKey], list[float]]:
        """Return the targets of each labelled pair, and of its reverse.

        A relation that is listed one way does not deny its usual inverse the other way.
        """
        labels: dict[tuple[ArgumentKey, ArgumentKey], set[str]] = defaultdict(set)
        for relation in document.relations or []:
            subject, other = (
                (mention_index.speaker(n) or n, span) for n, span in self._training_keys(relation)
            )
            labels[subject, other].update(relation.labels)
        targets = {}
        for (subject, other), own in labels.items():
            inverses = {self._method.inverses[x] for x in own & self._method.inverses.keys()}
            targets[other, subject] = self._unlabelled_targets(inverses)
        relatedness = [1.0] if self._method.has_relatedness_head else []
        for pair, own in labels.items():
            targets[pair] = self._mode.targets(own, self._labels) + relatedness
        return targets

    def _unlabelled_targets(self, inverses: set[str]) -> list[float]:
        """Return the targets of a pair that `relations` leaves out, though `inverses` may hold."""
        if self._method.has_relatedness_head and not inverses:
            return [UNKNOWN] * len(self._labels) + [0.0]
        relatedness = [UNKNOWN] if self._method.has_relatedness_head else []
        return self._mode.targets(set(), self._labels, maybe=inverses) + relatedness


def _keys(pair: EntityPair) -> tuple[ArgumentKey, ArgumentKey]:
    return key_of(pair.subject, pair.subject_span), key_of(pair.object, pair.object_span)


def _groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while group := list(islice(rest, size)):
        yield group
