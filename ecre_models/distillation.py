"""A teacher's answers, as examples for a student with fewer layers."""

from array import array
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ecre_models.extractor import Extractor
from ecre_models.packing import Prompt
from ecre_models.task import Answer, Example

Lesson = list[Example]
"""What one document teaches."""

_TEACHERS_SHARE = 0.5


def softened(teacher: Extractor, lessons: Sequence[Lesson]) -> list[Lesson]:
    """Each target moves towards the teacher's answer. An unknown one becomes that answer."""
    answers = iter(teacher.infer([prompt for prompt, _ in chain.from_iterable(lessons)]))
    return [
        [Example(prompt, _mixed(targets, next(answers))) for prompt, targets in lesson]
        for lesson in lessons
    ]


def overheard(teacher: Extractor, passages: Sequence[Any]) -> list[Lesson]:
    """Every question that the teacher asks itself about unlabelled text, with its answer."""
    examples: list[Example] = []

    def infer(prompts: Sequence[Prompt]) -> list[Answer]:
        answers = teacher.infer(prompts)
        examples.extend(Example(p, array("f", a)) for p, a in zip(prompts, answers, strict=True))
        return answers

    for threshold, some in teacher.by_threshold(passages).items():
        teacher.task.find(some, infer, threshold)
    # The questions come turn by turn. Dealt out, each lesson has a document's share of each turn.
    return [examples[n :: len(passages)] for n in range(min(len(passages), len(examples)))]


def _mixed(targets: Sequence[float], answer: Answer) -> Sequence[float]:
    labels = np.where(np.isnan(targets), answer, targets)
    return array("f", _TEACHERS_SHARE * answer + (1 - _TEACHERS_SHARE) * labels)
