"""The three parts of the loss: the questions that a labelled document can answer."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from ecre_models.emotion_cause.labels import Pairs
from ecre_models.emotion_cause.queries import Prompter, Question
from ecre_models.task import UNKNOWN, Example
from ecre_models.text.windows import Pieces

_NEAR = 2
"""Turn 2's wrong causes are mostly within this many clauses of the emotion."""


def examples_for(
    pieces: Pieces, gold: Pairs, categories: Mapping[int, Sequence[float]], prompter: Prompter
) -> list[Example]:
    """The emotion query, a cause query for each emotion, and an emotion query for each cause.

    `categories` has the targets of each emotion clause whose category is known.
    """
    answers: dict[Question, set[int]] = defaultdict(set)
    answers[Question("emotions")] = {emotion for emotion, _ in gold}
    for emotion, cause in sorted(gold):
        for piece in pieces.of_segment(emotion):
            answers[Question("causes_of", piece)].add(cause)
        for piece in pieces.of_segment(cause):
            answers[Question("emotions_of", piece)].add(emotion)
    examples = []
    for question, yes in answers.items():
        category = None
        if question.kind == "causes_of" and question.about is not None:
            category = categories.get(pieces.segments[question.about])
        examples += _examples(pieces, question, prompter, yes, category)
    return examples


def negatives_for(pieces: Pieces, gold: Pairs, prompter: Prompter) -> list[Example]:
    """Questions whose answer is "none", which a benchmark's labels never ask.

    One is the emotion query on the text with its emotions cut out. The other, chosen at random,
    is turn 2 on a clause that is no emotion, or turn 3 on a near one that is no cause.
    """
    emotions, causes = {emotion for emotion, _ in gold}, {cause for _, cause in gold}
    near = {emotion + step for emotion in emotions for step in range(-_NEAR, _NEAR + 1)} - causes
    calm = [piece for piece, clause in enumerate(pieces.segments) if clause not in emotions]
    examples = []
    if emotions and calm:
        rest = Pieces.cut([pieces.tokens(range(p, p + 1)) for p in calm], pieces.longest)
        examples += _examples(rest, Question("emotions"), prompter)
    wrong_emotions = [Question("causes_of", piece) for piece in calm]
    wrong_causes = [Question("emotions_of", p) for p, c in enumerate(pieces.segments) if c in near]
    if kinds := [questions for questions in (wrong_emotions, wrong_causes) if questions]:
        rng = random.Random(sum(pieces.token_ids))
        for _ in emotions or [None]:
            examples += _examples(pieces, rng.choice(rng.choice(kinds)), prompter)
    return examples


def _examples(
    pieces: Pieces,
    question: Question,
    prompter: Prompter,
    yes: Set[int] = frozenset(),
    category: Sequence[float] | None = None,
) -> list[Example]:
    examples = []
    for window in prompter.windows(pieces, question):
        prompt = prompter.prompt(pieces, question, window.pieces)
        targets = [float(pieces.segments[piece] in yes) for piece in window.pieces]
        targets += category or [UNKNOWN] * (prompt.outputs - len(targets))
        examples.append(Example(prompt, targets))
    return examples
