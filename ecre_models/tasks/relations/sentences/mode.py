"""Sentence mode, for relations in prose. All that it changes in either model is here."""

from collections.abc import Mapping, Sequence, Set
from itertools import groupby
from operator import itemgetter
from typing import Any

from ecre_models.data.records import Document
from ecre_models.tasks.base import UNKNOWN
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.findings import Relation
from ecre_models.tasks.relations.labels.gold import gold_triples
from ecre_models.tasks.relations.reading.architecture import PairScores, RelationArchitecture
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.sentences.architecture import PerSentence, split_sentences
from ecre_models.text.segments import Segment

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

    def wrap(self, architecture: RelationArchitecture[Any]) -> RelationArchitecture[Any]:
        return PerSentence(architecture)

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
        self,
        by_pair: Mapping[Any, Sequence[PairScores]],
        labels: Sequence[str],
        threshold: float,
        ids: Mapping[str, int],
    ) -> list[Relation]:
        relations = []
        # A pair's key begins with the number of its sentence.
        for _, pairs in groupby(sorted(by_pair), itemgetter(0)):
            scores = {pair: by_pair[pair] for pair in pairs}
            own = super().relations(scores, labels[:-1], threshold, ids)
            relations += likelier_directions(own) if self.method.one_way else own
        return relations


def likelier_directions(relations: Sequence[Relation]) -> list[Relation]:
    """Keep the best-scoring of one sentence's findings about the same two mentions."""
    best: dict[frozenset[object], Relation] = {}
    for one in sorted(relations, key=lambda relation: relation.score):
        mentions = {(one.subject, one.subject_start), (one.object, one.object_start)}
        best[frozenset(mentions)] = one
    kept = set(map(id, best.values()))
    return [relation for relation in relations if id(relation) in kept]


def is_one_way(documents: Sequence[Document]) -> bool:
    """Return whether some related pairs are also listed in reverse, and none is related so."""
    is_listed_both_ways = False
    for document in documents:
        related = {(s, o) for s, o, _ in gold_triples(document) if s != o}
        backwards = {(other, subject) for subject, other in related}
        if backwards & related:
            return False
        if backwards & {(pair.subject, pair.object) for pair in document.entity_pairs or []}:
            is_listed_both_ways = True
    return is_listed_both_ways
