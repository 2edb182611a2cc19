"""Puts the cascade's questions about some documents to the network, and keeps its answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ecre_models.nn.inputs import Answer, EncodingCache, Infer
from ecre_models.tasks.emotion_cause.cascade import Asked, KnownEmotions, Pair
from ecre_models.tasks.emotion_cause.questions.architecture import Architecture, Question
from ecre_models.text.windows import Pieces, Window


class WindowAnswer(NamedTuple):
    """The network's answer to one question, for one window of a document."""

    document: int
    question: Question
    window: Window
    probabilities: Answer


class TurnRunner:
    """Answers the questions of every turn about some documents, by running the network."""

    def __init__(self, architecture: Architecture, documents: Sequence[Pieces], infer: Infer):
        self._builders = [architecture.builder(pieces) for pieces in documents]
        self._infer = infer
        self._cache = EncodingCache() if architecture.reuses_encodings else None
        self.answers: list[WindowAnswer] = []
        self.categories: dict[tuple[int, int | None], int] = {}
        """The index of the likeliest category, for each document and emotion of turn 2."""

    def ask(self, questions: Sequence[Asked]) -> dict[Asked, dict[int, float]]:
        """Answer each question with a probability of "yes" for every piece that it covers."""
        answers: dict[Asked, dict[int, float]] = {asked: {} for asked in questions}
        for document, question, (pieces, core), probabilities in self._run(questions):
            own = probabilities[core.start - pieces.start : core.stop - pieces.start]
            answers[document, question].update(zip(core, own.tolist(), strict=True))
            categories = probabilities[len(pieces) :]
            if len(categories):
                self.categories[document, question.about] = int(categories.argmax())
        return answers

    def ask_for_pairs(self, known: KnownEmotions, threshold: float) -> Iterator[Pair]:
        """Run MRC-E2E's one turn, which judges each emotion against the clauses of its window."""
        questions = [(document, Question("pairs")) for document in range(len(known))]
        for document, _, (pieces, core), probabilities in self._run(questions):
            scores, given = probabilities.reshape(len(pieces), -1), known[document]
            for row, column in zip(*(scores > threshold).nonzero(), strict=True):
                emotion = pieces[row]
                if emotion in core and (given is None or emotion in given):
                    yield Pair(document, emotion, pieces[column], scores.item(row, column))

    def _run(self, questions: Sequence[Asked]) -> list[WindowAnswer]:
        asked = [
            (document, question, window, one)
            for document, question in questions
            for one, window in self._builders[document].inputs(question)
        ]
        outputs = self._infer([one for *_, one in asked], self._cache)
        answers = [
            WindowAnswer(document, question, window, answer)
            for (document, question, window, _), answer in zip(asked, outputs, strict=True)
        ]
        self.answers += answers
        return answers
