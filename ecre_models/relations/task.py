"""SimpleRE behind the Task interface."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ecre_models.errors import InputError
from ecre_models.evaluation.metrics import Metric, Score
from ecre_models.evaluation.thresholds import Thresholds
from ecre_models.links import Arrow, End, Exchange, Link
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer
from ecre_models.records import Document
from ecre_models.relations.arrows import relations_from
from ecre_models.relations.brs.reader import SequenceReader
from ecre_models.relations.candidates import POSES, named_pairs
from ecre_models.relations.decoding import Relation, likelier_way, relations_of
from ecre_models.relations.labels import (
    NO_RELATION,
    gold_links,
    gold_triples,
    inverses_in,
    is_one_way,
)
from ecre_models.relations.measures import conversational, macro
from ecre_models.relations.reader import Reader, Verdict
from ecre_models.relations.scenes.reader import SceneReader
from ecre_models.relations.sentences import SentenceReader, sentences_in
from ecre_models.relations.settings import RECIPES, Method
from ecre_models.task import Example, Task
from ecre_models.text.segments import Segment
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder import Encoder
    from ecre_models.nn.network import Network


class Relations(Task[Method, Any, Relation]):
    name = "relations"
    table = "relations"
    input_columns = ("entities", "entity_pairs")
    label_column = "relations"
    method_type = Method
    finding_type = Relation
    recipes = RECIPES
    measures = {"macro": macro, "f1c": conversational}

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        super().__init__(manifest, tokenizer)
        finds = self.method.find_arguments
        self.reader: Reader[Any] = (SceneReader if finds else SequenceReader)(
            self.method, manifest, tokenizer
        )
        self._labels = manifest.labels
        if self.method.sentences:
            self.reader, self._labels = SentenceReader(self.reader), manifest.labels[:-1]
        self.thresholds = self._thresholds()

    @classmethod
    def fit(
        cls, method: Method, documents: Sequence[Document], known: Sequence[str] = ()
    ) -> tuple[Method, list[str]]:
        counts = Counter(label for document in documents for *_, label in gold_triples(document))
        if not counts:
            raise InputError("no row's `relations` has a label; add rows that hold a relation")
        counts.update(dict.fromkeys(known, 0))
        given = {*method.inverses, *method.inverses.values()}
        if unknown := sorted(given - counts.keys()):
            raise InputError(f"`method.inverses` has {unknown[0]!r}, which is no row's label")
        if method.find_arguments:
            back = {inverse: label for label, inverse in method.inverses.items()}
            inverses = inverses_in(documents) | back | method.inverses
            method = method.model_copy(update={"inverses": inverses})
        labels = sorted(counts, key=lambda label: (-counts[label], label))
        if method.sentences:
            labels = [*(label for label in labels if label != NO_RELATION), NO_RELATION]
            if method.one_way is None:
                method = method.model_copy(update={"one_way": is_one_way(documents)})
        return method, labels

    @classmethod
    def gold(cls, method: Method, document: Document) -> list[Link]:
        return gold_links(document)

    @classmethod
    def has_negative(cls, document: Document) -> bool:
        related = {(subject, other) for subject, other, _ in gold_triples(document)}
        unrelated = (one for one in document.relations or [] if not one.labels)
        return not related or any(unrelated) or any(p not in related for p in named_pairs(document))

    @classmethod
    def columns_for(cls, regions: Sequence[End], arrows: Sequence[Arrow]) -> dict[str, Any]:
        return {"relations": relations_from(regions, arrows)}

    @classmethod
    def poses(cls, method: Method) -> Mapping[str, Callable[[Document], Document]]:
        return POSES

    def passage(self, document: Document) -> Any:
        return self.reader.passage(document)

    def segments(self, document: Document) -> list[Segment]:
        parts = super().segments(document)
        return sentences_in(parts) if self.method.sentences else parts

    def caveat(self, passage: Any) -> str | None:
        return self.reader.caveat(passage)

    def network(self, encoder: Encoder) -> Network:
        return self.reader.network(encoder)

    def examples(self, document: Document) -> list[Example]:
        return self.reader.examples(document)

    def find(self, passages: Sequence[Any], infer: Infer, threshold: float) -> list[list[Relation]]:
        seen: dict[tuple[int, Any], list[Verdict]] = defaultdict(list)
        for verdict in self.reader.verdicts(passages, infer, threshold):
            seen[verdict.passage, verdict.pair].append(verdict)
        found: list[list[Relation]] = [[] for _ in passages]
        # In sentence mode, a pair's key begins with its sentence.
        stretch = (lambda key: (key[0], key[1][0])) if self.method.one_way else (lambda key: key)
        for (passage, _), keys in groupby(sorted(seen), stretch):
            own = [r for key in keys for r in relations_of(seen[key], self._labels, threshold)]
            found[passage] += likelier_way(own) if self.method.one_way else own
        return found

    def explain(self, passage: Any, infer: Infer) -> list[Exchange]:
        """Each pair that was judged, with its likeliest labels."""
        lowest = self.thresholds.lowest
        return [
            Exchange(
                f"{verdict.subject.name} → {verdict.object.name}",
                nlargest(
                    3,
                    zip(self.manifest.labels, verdict.probabilities, strict=True),
                    key=itemgetter(1),
                ),
            )
            for verdict in self.reader.verdicts([passage], infer, lowest)
        ]

    def score(self, document: Document, findings: Sequence[Relation]) -> list[Metric]:
        gold, commonest = gold_triples(document), self.manifest.labels[0]
        found = {(finding.subject, finding.object, finding.relation) for finding in findings}
        guessed = {(*pair, commonest) for pair in named_pairs(document)}
        rule = f"{commonest} for every pair"
        return [Metric("relations", Score.of(found, gold), rule, Score.of(guessed, gold))]

    def coverage(self, document: Document, findings: Sequence[Relation]) -> Score:
        related = {(subject, other) for subject, other, _ in gold_triples(document)}
        judged = {(finding.subject, finding.object) for finding in findings}
        if self.method.one_way:
            judged |= {(other, subject) for subject, other in judged}
        return Score.of(judged, related)

    def _thresholds(self) -> Thresholds:
        if not self.method.find_arguments:
            return Thresholds(self.manifest, [percent / 100 for percent in range(51)])
        lowest = 1 if self.method.has_screen else 5
        return Thresholds(
            self.manifest,
            grid=[percent / 100 for percent in range(lowest, 96)],
            standard_errors=1 if self.method.has_screen else 0,
            as_extracted=_without_listed_pairs,
            mode_of=self._candidate_mode,
        )

    def _candidate_mode(self, passage: Any) -> str | None:
        return "given" if self.reader.is_listed(passage) else None


def _without_listed_pairs(document: Document) -> Document:
    return document.model_copy(update={"entity_pairs": None})
