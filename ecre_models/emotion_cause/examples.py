"""The parts of the loss: the questions that a labelled document can answer."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from itertools import product

from ecre_models.emotion_cause.labels import Pairs
from ecre_models.emotion_cause.queries import Prompter, Question
from ecre_models.task import UNKNOWN, Example
from ecre_models.text.windows import Pieces

_NEAR = 2
"""Turn 2's wrong causes are mostly within this many clauses of the emotion."""

_Yes = int | tuple[int, int]
"""A clause, or for the pair query an emotion and its cause."""


def examples_for(
    pieces: Pieces, gold: Pairs, categories: Mapping[int, Sequence[float]], prompter: Prompter
) -> list[Example]:
    """The static queries, a cause query for each emotion, and an emotion query for each cause.

    `categories` has the targets of each emotion clause whose category is known.
    """
    answers: dict[Question, set[_Yes]] = defaultdict(set)
    answers[Question("emotions")] = {emotion for emotion, _ in gold}
    answers[Question("causes")] = {cause for _, cause in gold}
    answers[Question("pairs")] = set(gold)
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

    One is the first query on the text with its emotions cut out. The other, chosen at random,
    is turn 2 on a clause that is no emotion, or turn 3 on a near one that is no cause.
    """
    emotions, causes = {emotion for emotion, _ in gold}, {cause for _, cause in gold}
    near = {emotion + step for emotion in emotions for step in range(-_NEAR, _NEAR + 1)} - causes
    calm = [piece for piece, clause in enumerate(pieces.segments) if clause not in emotions]
    examples = []
    if emotions and calm:
        rest = Pieces.cut([pieces.tokens(range(p, p + 1)) for p in calm], pieces.longest)
        examples += _examples(rest, Question(prompter.kinds[0]), prompter)
    wrong_emotions = [Question("causes_of", piece) for piece in calm]
    wrong_causes = [Question("emotions_of", p) for p, c in enumerate(pieces.segments) if c in near]
    wrong = [questions for questions in (wrong_emotions, wrong_causes) if questions]
    if kinds := [questions for questions in wrong if questions[0].kind in prompter.kinds]:
        rng = random.Random(sum(pieces.token_ids))
        for _ in emotions or [None]:
            examples += _examples(pieces, rng.choice(rng.choice(kinds)), prompter)
    return examples


def _examples(
    pieces: Pieces,
    question: Question,
    prompter: Prompter,
    yes: Set[_Yes] = frozenset(),
    category: Sequence[float] | None = None,
) -> list[Example]:
    examples = []
    for window in prompter.windows(pieces, question) if question.kind in prompter.kinds else []:
        prompt = prompter.prompt(pieces, question, window.pieces)
        clauses = [pieces.segments[piece] for piece in window.pieces]
        outputs = product(clauses, clauses) if question.kind == "pairs" else clauses
        targets = [float(output in yes) for output in outputs]
        targets += category or [UNKNOWN] * (prompt.outputs - len(targets))
        examples.append(Example(prompt, targets))
    return examples
