"""MM-R's turns: find the emotions, find each one's causes, and then rethink each pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ecre_models.tasks.emotion_cause.questions.architecture import Question

YES = 0.5

Asked = tuple[int, Question]
"""A question, with the index of the document that it is about."""

Ask = Callable[[Sequence[Asked]], Mapping[Asked, Mapping[int, float]]]
"""A function that answers many questions at once, with each clause's probability of "yes"."""

KnownEmotions = Sequence[Sequence[int] | None]
"""An item for each document: its emotion clauses, or None to find them."""


class Pair(NamedTuple):
    """An emotion and a cause in one document, with their score and each turn's probability."""

    document: int
    emotion: int
    cause: int
    score: float
    emotion_probability: float | None = None
    cause_probability: float | None = None
    rethink_probability: float | None = None


@dataclass(frozen=True)
class Cascade:
    """Runs the turns of MM-R or a variant. Each turn is one call of `ask`, for all documents.

    A later turn can only lower a score, so a pair that is already too low is not asked about.
    """

    ask: Ask
    threshold: float
    yes: float = YES

    def forward(self, known: KnownEmotions) -> list[Pair]:
        """Run MM, which is turns 1 and 2."""
        emotions = {(d, clause): 1.0 for d, own in enumerate(known) for clause in own or []}
        unknown = [(d, Question("emotions")) for d, own in enumerate(known) if own is None]
        for (document, _), answer in self.ask(unknown).items():
            emotions.update({(document, clause): p for clause, p in answer.items() if p > self.yes})

        causes = self.ask([(d, Question("causes_of", emotion)) for d, emotion in emotions])
        return self._kept(
            [
                Pair(d, emotion, cause, p_emotion * p_cause, p_emotion, p_cause)
                for (d, emotion), p_emotion in emotions.items()
                for cause, p_cause in causes[d, Question("causes_of", emotion)].items()
                if p_cause > self.yes
            ]
        )

    def rethought(self, known: KnownEmotions, penalty: float) -> list[Pair]:
        """Run MM-R, in which a pair pays the penalty unless turn 3 confirms its emotion."""
        pairs = []
        for pair, rethink in self._ask_in_reverse(self.forward(known)):
            score = (1.0 if rethink > YES else penalty) * pair.score
            pairs.append(pair._replace(score=score, rethink_probability=rethink))
        return self._kept(pairs)

    def both_ways(self, known: KnownEmotions) -> list[Pair]:
        """Run MM-D, which keeps a pair if it is also found cause first, with the lower score."""
        forward, static = self.forward(known), Question("causes")
        causes = self.ask(sorted({(pair.document, static) for pair in forward}))
        likely = [pair for pair in forward if causes[pair.document, static][pair.cause] > self.yes]
        pairs = []
        for pair, p_emotion in self._ask_in_reverse(likely):
            if p_emotion > self.yes:
                score = min(pair.score, causes[pair.document, static][pair.cause] * p_emotion)
                pairs.append(pair._replace(score=score, rethink_probability=p_emotion))
        return self._kept(pairs)

    def _ask_in_reverse(self, pairs: Sequence[Pair]) -> list[tuple[Pair, float]]:
        """Return each pair with the probability of its emotion, given its cause."""
        asked = [(pair.document, Question("emotions_of", pair.cause)) for pair in pairs]
        answers = self.ask(sorted(set(asked)))
        return [(pair, answers[own][pair.emotion]) for pair, own in zip(pairs, asked, strict=True)]

    def _kept(self, pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in pairs if pair.score > self.threshold]
