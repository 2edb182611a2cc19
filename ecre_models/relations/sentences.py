"""Sentence mode: each sentence goes to either reader as a document of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ecre_models.errors import Rejected, Skipped
from ecre_models.records import Document, EntityPair, Span
from ecre_models.relations.candidates import check_entity_count, check_pair_count
from ecre_models.relations.mentions import MentionFinder
from ecre_models.relations.reader import Place, Reader, Verdict
from ecre_models.task import Example, Infer
from ecre_models.text.clauses import sentence_spans
from ecre_models.text.segments import Segment, given_clauses, turns_of

if TYPE_CHECKING:
    from ecre_models.encoder import Encoder
    from ecre_models.network import Network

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

    def passage(self, document: Document) -> Passage:
        prose, read = _Prose(document, document.entity_pairs or []), []
        for sentence, part in zip(prose.sentences, prose.parts(), strict=True):
            with suppress(Skipped):
                read.append((sentence, self._reader.passage(part)))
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
    """A document's sentences. Those that the spans of one of `pairs` reach over count as one."""

    def __init__(self, document: Document, pairs: Sequence[EntityPair]) -> None:
        check_pair_count(len(pairs))
        names = {name for pair in pairs for name in (pair.subject, pair.object)}
        check_entity_count(len({*names, *(document.entities or [])}))
        self._document, turns = document, turns_of(document)
        segments = turns or given_clauses(document) or [Segment(document.text or "", 0)]
        reaches = sorted(filter(None, map(_reach, pairs)))
        self.sentences = [
            Sentence(words, n if turns else None)
            for n, segment in enumerate(segments)
            for words in _split(segment, reaches)
        ]
        finder = MentionFinder([sentence.words for sentence in self.sentences], [])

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
            # As a clause, it is never taken for a transcript.
            Document(
                text=sentence.words.text,
                clauses=[sentence.words.text],
                entities=own_names,
                entity_pairs=None if listed is None else own_pairs,
            )
            for sentence, own_names, own_pairs in zip(self.sentences, named, pairs, strict=True)
        ]


def _reach(pair: EntityPair) -> Span | None:
    edges = [*(pair.subject_span or ()), *(pair.object_span or ())]
    return (min(edges), max(edges)) if edges else None


def _split(segment: Segment, reaches: Sequence[Span]) -> list[Segment]:
    """`reaches` are sorted, and no cut falls inside one."""
    spans: list[Span] = []
    origin, waiting, farthest = segment.start, list(reversed(reaches)), -1
    for start, end in sentence_spans(segment.text):
        while origin is not None and waiting and waiting[-1][0] < origin + start:
            farthest = max(farthest, waiting.pop()[1] - origin)
        spans.append((spans.pop()[0] if spans and farthest > start else start, end))
    return [
        Segment(segment.text[start:end], None if origin is None else origin + start)
        for start, end in spans
    ]
