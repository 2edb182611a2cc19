"""Sentence mode's wrapper, which passes each sentence on as a document of its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ecre_models.data.records import Document, EntityPair, Span
from ecre_models.errors import Rejected, Skipped
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import Example
from ecre_models.tasks.relations.candidates import check_entity_count, check_pair_count
from ecre_models.tasks.relations.reading.architecture import (
    ArgumentLocation,
    DocumentScores,
    PairScores,
    RelationArchitecture,
)
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.prose.clauses import sentence_spans
from ecre_models.text.segments import ProseDocument, Segment, given_clauses, turns_of

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

PairT = TypeVar("PairT", bound=EntityPair)
_NOT_IN_ONE_SENTENCE = (
    "some `entity_pairs` were not judged, as no sentence holds both their arguments"
)


class Sentence(NamedTuple):
    """One sentence of a document, and the index of its turn if the document is a dialogue."""

    words: Segment
    turn: int | None

    def span_of(self, span: Span | None) -> Span | None:
        """Return a span of this sentence as a span of the row's text."""
        start = self.words.start
        return None if start is None or span is None else (start + span[0], start + span[1])

    def locate(self, own: ArgumentLocation) -> ArgumentLocation:
        """Return an argument's location in the row, given its location in this sentence."""
        return own._replace(turn=self.turn, span=self.span_of(own.span))


class SentenceFeatures(NamedTuple):
    """The features of a document that is read one sentence at a time."""

    sentences: list[tuple[Sentence, Any]]
    """These are the sentences that have something to judge, each with its own features."""

    has_all_pairs: bool
    """Whether each of the row's `entity_pairs` is in some sentence."""


class PerSentence(RelationArchitecture[SentenceFeatures]):
    """Runs another architecture on each sentence of a document."""

    def __init__(self, architecture: RelationArchitecture[Any]) -> None:
        self._inner = architecture

    def featurize(self, document: Document) -> SentenceFeatures:
        split = _SplitDocument(document, document.entity_pairs or [])
        featurized = []
        for sentence, part in zip(split.sentences, split.documents(), strict=True):
            with suppress(Skipped):
                featurized.append((sentence, self._inner.featurize(part)))
        if not featurized:
            raise Skipped("no pair to judge: no sentence holds two `entities`, or a listed pair")
        has_all_pairs = all(map(split.sentences_with, document.entity_pairs or []))
        return SentenceFeatures(featurized, has_all_pairs)

    def is_listed(self, features: SentenceFeatures) -> bool:
        return self._inner.is_listed(features.sentences[0][1])

    def caveat(self, features: SentenceFeatures) -> str | None:
        if not features.has_all_pairs:
            return _NOT_IN_ONE_SENTENCE
        caveats = (self._inner.caveat(own) for _, own in features.sentences)
        return next(filter(None, caveats), None)

    def network(self, encoder: Encoder) -> Network:
        return self._inner.network(encoder)

    def examples(self, document: Document) -> list[Example]:
        labels = document.relations or []
        split = _SplitDocument(document, [*(document.entity_pairs or []), *labels])
        for n, label in enumerate(labels):
            if len(label.labels) > 1:
                raise Rejected(f"`relations.{n}` has several labels; sentence mode learns one")
            if label.labels and not split.sentences_with(label):
                raise Rejected(f"`relations.{n}`: no sentence holds both names; give their spans")
        examples = []
        for part, own in zip(split.documents(), split.by_sentence(labels), strict=True):
            with suppress(Skipped):
                examples += self._inner.examples(part.model_copy(update={"relations": own}))
        if not examples:
            raise Skipped("no sentence holds a pair")
        return examples

    def scores(
        self, featurized: Sequence[SentenceFeatures], infer: Infer, threshold: float
    ) -> list[DocumentScores]:
        inner_features = [own for features in featurized for _, own in features.sentences]
        inner_scores = iter(self._inner.scores(inner_features, infer, threshold))
        documents = []
        for features in featurized:
            pairs, mentions = [], []
            for n, (sentence, _) in enumerate(features.sentences):
                own, evidence = next(inner_scores), sentence.span_of((0, len(sentence.words.text)))
                for key, subject, other, probabilities, _ in own.pairs:
                    ends = sentence.locate(subject), sentence.locate(other)
                    pairs.append(
                        PairScores((n, key), *ends, probabilities, [evidence] * len(probabilities))
                    )
                mentions += [one._replace(span=sentence.span_of(one.span)) for one in own.mentions]
            documents.append(DocumentScores(pairs, mentions))
        return documents


