"""A teacher's answers, as training data for a student with fewer layers."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecre_models.extractor import Extractor
from ecre_models.nn.inputs import (
    Answer,
    EncodingCache,
    ModelInput,
    distinct_sequences,
    group_by_sequence,
)
from ecre_models.tasks.base import Example, TrainingDocument

_TEACHERS_SHARE = 0.5
_MOST_SEQUENCES = 4
"""A question about more windows is not learned, since their gradients would be held at once."""


def with_soft_targets(
    teacher: Extractor, documents: Sequence[TrainingDocument]
) -> list[TrainingDocument]:
    """Move each target towards the teacher's answer. An unknown target becomes that answer.

    The negatives that are drawn during training keep their labels.
    """
    inputs = [example.input for document in documents for example in document.examples]
    answers = iter(teacher.infer(inputs))
    soft_documents = []
    for document in documents:
        examples = [
            Example(one, _mix(targets, next(answers))) for one, targets in document.examples
        ]
        soft_documents.append(document._replace(examples=examples))
    return soft_documents


def pseudo_labelled(teacher: Extractor, featurized: Sequence[Any]) -> list[TrainingDocument]:
    """Return every question that the teacher asks about unlabelled text, with its answer."""
    examples: list[Example] = []

    def record(inputs: Sequence[ModelInput], cache: EncodingCache | None = None) -> list[Answer]:
        answers = teacher.infer(inputs, cache)
        for one, answer in zip(inputs, answers, strict=True):
            if len(distinct_sequences([one])) <= _MOST_SEQUENCES:
                examples.append(Example(one, array("f", answer)))
        return answers

    for threshold, group in teacher.by_threshold(featurized).items():
        teacher.task.find(group, record, threshold)
    # The inputs come one kind of question after another. They are dealt out so that each training
    # document has its share of every kind, but inputs that share an encoding stay together.
    groups = group_by_sequence([example.input for example in examples])
    count = min(len(featurized), len(groups))
    return [
        TrainingDocument([examples[index] for group in groups[n::count] for index in group])
        for n in range(count)
    ]


def _mix(targets: ArrayLike, answer: Answer) -> Sequence[float]:
    labels = np.where(np.isnan(targets), answer, targets)
    return array("f", _TEACHERS_SHARE * answer + (1 - _TEACHERS_SHARE) * labels)
