"""The emotion-cause task, which puts MM-R behind the `Task` interface."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ecre_models.data.links import End, LabelStudioRelation, Link
from ecre_models.data.records import Document
from ecre_models.errors import InputError, Skipped
from ecre_models.evaluation.metrics import Metric, Score
from ecre_models.evaluation.thresholds import Thresholds
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.abilities import (
    AnsweredQuery,
    CandidateMode,
    Explains,
    HasCandidateModes,
    ImportsLabels,
)
from ecre_models.tasks.base import Task, TrainingDocument
from ecre_models.tasks.emotion_cause.cascade import YES, Cascade, Pair
from ecre_models.tasks.emotion_cause.config import RECIPES, Method
from ecre_models.tasks.emotion_cause.findings import EmotionCausePair
from ecre_models.tasks.emotion_cause.labels.gold import (
    gold_categories,
    gold_links,
    gold_pairs,
    known_emotions,
)
from ecre_models.tasks.emotion_cause.labels.label_studio import pairs_from
from ecre_models.tasks.emotion_cause.metrics import score_by_kind, score_categories, score_pairs
from ecre_models.tasks.emotion_cause.per_query.architecture import PerQuery
from ecre_models.tasks.emotion_cause.queries import CLAUSE, Queries
from ecre_models.tasks.emotion_cause.questions.architecture import Architecture
from ecre_models.tasks.emotion_cause.questions.examples import labelled_examples
from ecre_models.tasks.emotion_cause.questions.runner import TurnRunner
from ecre_models.tasks.emotion_cause.read_once.architecture import ReadOnce
from ecre_models.text.languages import language_of, unused_marks
from ecre_models.text.segments import Segment, clauses_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network


@dataclass(frozen=True, slots=True)
class ClauseFeatures:
    """A document's clauses and their tokens.

    The network and the cascade see `pieces`, which are the clauses with any very long one cut up.
    """

    texts: list[str]
    starts: list[int | None]
    """Both describe the clauses. Flat lists pass between processes much faster than objects."""

    pieces: Pieces
    known_emotions: list[int] | None
    """The pieces of the row's `emotions`, or None if the model has to find them."""

    def clause(self, index: int) -> Segment:
        """Return one clause, with its offset in the row's text."""
        return Segment(self.texts[index], self.starts[index])