class _SplitDocument:
    """A document's sentences. None ends within a name, or between the spans of one of `pairs`."""

    def __init__(self, document: Document, pairs: Sequence[EntityPair]) -> None:
        check_pair_count(len(pairs))
        names = {name for pair in pairs for name in (pair.subject, pair.object)}
        check_entity_count(len({*names, *(document.entities or [])}))
        names.update(document.entities or [])
        self._document, turns = document, turns_of(document)
        segments = turns or given_clauses(document)
        extents = [extent for extent in map(_extent, pairs) if extent]
        located = list(map(MentionFinder(segments).within_segment, extents))
        if not segments or None in located:
            # If some pair lies in no single turn or clause, the text is read as plain prose.
            turns, segments = [], [Segment(document.text or "", 0)]
            located = [(0, extent) for extent in extents]
        kept_whole: dict[int, list[Span]] = defaultdict(list)
        for n, extent in filter(None, located):
            kept_whole[n].append(extent)
        unsplit = MentionFinder([Segment(segment.text, 0) for segment in segments])
        for mention in (m for name in names if not name.isalnum() for m in unsplit.of_name(name)):
            kept_whole[mention.segment].append(mention.span or (0, 0))
        self.sentences = [
            Sentence(words, n if turns else None)
            for n, segment in enumerate(segments)
            for words in split_sentences(segment, kept_whole[n])
        ]
        finder = MentionFinder([sentence.words for sentence in self.sentences])

        @cache
        def sentences_naming(name: str, span: Span | None) -> set[int]:
            return {m.segment for m in (finder.at(name, span) if span else finder.of_name(name))}

        self._sentences_naming = sentences_naming

    def sentences_with(self, pair: EntityPair) -> set[int]:
        """Return the indexes of the sentences that hold both of a pair's arguments."""
        subjects = self._sentences_naming(pair.subject, pair.subject_span)
        return subjects & self._sentences_naming(pair.object, pair.object_span)

    def by_sentence(self, pairs: Sequence[PairT]) -> list[list[PairT]]:
        """Return the pairs that each sentence holds, with their spans counted from its start."""
        by_sentence: list[list[PairT]] = [[] for _ in self.sentences]
        for pair in pairs:
            for n in self.sentences_with(pair):
                start = self.sentences[n].words.start or 0
                moved = {name: at - start for name, at in pair if isinstance(at, int)}
                by_sentence[n].append(pair.model_copy(update=moved))
        return by_sentence

    def documents(self) -> list[Document]:
        """Return each sentence as a document, with the entities and the pairs that it holds."""
        listed, entities = self._document.entity_pairs, self._document.entities or []
        pairs = self.by_sentence(listed or [])
        named: list[list[str]] = [[] for _ in self.sentences]
        for name in dict.fromkeys(entities):
            for n in self._sentences_naming(name, None):
                named[n].append(name)
        counts = [len(own) * (len(own) - 1) for own in named] if listed is None else map(len, pairs)
        check_pair_count(sum(counts))
        return [
            ProseDocument(
                text=sentence.words.text,
                entities=own_names,
                entity_pairs=None if listed is None else own_pairs,
            )
            for sentence, own_names, own_pairs in zip(self.sentences, named, pairs, strict=True)
        ]


def _extent(pair: EntityPair) -> Span | None:
    """Return the shortest span that covers a pair's spans, if it has any."""
    edges = [*(pair.subject_span or ()), *(pair.object_span or ())]
    return (min(edges), max(edges)) if edges else None


def split_sentences(segment: Segment, whole: Sequence[Span]) -> list[Segment]:
    """Cut a segment into sentences. No cut falls inside one of the `whole` spans."""
    spans: list[Span] = []
    origin, waiting, farthest = segment.start, sorted(whole, reverse=True), -1
    for start, end in sentence_spans(segment.text):
        while waiting and waiting[-1][0] < start:
            farthest = max(farthest, waiting.pop()[1])
        if spans and farthest > start:
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    return [
        Segment(segment.text[start:end], None if origin is None else origin + start)
        for start, end in spans
    ]
