"""The three turns: find the emotions, find each one's causes, then rethink each pair."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ecre_models.emotion_cause.queries import Question

YES = 0.5

Asked = tuple[int, Question]
"""A question, with the index of the document that it is about."""

Ask = Callable[[Sequence[Asked]], Mapping[Asked, Mapping[int, float]]]
"""Answers many questions at once, each with a yes-probability for the clauses in view."""


class Pair(NamedTuple):
    document: int
    emotion: int
    cause: int
    emotion_probability: float
    cause_probability: float
    rethink_probability: float
    score: float


def find_pairs(
    known_emotions: Sequence[Sequence[int] | None], ask: Ask, penalty: float, threshold: float
) -> list[Pair]:
    """The pairs of all documents, for three calls of `ask`.

    `known_emotions` has an item for each document: its emotion clauses, or None to find them.
    """
    emotions = {
        (document, clause): 1.0
        for document, known in enumerate(known_emotions)
        for clause in known or []
    }
    unknown = [document for document, known in enumerate(known_emotions) if known is None]
    for (document, _), answer in ask([(d, Question("emotions")) for d in unknown]).items():
        emotions.update({(document, clause): p for clause, p in answer.items() if p > YES})

    causes = ask([(document, Question("causes_of", emotion)) for document, emotion in emotions])
    # The rethink can only lower a score, so a pair that is already too low is not asked about.
    candidates = [
        (document, emotion, cause, emotion_probability, cause_probability)
        for (document, emotion), emotion_probability in emotions.items()
        for cause, cause_probability in causes[document, Question("causes_of", emotion)].items()
        if cause_probability > YES and emotion_probability * cause_probability > threshold
    ]

    rethought = ask(sorted({(d, Question("emotions_of", cause)) for d, _, cause, *_ in candidates}))
    pairs = []
    for candidate in candidates:
        document, emotion, cause, emotion_probability, cause_probability = candidate
        rethink = rethought[document, Question("emotions_of", cause)][emotion]
        score = (1.0 if rethink > YES else penalty) * emotion_probability * cause_probability
        if score > threshold:
            pairs.append(Pair(*candidate, rethink, score))
    return pairs
