"""The three parts of the loss: the questions that a labelled document can answer."""

from collections import defaultdict

from ecre_models.emotion_cause.labels import Pairs
from ecre_models.emotion_cause.queries import Prompter, Question
from ecre_models.task import Example
from ecre_models.text.windows import Pieces


def examples_for(pieces: Pieces, gold: Pairs, prompter: Prompter) -> list[Example]:
    """The emotion query, a cause query for each emotion, and an emotion query for each cause."""
    answers: dict[Question, set[int]] = defaultdict(set)
    answers[Question("emotions")] = {emotion for emotion, _ in gold}
    for emotion, cause in sorted(gold):
        for piece in pieces.of_segment(emotion):
            answers[Question("causes_of", piece)].add(cause)
        for piece in pieces.of_segment(cause):
            answers[Question("emotions_of", piece)].add(emotion)
    return [
        Example(
            prompter.prompt(pieces, question, window.pieces),
            [float(pieces.segments[piece] in yes) for piece in window.pieces],
        )
        for question, yes in answers.items()
        for window in prompter.windows(pieces, question)
    ]
