"""Sentence mode, for relations in prose. All that it changes in either model is here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ecre_models.data.records import Document
from ecre_models.tasks.base import UNKNOWN
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.findings import Relation
from ecre_models.tasks.relations.labels.gold import gold_triples
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.reading.reader import Reader, Verdict
from ecre_models.tasks.relations.sentences.reader import SentenceReader, split_sentences
from ecre_models.text.segments import Segment

if TYPE_CHECKING:
    pass

NO_RELATION = "no_relation"
"""The last of a sentence model's labels."""


class SentenceMode(DocumentMode):
    """Reads each sentence alone, and gives a pair one label or none, with no refinement gate."""

    has_exclusive_labels = True
    learns_by_mention = True

    def __init__(self, method: Method) -> None:
        super().__init__(method)
        self.gate_tries, self.pairs_in_a_pass = 0, 1

    def infer_config(
        self, labels: list[str], documents: Sequence[Document]
    ) -> tuple[Method, list[str]]:
        method = self.method
        if method.one_way is None:
            method = method.model_copy(update={"one_way": is_one_way(documents)})
        return method, [*(label for label in labels if label != NO_RELATION), NO_RELATION]

    def reader(self, model_reader: Reader[Any]) -> Reader[Any]:
        return SentenceReader(model_reader)

    def segments(self, document: Document) -> list[Segment]:
        return [
            sentence._replace(speaker=part.speaker)
            for part in super().segments(document)
            for sentence in split_sentences(part.words(), [])
        ]

    def targets(
        self, own: Set[str], labels: Sequence[str], maybe: Set[str] = frozenset()
    ) -> list[float]:
        """Under a softmax, a target for the right label alone gives the usual cross-entropy."""
        right = own if own or maybe else {NO_RELATION}
        return [1.0 if label in right else UNKNOWN for label in labels]

    def relations(
        self, by_pair: Mapping[Any, Sequence[Verdict]], labels: Sequence[str], threshold: float
    ) -> list[Relation]:
        relations = []
        # A pair's key begins with the number of its sentence.
        for _, pairs in groupby(sorted(by_pair), itemgetter(0)):
            own = super().relations({pair: by_pair[pair] for pair in pairs}, labels[:-1], threshold)
            relations += likelier_way(own) if self.method.one_way else own
        return relations

    def judged_pairs(self, findings: Sequence[Relation]) -> set[tuple[str, str]]:
        judged = super().judged_pairs(findings)
        if self.method.one_way:
            judged |= {(other, subject) for subject, other in judged}
        return judged


def likelier_way(relations: Sequence[Relation]) -> list[Relation]:
    """Of one sentence's findings about the same two mentions, the one with the highest score."""
    best: dict[frozenset[object], Relation] = {}
    for r in sorted(relations, key=lambda relation: relation.score):
        best[frozenset({(r.subject, r.subject_start), (r.object, r.object_start)})] = r
    kept = set(map(id, best.values()))
    return [relation for relation in relations if id(relation) in kept]


def is_one_way(documents: Sequence[Document]) -> bool:
    """Whether some related pairs are also listed the other way round, and none is related so."""
    answers = set()
    for document in documents:
        related = {(s, o) for s, o, _ in gold_triples(document) if s != o}
        listed = {(pair.subject, pair.object) for pair in document.entity_pairs or []}
        answers |= {(o, s) in related for s, o in related if (o, s) in listed or (o, s) in related}
    return answers == {False}
