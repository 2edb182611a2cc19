"""Training examples: the questions that a labelled document can answer, with their targets."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import product

from ecre_models.tasks.base import UNKNOWN, Example
from ecre_models.tasks.emotion_cause.labels.gold import Pairs
from ecre_models.tasks.emotion_cause.queries import Kind
from ecre_models.tasks.emotion_cause.questions.architecture import InputBuilder, Question
from ecre_models.text.windows import Pieces

_NEAR = 2
"""Turn 2's wrong causes are mostly within this many clauses of the emotion."""

_Yes = int | tuple[int, int]
"""What a question answers yes for: a clause, or for the pair query an emotion and its cause."""


def labelled_examples(
    builder: InputBuilder,
    kinds: Sequence[Kind],
    gold: Pairs,
    categories: Mapping[int, Sequence[float]],
) -> list[Example]:
    """Return the static questions, turn 2 for each gold emotion, and turn 3 for each gold cause.

    `categories` has the targets of each emotion clause whose category is known.
    """
    pieces = builder.pieces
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
        if question.kind in kinds:
            examples += examples_of(builder, question, yes, category)
    return examples


def examples_of(
    builder: InputBuilder,
    question: Question,
    yes: Set[_Yes] = frozenset(),
    category: Sequence[float] | None = None,
) -> list[Example]:
    """Return the examples for one question, whose answer is yes for the clauses in `yes`."""
    examples = []
    for one, window in builder.inputs(question):
        clauses = [builder.pieces.segments[piece] for piece in window.pieces]
        outputs = product(clauses, clauses) if question.kind == "pairs" else clauses
        targets = [float(output in yes) for output in outputs]
        targets += category or [UNKNOWN] * (one.outputs - len(targets))
        examples.append(Example(one, targets))
    return examples


def near_non_causes(pieces: Pieces, gold: Pairs) -> list[int]:
    """Return the pieces that are close to an emotion, and are the cause of none."""
    steps = range(-_NEAR, _NEAR + 1)
    near = {emotion + step for emotion, _ in gold for step in steps}
    near -= {cause for _, cause in gold}
    return [piece for piece, clause in enumerate(pieces.segments) if clause in near]


def excerpt(pieces: Pieces, chosen: Iterable[int]) -> Pieces:
    """Return some pieces as a document of their own, in which each piece is a clause."""
    tokens = [pieces.tokens(range(piece, piece + 1)) for piece in chosen]
    return Pieces.cut(tokens, pieces.longest)
