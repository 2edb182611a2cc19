"""MM-R behind the Task interface."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ecre_models.emotion_cause.arrows import pairs_from
from ecre_models.emotion_cause.cascade import YES, Asked, Cascade, Pair
from ecre_models.emotion_cause.examples import examples_for, negatives_for
from ecre_models.emotion_cause.findings import EmotionCausePair
from ecre_models.emotion_cause.labels import (
    gold_categories,
    gold_links,
    gold_pairs,
    known_emotions,
)
from ecre_models.emotion_cause.queries import Prompter, Question
from ecre_models.emotion_cause.scores import score_by_kind, score_categories, score_pairs
from ecre_models.emotion_cause.settings import ASKS, RECIPES, Method
from ecre_models.emotion_cause.wording import CLAUSE, Queries
from ecre_models.errors import InputError, Skipped
from ecre_models.links import Arrow, End, Exchange, Link
from ecre_models.manifest import Manifest
from ecre_models.metrics import Figure, Score
from ecre_models.records import Document
from ecre_models.task import Answer, Example, Infer, Task
from ecre_models.text.languages import language_of, unused_marks
from ecre_models.text.segments import Segment, clauses_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.encoder import Encoder
    from ecre_models.network import Network


@dataclass(frozen=True, slots=True)
class Passage:
    """The network and the cascade see `pieces`: the clauses, with any very long one cut up."""

    texts: list[str]
    starts: list[int | None]
    """Of the clauses. Flat lists pass between processes many times faster than objects."""

    pieces: Pieces
    known_emotions: list[int] | None

    def clause(self, index: int) -> Segment:
        return Segment(self.texts[index], self.starts[index])


class EmotionCause(Task[Method, Passage, EmotionCausePair]):
    name = "emotion-cause"
    table = "pairs"
    input_columns = ("emotions",)
    label_column = "pairs"
    method_type = Method
    finding_type = EmotionCausePair
    recipes = RECIPES
    leeway = 1

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        super().__init__(manifest, tokenizer)
        written = self.method.queries or Queries().written("en")
        self._queries = queries = {
            kind: getattr(written, kind) for kind in ASKS[self.method.variant]
        }
        fixed = self.method.threshold
        self.thresholds = [p / 100 for p in range(10, 91)] if fixed is None else [fixed]
        self.prompter = Prompter(queries, tokenizer, manifest.max_tokens, len(manifest.labels))
        self._unread = dict.fromkeys(map(ord, self.method.unread_marks or ""), " ")

    @classmethod
    def fit(
        cls, method: Method, documents: Sequence[Document], known: Sequence[str] = ()
    ) -> tuple[Method, list[str]]:
        if not any(document.pairs for document in documents):
            raise InputError("every row's `pairs` is empty; add rows that hold an emotion")
        queries = (method.queries or Queries()).written(language_of(documents))
        unread = unused_marks(documents) if method.unread_marks is None else method.unread_marks
        counts = Counter(p.category for d in documents for p in d.pairs or [] if p.category)
        counts.update(dict.fromkeys(known, 0))
        labels = sorted(counts, key=lambda label: (-counts[label], label))
        fitted = method.model_copy(update={"queries": queries, "unread_marks": unread})
        return fitted, labels if method.categories else []

    @classmethod
    def gold(cls, method: Method, document: Document) -> list[Link]:
        return gold_links(document, clauses_of(document, method.splitter))

    @classmethod
    def columns_for(cls, regions: Sequence[End], arrows: Sequence[Arrow]) -> dict[str, Any]:
        return {"pairs": pairs_from(regions, arrows)}

    @classmethod
    def poses(cls, method: Method) -> Mapping[str, Callable[[Document], Document]]:
        def given(document: Document) -> Document:
            gold = gold_pairs(document, clauses_of(document, method.splitter))
            return document.model_copy(update={"emotions": sorted({e for e, _ in gold})})

        return {"given": given}

    def passage(self, document: Document) -> Passage:
        clauses = clauses_of(document, self.method.splitter)
        texts, starts = [clause.text for clause in clauses], [clause.start for clause in clauses]
        ids = [self.tokenizer.ids(clause.model_text.translate(self._unread)) for clause in clauses]
        pieces = Pieces.cut(ids, self.prompter.longest_piece)
        if not pieces:
            raise Skipped("the text has no words")
        if document.emotions is None:
            return Passage(texts, starts, pieces, None)
        known = known_emotions(document, clauses)
        return Passage(texts, starts, pieces, [p for e in known for p in pieces.of_segment(e)])

    def caveat(self, passage: Passage) -> str | None:
        if passage.known_emotions == []:
            return "`emotions` is empty, so no cause was sought; make it null to find the emotions"
        return None

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.emotion_cause.network import ClauseNetwork

        return ClauseNetwork(encoder, self.method, len(self.manifest.labels))

    def examples(self, document: Document) -> list[Example]:
        passage, clauses = self.passage(document), clauses_of(document, self.method.splitter)
        gold = gold_pairs(document, clauses)
        categories = {
            emotion: [float(label in own) for label in self.manifest.labels]
            for emotion, own in gold_categories(document, clauses).items()
        }
        examples = examples_for(passage.pieces, gold, categories, self.prompter)
        if self.method.negatives:
            examples += negatives_for(passage.pieces, gold, self.prompter)
        return examples

    def find(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> list[list[EmotionCausePair]]:
        categories: dict[tuple[int, int | None], str] = {}
        # A chosen δ can be under 0.5, and then decides alone.
        yes = max(threshold, self.thresholds[0]) if self.method.threshold is None else YES
        cascade = Cascade(partial(self._ask, passages, infer, categories), threshold, yes)
        known = [passage.known_emotions for passage in passages]
        match self.method.variant:
            case "MM-R":
                pairs = cascade.rethought(known, self.method.rethink_penalty)
            case "MM-D":
                pairs = cascade.both_ways(known)
            case "MM":
                pairs = cascade.forward(known)
            case "MRC-E2E":
                pairs = list(self._in_one_turn(passages, infer, threshold))
        # Two clauses that were cut into pieces make one pair, with their pieces' best score.
        best: list[dict[tuple[int, int], EmotionCausePair]] = [{} for _ in passages]
        for pair in sorted(pairs, key=lambda pair: pair.score):
            category = categories.get((pair.document, pair.emotion))
            finding = _finding(passages[pair.document], pair, category)
            best[pair.document][finding.emotion_index, finding.cause_index] = finding
        return [[found[key] for key in sorted(found)] for found in best]

    def explain(self, passage: Passage, infer: Infer) -> list[Exchange]:
        exchanges: list[Exchange] = []
        texts = [passage.texts[clause] for clause in passage.pieces.segments]

        def noting(prompts: Sequence[Any]) -> list[Answer]:
            answers = infer(prompts)
            for prompt, answer in zip(prompts, answers, strict=True):
                seen = texts[prompt.first_piece :][: len(prompt.clause_lengths)]
                quote = "" if prompt.about is None else seen[prompt.about]
                query = self._queries[prompt.turn].replace(CLAUSE, quote, 1)
                if prompt.turn == "pairs":
                    seen = [f"{emotion} → {cause}" for emotion in seen for cause in seen]
                choices = zip([*seen, *self.manifest.labels], answer.tolist(), strict=False)
                exchanges.append(Exchange(query, list(choices)))
            return answers

        self.find([passage], noting, self.manifest.threshold)
        return exchanges

    def score(self, document: Document, findings: Sequence[EmotionCausePair]) -> list[Figure]:
        clauses = clauses_of(document, self.method.splitter)
        found = {(finding.emotion_index, finding.cause_index) for finding in findings}
        gold = gold_pairs(document, clauses)
        figures = score_pairs(found, gold, len(clauses))
        if labels := self.manifest.labels:
            named = {finding.emotion_index: finding.category for finding in findings}
            figures.append(score_categories(named, gold_categories(document, clauses), labels[0]))
        return figures + score_by_kind(found, gold)

    def coverage(self, document: Document, findings: Sequence[EmotionCausePair]) -> Score:
        return self.score(document, findings)[0].model

    def _in_one_turn(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> Iterator[Pair]:
        """Each emotion is judged in one window, against all the clauses there."""
        question, prompter = Question("pairs"), self.prompter
        views = [
            (d, w) for d, p in enumerate(passages) for w in prompter.windows(p.pieces, question)
        ]
        prompts = [prompter.prompt(passages[d].pieces, question, w.pieces) for d, w in views]
        for (document, (pieces, core)), answer in zip(views, infer(prompts), strict=True):
            scores, known = answer.reshape(len(pieces), -1), passages[document].known_emotions
            for row, column in zip(*(scores > threshold).nonzero(), strict=True):
                if (emotion := pieces[row]) in core and (known is None or emotion in known):
                    yield Pair(document, emotion, pieces[column], scores.item(row, column))

    def _ask(
        self,
        passages: Sequence[Passage],
        infer: Infer,
        categories: dict[tuple[int, int | None], str],
        questions: Sequence[Asked],
    ) -> dict[Asked, dict[int, float]]:
        """Answer the cascade, and note in `categories` what turn 2 calls each emotion."""
        views = [
            (document, question, window)
            for document, question in questions
            for window in self.prompter.windows(passages[document].pieces, question)
        ]
        prompts = [self.prompter.prompt(passages[d].pieces, q, w.pieces) for d, q, w in views]
        answers: dict[Asked, dict[int, float]] = {asked: {} for asked in questions}
        for (document, question, window), answer in zip(views, infer(prompts), strict=True):
            probabilities = answer.tolist()
            for piece in window.core:
                answers[document, question][piece] = probabilities[piece - window.pieces.start]
            if chances := probabilities[len(window.pieces) :]:
                best = chances.index(max(chances))
                categories[document, question.about] = self.manifest.labels[best]
        return answers


def _finding(passage: Passage, pair: Pair, category: str | None) -> EmotionCausePair:
    emotion_index = passage.pieces.segments[pair.emotion]
    cause_index = passage.pieces.segments[pair.cause]
    emotion, cause = passage.clause(emotion_index), passage.clause(cause_index)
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
