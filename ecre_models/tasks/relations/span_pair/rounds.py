"""Inference in three rounds on one encoding: the arguments, their pairs, and the evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ecre_models.nn.inputs import Answer, EncodingCache, Infer
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.labels.argument_types import TypeConstraints
from ecre_models.tasks.relations.reading.architecture import (
    DocumentScores,
    FoundMention,
    PairScores,
)
from ecre_models.tasks.relations.reading.sentences import Sentences
from ecre_models.tasks.relations.span_pair.features.arguments import Argument, ArgumentKey
from ecre_models.tasks.relations.span_pair.features.document import (
    WindowArguments,
    WindowFeatures,
    in_groups,
)
from ecre_models.tasks.relations.span_pair.features.entities import Entities
from ecre_models.tasks.relations.span_pair.features.passages import (
    SENTENCE_REACH,
    PairPlanner,
    PairQuestion,
    Passage,
)
from ecre_models.tasks.relations.span_pair.features.spans import SpanOutputs
from ecre_models.tasks.relations.span_pair.inputs import SpanPairInput, in_parts, passage_pairs
from ecre_models.text.names.mentions import Mention

WINDOWS_AT_ONCE = 128
"""The most windows whose vectors are held at once. A pair has to lie within one such stretch."""

_INPUTS_AT_ONCE = 128
_EVIDENCE_CHOICES = 4


class _Stretch(NamedTuple):
    """Consecutive windows of one document, which are all of its windows unless it is very long."""

    document: int
    features: WindowFeatures
    windows: list[WindowArguments]


@dataclass(slots=True)
class _Judged:
    """A pair's score for each label in one passage."""

    stretch: _Stretch
    subject: Argument
    object: Argument
    scores: Answer
    choices: list[tuple[Mention, Mention]]
    """A mention in each sentence that may be the evidence, with its partner's nearest mention."""

    chosen: list[int]
    """The index of the choice that supports each label best."""

    @property
    def key(self) -> tuple[int, ArgumentKey, ArgumentKey]:
        """This is the same for one pair in all its passages."""
        return self.stretch.document, self.subject.key, self.object.key