class EmotionCause(
    Task[Method, ClauseFeatures, EmotionCausePair], Explains, ImportsLabels, HasCandidateModes
):
    """Finds the emotions in a document, and the clauses that cause them."""

    name = "emotion-cause"
    input_columns = ("emotions",)
    label_column = "pairs"
    method_type = Method
    finding_type = EmotionCausePair
    recipes = RECIPES

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        super().__init__(manifest, tokenizer)
        architecture = ReadOnce if self.method.read_once else PerQuery
        self.architecture: Architecture = architecture(self.method, manifest, tokenizer)
        fixed = self.method.threshold
        grid = [percent / 100 for percent in range(10, 91)] if fixed is None else [fixed]
        self.thresholds = Thresholds(manifest, grid, standard_errors=1)
        self._unread = dict.fromkeys(map(ord, self.method.unread_marks or ""), " ")

    @classmethod
    def infer_config(
        cls, method: Method, documents: Sequence[Document], known: Sequence[str] = ()
    ) -> tuple[Method, list[str]]:
        if not any(document.pairs for document in documents):
            raise InputError("every row's `pairs` is empty; add rows that hold an emotion")
        inferred: dict[str, object] = {}
        if not method.read_once:
            inferred["queries"] = (method.queries or Queries()).written(language_of(documents))
        if method.unread_marks is None:
            splitter = method.splitter
            endings = splitter.marks + splitter.ascii_marks if method.read_once else ""
            inferred["unread_marks"] = unused_marks(documents, endings)
        counts = Counter(p.category for d in documents for p in d.pairs or [] if p.category)
        counts.update(dict.fromkeys(known, 0))
        labels = sorted(counts, key=lambda label: (-counts[label], label))
        return method.model_copy(update=inferred), labels if method.categories else []

    @classmethod
    def gold(cls, method: Method, document: Document) -> list[Link]:
        return gold_links(document, clauses_of(document, method.splitter))

    @classmethod
    def label_columns(
        cls, regions: Sequence[End], drawn: Sequence[LabelStudioRelation]
    ) -> dict[str, Any]:
        return {"pairs": pairs_from(regions, drawn)}

    @classmethod
    def candidate_modes(cls, method: Method) -> Mapping[str, CandidateMode]:
        def given(document: Document) -> Document:
            gold = gold_pairs(document, clauses_of(document, method.splitter))
            return document.model_copy(update={"emotions": sorted({e for e, _ in gold})})

        return {"given": given}

    def featurize(self, document: Document) -> ClauseFeatures:
        clauses = clauses_of(document, self.method.splitter)
        texts, starts = [clause.text for clause in clauses], [clause.start for clause in clauses]
        ids = self.architecture.tokenize(document, clauses, self._ids_of)
        pieces = Pieces.cut(ids, self.architecture.longest_piece)
        if not pieces:
            raise Skipped("the text has no words")
        if document.emotions is None:
            return ClauseFeatures(texts, starts, pieces, None)
        known = known_emotions(document, clauses)
        return ClauseFeatures(
            texts, starts, pieces, [p for e in known for p in pieces.of_segment(e)]
        )

    def segments(self, document: Document) -> list[Segment]:
        return clauses_of(document, self.method.splitter)

    def caveat(self, features: ClauseFeatures) -> str | None:
        if features.known_emotions == []:
            return "`emotions` is empty, so no cause was sought; make it null to find the emotions"
        return None

    def network(self, encoder: Encoder) -> Network:
        return self.architecture.network(encoder)

    def training_document(self, document: Document) -> TrainingDocument:
        architecture, clauses = self.architecture, clauses_of(document, self.method.splitter)
        builder = architecture.builder(self.featurize(document).pieces)
        gold = gold_pairs(document, clauses)
        categories = {
            emotion: [float(label in own) for label in self.manifest.labels]
            for emotion, own in gold_categories(document, clauses).items()
        }
        examples = labelled_examples(builder, architecture.kinds, gold, categories)
        if not self.method.negatives:
            return TrainingDocument(examples)
        return TrainingDocument(examples, partial(architecture.draw_negatives, builder, gold))

    def find(
        self, featurized: Sequence[ClauseFeatures], infer: Infer, threshold: float
    ) -> list[list[EmotionCausePair]]:
        runner = TurnRunner(self.architecture, [features.pieces for features in featurized], infer)
        pairs = self._pairs(runner, featurized, threshold)
        # Two clauses that were cut into pieces make one pair, with their pieces' best score.
        best: list[dict[tuple[int, int], EmotionCausePair]] = [{} for _ in featurized]
        for pair in sorted(pairs, key=lambda pair: pair.score):
            label = runner.categories.get((pair.document, pair.emotion))
            category = None if label is None else self.manifest.labels[label]
            finding = _finding(featurized[pair.document], pair, category)
            best[pair.document][finding.emotion_index, finding.cause_index] = finding
        return [[found[key] for key in sorted(found)] for found in best]

    def explain(self, features: ClauseFeatures, infer: Infer) -> list[AnsweredQuery]:
        runner = TurnRunner(self.architecture, [features.pieces], infer)
        self._pairs(runner, [features], self.manifest.threshold)
        texts = [features.texts[clause] for clause in features.pieces.segments]
        queries = []
        for _, (kind, about), window, probabilities in runner.answers:
            quote = "" if about is None else texts[about]
            choices = [texts[piece] for piece in window.pieces]
            if kind == "pairs":
                choices = [f"{emotion} → {cause}" for emotion in choices for cause in choices]
            # Only turn 2 has outputs for the categories.
            answers = zip([*choices, *self.manifest.labels], probabilities.tolist(), strict=False)
            query = self.architecture.query(kind).replace(CLAUSE, quote, 1)
            queries.append(AnsweredQuery(query, list(answers)))
        return queries

    def score(self, document: Document, findings: Sequence[EmotionCausePair]) -> list[Metric]:
        clauses = clauses_of(document, self.method.splitter)
        found = {(finding.emotion_index, finding.cause_index) for finding in findings}
        gold = gold_pairs(document, clauses)
        metrics = score_pairs(found, gold, len(clauses))
        if labels := self.manifest.labels:
            named = {finding.emotion_index: finding.category for finding in findings}
            metrics.append(score_categories(named, gold_categories(document, clauses), labels[0]))
        return metrics + score_by_kind(found, gold)

    def coverage(self, document: Document, findings: Sequence[EmotionCausePair]) -> Score:
        return self.score(document, findings)[0].model

    def _ids_of(self, text: str) -> list[int]:
        return self.tokenizer.ids(text, self._unread)

    def _pairs(
        self, runner: TurnRunner, featurized: Sequence[ClauseFeatures], threshold: float
    ) -> list[Pair]:
        """Run the variant's turns, and return the pairs of pieces that score over the threshold."""
        # A chosen δ can be under 0.5, and then decides alone.
        yes = max(threshold, self.thresholds.lowest) if self.method.threshold is None else YES
        cascade = Cascade(runner.ask, threshold, yes)
        known = [features.known_emotions for features in featurized]
        match self.method.variant:
            case "MM-R":
                return cascade.rethought(known, self.method.rethink_penalty)
            case "MM-D":
                return cascade.both_ways(known)
            case "MM":
                return cascade.forward(known)
            case "MRC-E2E":
                return list(runner.ask_for_pairs(known, threshold))


def _finding(features: ClauseFeatures, pair: Pair, category: str | None) -> EmotionCausePair:
    emotion_index = features.pieces.segments[pair.emotion]
    cause_index = features.pieces.segments[pair.cause]
    emotion, cause = features.clause(emotion_index), features.clause(cause_index)
    return EmotionCausePair(
        emotion_index=emotion_index,
        cause_index=cause_index,
        emotion_text=emotion.text,
        cause_text=cause.text,
        emotion_start=emotion.start,
        emotion_end=emotion.end,
        cause_start=cause.start,
        cause_end=cause.end,
        category=category,
        emotion_probability=pair.emotion_probability,
        cause_probability=pair.cause_probability,
        rethink_probability=pair.rethink_probability,
        score=pair.score,
    )
