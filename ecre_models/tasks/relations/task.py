"""The relations task, which puts its two architectures behind the `Task` interface."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ecre_models.data.links import End, LabelStudioRelation, Link
from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.evaluation.metrics import Metric, Score
from ecre_models.evaluation.thresholds import Thresholds
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.abilities import (
    AnsweredQuery,
    CandidateMode,
    Explains,
    HasCandidateModes,
    HasMeasures,
    ImportsLabels,
)
from ecre_models.tasks.base import TableRow, Task, TrainingDocument
from ecre_models.tasks.relations.candidates import CANDIDATE_MODES, gold_entities, named_pairs
from ecre_models.tasks.relations.config import ANY_TYPE, RECIPES, Method
from ecre_models.tasks.relations.findings import EntityMention, Relation, entity_rows
from ecre_models.tasks.relations.labels.argument_types import argument_types_in
from ecre_models.tasks.relations.labels.entities import name_rules_in, with_names
from ecre_models.tasks.relations.labels.gold import (
    found_triples,
    gold_links,
    gold_triples,
    inverses_in,
)
from ecre_models.tasks.relations.labels.label_studio import mentions_from, relations_from
from ecre_models.tasks.relations.metrics import conversational, macro, score_entities
from ecre_models.tasks.relations.reading.architecture import PairScores
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.sentences.mode import SentenceMode
from ecre_models.tasks.relations.simplere.architecture import SimpleRE
from ecre_models.tasks.relations.span_pair.architecture import SpanPair
from ecre_models.text.segments import Segment
from ecre_models.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network


class Relations(
    Task[Method, Any, Relation], Explains, ImportsLabels, HasCandidateModes, HasMeasures
):
    """Finds how the people and things in a document are related."""

    name = "relations"
    input_columns = ("entities", "entity_pairs")
    label_column = "relations"
    method_type = Method
    other_label_columns = ("mentions",)
    finding_type = Relation
    other_row_types = (EntityMention,)
    tables_version = 2
    recipes = RECIPES
    measures = {"macro": macro, "f1c": conversational}

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        super().__init__(manifest, tokenizer)
        self._mode = _mode_of(self.method)
        architecture = SpanPair if self.method.find_arguments else SimpleRE
        self.architecture = self._mode.wrap(architecture(self._mode, manifest, tokenizer))
        self.thresholds = self._thresholds()

    @classmethod
    def infer_config(
        cls, method: Method, documents: Sequence[Document], known: Sequence[str] = ()
    ) -> tuple[Method, list[str]]:
        counts = Counter(label for document in documents for *_, label in gold_triples(document))
        if not counts:
            raise InputError("no row's `relations` has a label; add rows that hold a relation")
        counts.update(dict.fromkeys(known, 0))
        given = {*method.inverses, *method.inverses.values()}
        if unknown := sorted(given - counts.keys()):
            raise InputError(f"`method.inverses` has {unknown[0]!r}, which is no row's label")
        if unknown := sorted(method.argument_types.keys() - counts.keys()):
            raise InputError(f"`method.argument_types` has {unknown[0]!r}, which is no row's label")
        if method.find_arguments:
            back = {inverse: label for label, inverse in method.inverses.items()}
            inverses = inverses_in(documents) | back | method.inverses
            method = method.model_copy(update={"inverses": inverses})
            if not method.sentences and any(document.mentions for document in documents):
                method = _with_entities(method, documents)
        labels = sorted(counts, key=lambda label: (-counts[label], label))
        return _mode_of(method).infer_config(labels, documents)

    @classmethod
    def gold(cls, method: Method, document: Document) -> list[Link]:
        return gold_links(document)

    @classmethod
    def has_negative(cls, document: Document) -> bool:
        related = {(subject, other) for subject, other, _ in gold_triples(document)}
        unrelated = (one for one in document.relations or [] if not one.labels)
        pairs = named_pairs(with_names(document))
        return not related or any(unrelated) or any(pair not in related for pair in pairs)

    @classmethod
    def label_columns(
        cls, regions: Sequence[End], drawn: Sequence[LabelStudioRelation]
    ) -> dict[str, Any]:
        return {"relations": relations_from(regions, drawn), "mentions": mentions_from(regions)}

    @classmethod
    def candidate_modes(cls, method: Method) -> Mapping[str, CandidateMode]:
        return CANDIDATE_MODES | ({"entities": gold_entities} if method.finds_mentions else {})

    def featurize(self, document: Document) -> Any:
        return self.architecture.featurize(document)

    def segments(self, document: Document) -> list[Segment]:
        return self._mode.segments(document)

    def caveat(self, features: Any) -> str | None:
        return self.architecture.caveat(features)

    def network(self, encoder: Encoder) -> Network:
        return self.architecture.network(encoder)

    def training_document(self, document: Document) -> TrainingDocument:
        by_mention = self._mode.learns_by_mention
        if by_mention or not self.method.finds_mentions:
            document = with_names(document, by_mention=by_mention)
        return TrainingDocument(self.architecture.examples(document))

    def find(
        self, featurized: Sequence[Any], infer: Infer, threshold: float
    ) -> list[list[TableRow]]:
        documents: list[list[TableRow]] = []
        for pairs, mentions in self.architecture.scores(featurized, infer, threshold):
            by_pair: dict[Any, list[PairScores]] = defaultdict(list)
            for scores in pairs:
                by_pair[scores.pair].append(scores)
            entities, ids = entity_rows(mentions)
            relations = self._mode.relations(by_pair, self.manifest.labels, threshold, ids)
            documents.append([*relations, *entities])
        return documents

    def explain(self, features: Any, infer: Infer) -> list[AnsweredQuery]:
        """Return each pair that was judged, with its three likeliest labels."""
        [scores] = self.architecture.scores([features], infer, self.thresholds.lowest)
        queries = []
        for pair in scores.pairs:
            answers = zip(self.manifest.labels, pair.probabilities, strict=True)
            query = f"{pair.subject.name} → {pair.object.name}"
            queries.append(AnsweredQuery(query, nlargest(3, answers, key=itemgetter(1))))
        return queries

    def links(self, document: Document, findings: Sequence[Relation]) -> list[Link]:
        keys = found_triples(document, findings)
        return [one.link()._replace(key=key) for one, key in zip(findings, keys, strict=True)]

    def score(self, document: Document, findings: Sequence[Relation]) -> list[Metric]:
        gold, commonest = gold_triples(document), self.manifest.labels[0]
        found = set(found_triples(document, findings))
        guessed = {(*pair, commonest) for pair in named_pairs(with_names(document))}
        rule = f"{commonest} for every pair"
        return [Metric("relations", Score.of(found, gold), rule, Score.of(guessed, gold))]

    def score_other_rows(self, document: Document, rows: Sequence[EntityMention]) -> list[Metric]:
        if self.method.entity_types is None:
            return []
        return score_entities(document, rows, next(iter(self.method.entity_types), None))

    def coverage(self, document: Document, findings: Sequence[Relation]) -> Score:
        related = {(subject, other) for subject, other, _ in gold_triples(document)}
        judged = {(subject, other) for subject, other, _ in found_triples(document, findings)}
        if self.method.one_way:  # The other direction was judged too, and lost.
            judged |= {(other, subject) for subject, other in judged}
        return Score.of(judged, related)

    def _thresholds(self) -> Thresholds:
        if not self.method.find_arguments:
            return Thresholds(self.manifest, [percent / 100 for percent in range(51)])
        lowest = 1 if self.method.has_relatedness_head else 5
        return Thresholds(
            self.manifest,
            grid=[percent / 100 for percent in range(lowest, 96)],
            standard_errors=1 if self.method.has_relatedness_head else 0,
            as_extracted=_without_listed_pairs,
            mode_of=self._candidate_mode,
        )

    def _candidate_mode(self, features: Any) -> str | None:
        return "given" if self.architecture.is_listed(features) else None


def _mode_of(method: Method) -> DocumentMode:
    return SentenceMode(method) if method.sentences else DocumentMode(method)


def _with_entities(method: Method, documents: Sequence[Document]) -> Method:
    """Return the settings with the types and the name rules that labelled `mentions` show."""
    counts = Counter(one.type for row in documents for one in row.mentions or [] if one.type)
    types = [*(method.entity_types or []), *(name for name, _ in counts.most_common())]
    argument_types = argument_types_in(documents)
    for label, own in method.argument_types.items():
        if unknown := sorted({name for pair in own for name in pair} - {*types, ANY_TYPE}):
            raise InputError(f"`method.argument_types` has {unknown[0]!r}, which is no row's type")
        argument_types.setdefault(label, set()).update(own)
    return method.model_copy(
        update={
            "whole_documents": True,
            "entity_types": list(dict.fromkeys(types)),
            "argument_types": {label: sorted(own) for label, own in argument_types.items()},
            "name_rules": name_rules_in(documents) | method.name_rules,
        }
    )


def _without_listed_pairs(document: Document) -> Document:
    return document.model_copy(update={"entity_pairs": None})
