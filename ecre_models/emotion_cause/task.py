"""MM-R behind the Task interface."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ecre_models.emotion_cause.cascade import Asked, Pair, find_pairs
from ecre_models.emotion_cause.examples import examples_for
from ecre_models.emotion_cause.labels import check_index, gold_pairs, score_pairs
from ecre_models.emotion_cause.queries import CHINESE, ENGLISH, Prompter
from ecre_models.emotion_cause.settings import RECIPES, Method
from ecre_models.errors import InputError, Skipped
from ecre_models.manifest import Manifest
from ecre_models.metrics import Figure
from ecre_models.records import Document
from ecre_models.task import Example, Finding, Infer, Task
from ecre_models.text.languages import language_of
from ecre_models.text.segments import Segment, clauses_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.encoder import Encoder
    from ecre_models.network import Network


class EmotionCausePair(Finding):
    emotion_index: int
    cause_index: int
    emotion_text: str
    cause_text: str
    emotion_start: int | None
    emotion_end: int | None
    cause_start: int | None
    cause_end: int | None
    category: str | None = None
    emotion_probability: float
    cause_probability: float
    rethink_probability: float
    score: float


@dataclass(frozen=True, slots=True)
class Passage:
    """The network and the cascade see `pieces`: the clauses, with any very long one cut up."""

    clauses: list[Segment]
    pieces: Pieces
    known_emotions: list[int] | None


class EmotionCause(Task[Method, Passage, EmotionCausePair]):
    name = "emotion-cause"
    table = "pairs"
    input_columns = ("emotions",)
    label_column = "pairs"
    method_type = Method
    finding_type = EmotionCausePair
    recipes = RECIPES
    thresholds = (0.5,)

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        super().__init__(manifest, tokenizer)
        self.prompter = Prompter(self.method.queries or ENGLISH, tokenizer, manifest.max_tokens)

    @classmethod
    def fit(cls, method: Method, documents: Sequence[Document]) -> tuple[Method, list[str]]:
        if not any(document.pairs for document in documents):
            raise InputError("every row's `pairs` is empty; add rows that hold an emotion")
        queries = method.queries or (CHINESE if language_of(documents) == "zh" else ENGLISH)
        return method.model_copy(update={"queries": queries}), []

    def passage(self, document: Document) -> Passage:
        clauses = clauses_of(document, self.method.splitter)
        encodings = self.tokenizer.encode([clause.text for clause in clauses])
        pieces = Pieces.cut([encoding.ids for encoding in encodings], self.prompter.longest_piece)
        if not pieces:
            raise Skipped("the text has no words")
        if document.emotions is None:
            return Passage(clauses, pieces, None)
        known = [check_index(f"emotions.{n}", e, clauses) for n, e in enumerate(document.emotions)]
        return Passage(clauses, pieces, [piece for e in known for piece in pieces.of_segment(e)])

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.emotion_cause.network import ClauseNetwork

        return ClauseNetwork(encoder, self.method.marked_distance)

    def examples(self, document: Document) -> list[Example]:
        passage = self.passage(document)
        return examples_for(passage.pieces, gold_pairs(document, passage.clauses), self.prompter)

    def find(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> list[list[EmotionCausePair]]:
        pairs = find_pairs(
            [passage.known_emotions for passage in passages],
            partial(self._ask, passages, infer),
            self.method.rethink_penalty,
            threshold,
        )
        # Two clauses that were cut into pieces make one pair, with their pieces' best score.
        best: list[dict[tuple[int, int], EmotionCausePair]] = [{} for _ in passages]
        for pair in sorted(pairs, key=lambda pair: pair.score):
            finding = _finding(passages[pair.document], pair)
            best[pair.document][finding.emotion_index, finding.cause_index] = finding
        return [[found[key] for key in sorted(found)] for found in best]

    def score(self, document: Document, findings: Sequence[EmotionCausePair]) -> list[Figure]:
        clauses = clauses_of(document, self.method.splitter)
        found = {(finding.emotion_index, finding.cause_index) for finding in findings}
        return score_pairs(found, gold_pairs(document, clauses), len(clauses))

    def _ask(
        self, passages: Sequence[Passage], infer: Infer, questions: Sequence[Asked]
    ) -> dict[Asked, dict[int, float]]:
        views = [
            (document, question, window)
            for document, question in questions
            for window in self.prompter.windows(passages[document].pieces, question)
        ]
        prompts = [self.prompter.prompt(passages[d].pieces, q, w.pieces) for d, q, w in views]
        answers: dict[Asked, dict[int, float]] = {asked: {} for asked in questions}
        for (document, question, window), probabilities in zip(views, infer(prompts), strict=True):
            for piece in window.core:
                answers[document, question][piece] = probabilities[piece - window.pieces.start]
        return answers


def _finding(passage: Passage, pair: Pair) -> EmotionCausePair:
    emotion_index = passage.pieces.segments[pair.emotion]
    cause_index = passage.pieces.segments[pair.cause]
    emotion, cause = passage.clauses[emotion_index], passage.clauses[cause_index]
    return EmotionCausePair(
        emotion_index=emotion_index,
        cause_index=cause_index,
        emotion_text=emotion.text,
        cause_text=cause.text,
        emotion_start=emotion.start,
        emotion_end=emotion.end,
        cause_start=cause.start,
        cause_end=cause.end,
        emotion_probability=pair.emotion_probability,
        cause_probability=pair.cause_probability,
        rethink_probability=pair.rethink_probability,
        score=pair.score,
    )
