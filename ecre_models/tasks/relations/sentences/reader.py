"""Sentence mode's reader, which passes each sentence on as a document of its own."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ecre_models.data.records import Document, EntityPair, Span
from ecre_models.errors import Rejected, Skipped
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import Example
from ecre_models.tasks.relations.candidates import check_entity_count, check_pair_count
from ecre_models.tasks.relations.reading.reader import Place, Reader, Verdict
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.prose.clauses import sentence_spans
from ecre_models.text.segments import ProseDocument, Segment, given_clauses, turns_of

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

E = TypeVar("E", bound=EntityPair)
_APART = "some `entity_pairs` were not judged, as no sentence holds both their arguments"


class Sentence(NamedTuple):
    words: Segment
    turn: int | None

    def place(self, own: Place) -> Place:
        """In the row, from one in the sentence."""
        start = self.words.start
        span = None if start is None or not own.span else (start + own.span[0], start + own.span[1])
        return Place(own.name, self.turn, span)


class Passage(NamedTuple):
    sentences: list[tuple[Sentence, Any]]
    """Those that have something to judge, each with the other reader's passage."""

    has_all_pairs: bool


class SentenceReader(Reader[Passage]):
    def __init__(self, reader: Reader[Any]) -> None:
        self._reader = reader

    def featurize(self, document: Document) -> Passage:
        prose, read = _Prose(document, document.entity_pairs or []), []
        for sentence, part in zip(prose.sentences, prose.parts(), strict=True):
            with suppress(Skipped):
                read.append((sentence, self._reader.featurize(part)))
        if not read:
            raise Skipped("no pair to judge: no sentence holds two `entities`, or a listed pair")
        return Passage(read, all(map(prose.holding, document.entity_pairs or [])))

    def is_listed(self, passage: Passage) -> bool:
        return self._reader.is_listed(passage.sentences[0][1])

    def caveat(self, passage: Passage) -> str | None:
        caveats = (self._reader.caveat(own) for _, own in passage.sentences)
        return next(filter(None, caveats), None) if passage.has_all_pairs else _APART

    def network(self, encoder: Encoder) -> Network:
        return self._reader.network(encoder)

    def examples(self, document: Document) -> list[Example]:
        labels = document.relations or []
        prose, examples = _Prose(document, [*(document.entity_pairs or []), *labels]), []
        for n, label in enumerate(labels):
            if len(label.labels) > 1:
                raise Rejected(f"`relations.{n}` has several labels; sentence mode learns one")
            if label.labels and not prose.holding(label):
                raise Rejected(f"`relations.{n}`: no sentence holds both names; give their spans")
        for part, own in zip(prose.parts(), prose.dealt(labels), strict=True):
            with suppress(Skipped):
                examples += self._reader.examples(part.model_copy(update={"relations": own}))
        if not examples:
            raise Skipped("no sentence holds a pair")
        return examples

    def verdicts(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> Iterator[Verdict]:
        every = [(n, *both) for n, passage in enumerate(passages) for both in passage.sentences]
        for verdict in self._reader.verdicts([own for *_, own in every], infer, threshold):
            n, sentence, _ = every[verdict.passage]
            places = sentence.place(verdict.subject), sentence.place(verdict.object)
            yield Verdict(n, (verdict.passage, verdict.pair), *places, verdict.probabilities)


class _Prose:
    """A document's sentences. None ends within a name, or between the spans of one of `pairs`."""

    def __init__(self, document: Document, pairs: Sequence[EntityPair]) -> None:
        check_pair_count(len(pairs))
        names = {name for pair in pairs for name in (pair.subject, pair.object)}
        check_entity_count(len({*names, *(document.entities or [])}))
        names.update(document.entities or [])
        self._document, turns = document, turns_of(document)
        segments = turns or given_clauses(document)
        reaches = _by_segment(filter(None, map(_reach, pairs)), segments)
        if reaches is None or not segments:
            turns, segments = [], [Segment(document.text or "", 0)]
            reaches = {0: list(filter(None, map(_reach, pairs)))}
        uncut = MentionFinder([Segment(segment.text, 0) for segment in segments])
        for mention in (m for name in names if not name.isalnum() for m in uncut.of_name(name)):
            reaches.setdefault(mention.segment, []).append(mention.span or (0, 0))
        self.sentences = [
            Sentence(words, n if turns else None)
            for n, segment in enumerate(segments)
            for words in split_sentences(segment, reaches.get(n, []))
        ]
        finder = MentionFinder([sentence.words for sentence in self.sentences])

        @cache
        def naming(name: str, span: Span | None) -> set[int]:
            return {m.segment for m in (finder.at(name, span) if span else finder.of_name(name))}

        self._naming = naming

    def holding(self, pair: EntityPair) -> set[int]:
        subjects = self._naming(pair.subject, pair.subject_span)
        return subjects & self._naming(pair.object, pair.object_span)

    def dealt(self, pairs: Sequence[E]) -> list[list[E]]:
        """For each sentence, the pairs that it holds, with their spans counted from its start."""
        dealt: list[list[E]] = [[] for _ in self.sentences]
        for pair in pairs:
            for n in self.holding(pair):
                start = self.sentences[n].words.start or 0
                moved = {name: at - start for name, at in pair if isinstance(at, int)}
                dealt[n].append(pair.model_copy(update=moved))
        return dealt

    def parts(self) -> list[Document]:
        listed, entities = self._document.entity_pairs, self._document.entities or []
        pairs = self.dealt(listed or [])
        named: list[list[str]] = [[] for _ in self.sentences]
        for name in dict.fromkeys(entities):
            for n in self._naming(name, None):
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


def _reach(pair: EntityPair) -> Span | None:
    edges = [*(pair.subject_span or ()), *(pair.object_span or ())]
    return (min(edges), max(edges)) if edges else None


def _by_segment(spans: Iterable[Span], segments: Sequence[Segment]) -> dict[int, list[Span]] | None:
    """Counted from the start of the segment that holds each. None if one of them has none."""
    placed = [(segment.start, n) for n, segment in enumerate(segments) if segment.start is not None]
    found: dict[int, list[Span]] = {}
    for start, end in spans:
        if not (after := bisect_right(placed, (start, len(segments)))):
            return None
        origin, n = placed[after - 1]
        if end - origin > len(segments[n].text):
            return None
        found.setdefault(n, []).append((start - origin, end - origin))
    return found


def split_sentences(segment: Segment, whole: Sequence[Span]) -> list[Segment]:
    """Cut a segment into sentences. No cut falls inside one of the `whole` spans."""
    spans: list[Span] = []
    origin, waiting, farthest = segment.start, sorted(whole, reverse=True), -1
    for start, end in sentence_spans(segment.text):
        while waiting and waiting[-1][0] < start:
            farthest = max(farthest, waiting.pop()[1])
        spans.append((spans.pop()[0] if spans and farthest > start else start, end))
    return [
        Segment(segment.text[start:end], None if origin is None else origin + start)
        for start, end in spans
    ]