@dataclass(frozen=True)
class Rounds:
    """Puts one model's questions to its network."""

    method: Method
    spans: SpanOutputs
    planner: PairPlanner
    constraints: TypeConstraints
    label_count: int
    usual_threshold: float
    """The network is asked for the evidence only of the pairs that score above this."""

    @property
    def row_width(self) -> int:
        """The number of outputs for a pair: its labels, and then any relatedness."""
        return self.label_count + (1 if self.method.has_relatedness_head else 0)

    def run(
        self, featurized: Sequence[WindowFeatures], infer: Infer, threshold: float
    ) -> list[DocumentScores]:
        """Return each document's mentions, and its pairs that score above the threshold."""
        arguments: list[list[Argument]] = [[] for _ in featurized]
        judged: list[list[_Judged]] = [[] for _ in featurized]
        for group in _groups_of_stretches(featurized):
            ask = partial(infer, cache=EncodingCache())
            stretches = list(self._with_arguments(group, ask, threshold))
            pairs = list(self._judge(stretches, ask, threshold))
            self._choose_evidence(pairs, ask)
            for stretch in stretches:
                arguments[stretch.document] += _arguments_in(stretch.windows)
            for pair in pairs:
                judged[pair.stretch.document].append(pair)
        return list(map(self._document_scores, featurized, arguments, judged))

    def _with_arguments(
        self, stretches: Sequence[_Stretch], ask: Infer, threshold: float
    ) -> Iterator[_Stretch]:
        """Round 1: find the arguments, and the types of all arguments."""

        def is_asked(stretch: _Stretch) -> bool:
            return not stretch.features.is_complete or bool(self.method.entity_types)

        inputs = [
            SpanPairInput([window], self.spans.for_each_token, turn="arguments")
            for stretch in filter(is_asked, stretches)
            for window, _ in stretch.windows
        ]
        answers = iter(ask(inputs))
        for stretch in stretches:
            if is_asked(stretch):
                own = list(islice(answers, len(stretch.windows)))
                windows = self.spans.arguments(stretch.features, stretch.windows, own, threshold)
                yield stretch._replace(windows=windows)
            else:
                yield stretch

    def _judge(
        self, stretches: Sequence[_Stretch], ask: Infer, threshold: float
    ) -> Iterator[_Judged]:
        """Round 2: score each label, times the relatedness and the arguments' probabilities."""
        questions = (
            (stretch, part)
            for stretch in stretches
            for question in self.planner.questions(stretch.features, self._by_entity(stretch))
            for part in in_parts(question)
        )
        for group in in_groups(questions, _INPUTS_AT_ONCE):
            answers = self._label_scores([question for _, question in group], ask, "pairs")
            for (stretch, (_, arguments, pairs)), answer in zip(group, answers, strict=True):
                found = np.array([argument.probability for argument in arguments])[pairs].prod(1)
                scores = found[:, None] * answer
                for row in np.flatnonzero(scores.max(1) > threshold):
                    subject, other = (arguments[index] for index in pairs[row])
                    choices = _evidence_choices(stretch.features.sentences, subject, other)
                    nearest = [0] * self.label_count
                    yield _Judged(stretch, subject, other, scores[row].copy(), choices, nearest)

    def _choose_evidence(self, pairs: Sequence[_Judged], ask: Infer) -> None:
        """Round 3: judge each pair again on each likely sentence alone, and keep the best one.

        Only the passage in which a label scores highest gives its finding, so no other is asked.
        """
        best: dict[object, Answer] = defaultdict(
            lambda: np.full(self.label_count, self.usual_threshold)
        )
        for pair in pairs:
            best[pair.key] = np.maximum(best[pair.key], pair.scores)
        undecided = (p for p in pairs if len(p.choices) > 1 and (p.scores >= best[p.key]).any())
        for group in in_groups(undecided, _INPUTS_AT_ONCE):
            questions = [_question_on(pair, *choice) for pair in group for choice in pair.choices]
            answers = iter(self._label_scores(questions, ask, "evidence"))
            for pair in group:
                support = np.concatenate(list(islice(answers, len(pair.choices))))
                pair.chosen = support.argmax(axis=0).tolist()

    def _label_scores(
        self, questions: Sequence[PairQuestion], ask: Infer, turn: str
    ) -> list[Answer]:
        """Return each question's [pairs, labels], times the relatedness if the model has it."""
        count, width = self.label_count, self.row_width
        inputs = [SpanPairInput(asked=passage_pairs(one, width), turn=turn) for one in questions]
        tables = (answer.reshape(-1, width) for answer in ask(inputs))
        return [rows[:, :count] * rows[:, count:].prod(1, keepdims=True) for rows in tables]

    def _by_entity(self, stretch: _Stretch) -> list[WindowArguments]:
        """Return a stretch's windows, in which all arguments of an entity have its key and type."""
        if not self.method.finds_mentions:
            return stretch.windows
        merged = Entities(self.method, stretch.features, _arguments_in(stretch.windows)).merged
        return [WindowArguments(window, list(map(merged, own))) for window, own in stretch.windows]

    def _document_scores(
        self, features: WindowFeatures, arguments: Sequence[Argument], judged: Sequence[_Judged]
    ) -> DocumentScores:
        """Name the pairs' arguments by the entities of the whole document."""
        entities, pairs = Entities(self.method, features, arguments), []
        for pair in judged:
            subject, other = entities.merged(pair.subject), entities.merged(pair.object)
            if subject.key == other.key and features.listed is None:
                continue  # Another stretch has shown that the two names are one entity.
            scores = pair.scores * self.constraints.labels(subject.type, other.type)
            sentences = [features.sentences.span_around(mention) for mention, _ in pair.choices]
            evidence = [sentences[choice] for choice in pair.chosen]
            ends = entities.locate(subject), entities.locate(other)
            pairs.append(PairScores((subject.key, other.key), *ends, scores.tolist(), evidence))
        mentions = [
            FoundMention.at(span, features.text, one.name, entities.of(one), one.probability)
            for one in arguments
            for *_, span in one.mentions
        ]
        return DocumentScores(pairs, mentions)


def _groups_of_stretches(featurized: Sequence[WindowFeatures]) -> Iterator[list[_Stretch]]:
    """Yield the documents' stretches in order, in groups of at most `WINDOWS_AT_ONCE` windows."""
    group: list[_Stretch] = []
    size = 0
    for n, features in enumerate(featurized):
        for windows in in_groups(features.windows, WINDOWS_AT_ONCE):
            if size + len(windows) > WINDOWS_AT_ONCE:
                yield group
                group, size = [], 0
            group.append(_Stretch(n, features, windows))
            size += len(windows)
    yield group


def _arguments_in(windows: Sequence[WindowArguments]) -> list[Argument]:
    return [argument for one in windows for argument in one.arguments]


def _evidence_choices(
    sentences: Sentences, subject: Argument, other: Argument
) -> list[tuple[Mention, Mention]]:
    """Return a mention in each sentence that may be the evidence, with its partner's nearest.

    These are the subject's sentences. A speaker's turns count only if both arguments are speakers.
    """
    choices = []
    if other.speaks or not subject.speaks:
        choices += sentences.nearest(subject.mentions, other.mentions)[:_EVIDENCE_CHOICES]
    if subject.speaks:
        choices += sentences.nearest(other.mentions, subject.mentions)[:_EVIDENCE_CHOICES]
    return choices


def _question_on(pair: _Judged, mention: Mention, partner: Mention) -> PairQuestion:
    """Return the question about a pair in one mention's sentence, with its partner's name."""
    sentences, windows = pair.stretch.features.sentences, [w for w, _ in pair.stretch.windows]
    ranges = [
        sentences.tokens_around(mention, SENTENCE_REACH),
        range(partner.first_token, partner.last_token),
    ]
    passage = Passage.of_ranges(ranges, windows, sentences)
    return PairQuestion(passage, [pair.subject, pair.object], np.array([[0, 1]]))
