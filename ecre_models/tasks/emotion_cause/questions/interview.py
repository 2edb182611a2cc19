"""Put the cascade's questions about some documents to the network, and keep what it says."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ecre_models.nn.inputs import Answer, EncodingCache, Infer
from ecre_models.tasks.emotion_cause.cascade import Asked, KnownEmotions, Pair
from ecre_models.tasks.emotion_cause.questions.architecture import Architecture, Question
from ecre_models.text.windows import Pieces, Window


class Reply(NamedTuple):
    """The network's answer to one question, for one window of a document."""

    document: int
    question: Question
    window: Window
    probabilities: Answer


class Interview:
    """One run of the turns over some documents."""

    def __init__(self, architecture: Architecture, documents: Sequence[Pieces], infer: Infer):
        self._builders = [architecture.builder(pieces) for pieces in documents]
        self._infer = infer
        self._cache = EncodingCache() if architecture.reuses_encodings else None
        self.replies: list[Reply] = []
        self.categories: dict[tuple[int, int | None], int] = {}
        """The index of the likeliest category, for each document and emotion of turn 2."""

    def ask(self, questions: Sequence[Asked]) -> dict[Asked, dict[int, float]]:
        """Answer each question with a probability of "yes" for every piece in its view."""
        answers: dict[Asked, dict[int, float]] = {asked: {} for asked in questions}
        for document, question, (pieces, core), probabilities in self._replies(questions):
            own = probabilities[core.start - pieces.start : core.stop - pieces.start]
            answers[document, question].update(zip(core, own.tolist(), strict=True))
            if len(categories := probabilities[len(pieces) :]):
                self.categories[document, question.about] = int(categories.argmax())
        return answers

    def ask_for_pairs(self, known: KnownEmotions, threshold: float) -> Iterator[Pair]:
        """Run MRC-E2E's one turn, which judges each emotion against the clauses of its window."""
        questions = [(document, Question("pairs")) for document in range(len(known))]
        for document, _, (pieces, core), probabilities in self._replies(questions):
            scores, given = probabilities.reshape(len(pieces), -1), known[document]
            for row, column in zip(*(scores > threshold).nonzero(), strict=True):
                if (emotion := pieces[row]) in core and (given is None or emotion in given):
                    yield Pair(document, emotion, pieces[column], scores.item(row, column))

    def _replies(self, questions: Sequence[Asked]) -> list[Reply]:
        asked = [
            (document, question, window, one)
            for document, question in questions
            for one, window in self._builders[document].inputs(question)
        ]
        answers = self._infer([one for *_, one in asked], self._cache)
        replies = [
            Reply(document, question, window, answer)
            for (document, question, window, _), answer in zip(asked, answers, strict=True)
        ]
        self.replies += replies
        return replies
