"""The span-pair architecture, as the task uses it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ecre_models.data.records import Document, EntityPair
from ecre_models.errors import Rejected, Skipped
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import UNKNOWN, Example
from ecre_models.tasks.relations.candidates import candidates, check_entity_count
from ecre_models.tasks.relations.labels.argument_types import TypeConstraints
from ecre_models.tasks.relations.labels.entities import GoldEntities, GoldEntity, WithGivenEntities
from ecre_models.tasks.relations.reading.architecture import DocumentScores, RelationArchitecture
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.span_pair.features.arguments import (
    ArgumentKey,
    GivenArguments,
    key_of,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import TokenizedDialogue
from ecre_models.tasks.relations.span_pair.features.document import (
    ListedPairs,
    WindowArguments,
    WindowFeatures,
    in_groups,
)
from ecre_models.tasks.relations.span_pair.features.passages import (
    SECTION_WINDOWS,
    PairPlanner,
    PairQuestion,
)
from ecre_models.tasks.relations.span_pair.features.spans import SpanOutputs
from ecre_models.tasks.relations.span_pair.inputs import SpanPairInput, in_parts, passage_pairs
from ecre_models.tasks.relations.span_pair.rounds import WINDOWS_AT_ONCE, Rounds
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

MAX_JUDGED = 1_000_000
"""The most pairs of speakers and entities in a row, counted in each window that has both."""

_TRAINING_WINDOWS = SECTION_WINDOWS + 1
"""Training learns the pairs within stretches of this many windows, whose gradients fit at once."""

_NOT_JUDGED = (
    "some `entity_pairs` were not judged, as an argument is not in the text, or is too far from "
    "the other"
)

PairTargets = dict[tuple[ArgumentKey, ArgumentKey], list[float]]


class SpanPair(RelationArchitecture[WindowFeatures]):
    """Encodes each window once, finds its arguments, and then judges their pairs."""

    def __init__(self, mode: DocumentMode, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self._mode, self._method = mode, mode.method
        self._labels, self._tokenizer = manifest.labels, tokenizer
        self._max_tokens = manifest.max_tokens
        constraints = TypeConstraints(self._method, self._labels)
        section_tokens = (
            SECTION_WINDOWS * self._max_tokens if self._method.whole_documents else None
        )
        self._spans, self._planner = (
            SpanOutputs(self._method),
            PairPlanner(constraints, section_tokens),
        )
        self._rounds = Rounds(
            self._method,
            self._spans,
            self._planner,
            constraints,
            len(self._labels),
            manifest.threshold,
        )

    def featurize(self, document: Document) -> WindowFeatures:
        if isinstance(document, WithGivenEntities):
            given = self._given(document, set(), GoldEntities(document).entities)
            return self._features(given, is_complete=True)
        if document.entity_pairs is None:
            given = self._given(document, set(map(key_of, document.entities or [])))
            return self._features(given)
        listed: ListedPairs = defaultdict(set)
        for subject, other in map(_keys, candidates(document, [])):
            listed[subject].add(other)
        if not listed:
            raise Skipped("no pair to judge: `entity_pairs` is empty")
        given = self._given(document, set(listed).union(*listed.values()), with_speakers=False)
        return self._features(given, listed, is_complete=True)

    def is_listed(self, features: WindowFeatures) -> bool:
        return features.listed is not None

    def caveat(self, features: WindowFeatures) -> str | None:
        if not features.listed:
            return None
        judged = {
            (arguments[subject].key, arguments[other].key)
            for stretch in in_groups(features.windows, WINDOWS_AT_ONCE)
            for _, arguments, pairs in self._planner.questions(features, stretch)
            for subject, other in pairs
        }
        return _NOT_JUDGED if len(judged) < sum(map(len, features.listed.values())) else None

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.relations.span_pair.network import SpanPairNetwork

        return SpanPairNetwork(encoder, len(self._labels), self._mode)

    def scores(
        self, featurized: Sequence[WindowFeatures], infer: Infer, threshold: float
    ) -> list[DocumentScores]:
        return self._rounds.run(featurized, infer, threshold)

    def examples(self, document: Document) -> list[Example]:
        """Return examples of every pair of arguments. An unlabelled pair is a negative."""
        gold = GoldEntities(document if self._method.finds_mentions else Document())
        pairs_given = [*(document.relations or []), *(document.entity_pairs or [])]
        keys = {key for pair in pairs_given for key in self._training_keys(pair, gold)}
        names = {gold.found_name(name, None) for name in document.entities or []}
        keys.update(map(key_of, names - {name for name, _ in keys}))
        given = self._given(document, keys, gold.entities)
        # Where arguments are learned by name, nothing else looks at the labels' spans.
        for label in document.relations or []:
            for name, span in _keys(label):
                if span and name not in gold.by_id:
                    given.dialogue.check_span(name, span)
        features, targets = self._features(given), self._targets(document, given, gold)
        return [
            example
            for stretch in in_groups(features.windows, _TRAINING_WINDOWS)
            for example in self._examples_of(features, stretch, targets)
        ]

    def _examples_of(
        self, features: WindowFeatures, stretch: Sequence[WindowArguments], targets: PairTargets
    ) -> Iterator[Example]:
        """Yield the pairs' examples. The first that reads a window also has its spans' targets."""
        unread = list(stretch)
        for question in self._planner.questions(features, stretch):
            read = {id(window) for window, _ in question.passage.parts}
            windows = [one for one in unread if id(one.window) in read]
            unread = [one for one in unread if id(one.window) not in read]
            parts = in_parts(question)
            if windows:
                yield self._example(windows, parts.pop(0) if parts else None, targets)
            yield from (self._example([], part, targets) for part in parts)

    def _example(
        self, windows: Sequence[WindowArguments], part: PairQuestion | None, targets: PairTargets
    ) -> Example:
        """Return the example of some windows' spans, and of some pairs."""
        rows, asked = [self._spans.targets(*one) for one in windows], None
        if part:
            keys, unlabelled = [one.key for one in part.arguments], self._unlabelled_targets(set())
            own = [targets.get((keys[s], keys[o]), unlabelled) for s, o in part.pairs]
            rows.append(np.array(own, np.float32).ravel())
            asked = passage_pairs(part, self._rounds.row_width)
        spans_of = [one.window for one in windows]
        model_input = SpanPairInput(spans_of, self._spans.for_each_token, asked)
        return Example(model_input, np.concatenate(rows))

    def _given(
        self,
        document: Document,
        keys: set[ArgumentKey],
        entities: Sequence[GoldEntity] = (),
        *,
        with_speakers: bool = True,
    ) -> GivenArguments:
        check_entity_count(len({*(name for name, _ in keys), *(one.name for one in entities)}))
        dialogue = TokenizedDialogue(document, self._tokenizer, self._max_tokens, self._method)
        return GivenArguments(dialogue, keys, entities, with_speakers=with_speakers)

    def _features(
        self,
        given: GivenArguments,
        listed: ListedPairs | None = None,
        *,
        is_complete: bool = False,
    ) -> WindowFeatures:
        dialogue = given.dialogue
        known = [given.index.within(ranges) for ranges in dialogue.window_ranges]
        most = sum(map(len, listed.values())) if listed else MAX_JUDGED + 1
        judged = sum(min(count * (count - 1), most) for count in map(len, known))
        if judged > MAX_JUDGED:
            raise Rejected(
                f"its windows hold {judged:,} pairs of speakers and entities, over the limit of "
                f"{MAX_JUDGED:,}; split the document, or list fewer"
            )
        return WindowFeatures(
            text=dialogue.text,
            alignment=dialogue.alignment,
            sentences=dialogue.sentences,
            known_names=given.known_names,
            is_dialogue=dialogue.is_dialogue,
            windows=list(map(WindowArguments, dialogue.windows(), known)),
            listed=listed,
            is_complete=is_complete,
        )

    def _training_keys(
        self, pair: EntityPair, gold: GoldEntities
    ) -> tuple[ArgumentKey, ArgumentKey]:
        """Return a pair's keys: one mention each in a sentence, and otherwise their entities."""
        if self._mode.learns_by_mention:
            return _keys(pair)
        subject, other = gold.names_of(pair)
        return key_of(subject), key_of(other)

    def _targets(
        self, document: Document, given: GivenArguments, gold: GoldEntities
    ) -> PairTargets:
        """Return the targets of each labelled pair, and of its reverse.

        A relation that is listed one way does not deny its usual inverse the other way.
        """
        labels: dict[tuple[ArgumentKey, ArgumentKey], set[str]] = defaultdict(set)
        for relation in document.relations or []:
            subject, other = (given.key(*key) for key in self._training_keys(relation, gold))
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
