import math
import pickle

import pytest
import torch

from ecre_models.config import EncoderSettings
from ecre_models.data.records import Document
from ecre_models.extractor import Extractor
from ecre_models.nn.hardware import Hardware
from ecre_models.nn.inputs import count_tokens
from ecre_models.tasks.base import Example, TrainingDocument
from ecre_models.training.distillation import pseudo_labelled, with_soft_targets
from ecre_models.training.from_model import student_of
from ray_jobs.io.storage import Location, open_model
from tests import tiny


@pytest.fixture(params=["emotion_model", "relation_model"])
def checkpoint(request):
    return open_model(Location.parse(request.getfixturevalue(request.param)))


@pytest.fixture
def teacher(checkpoint):
    return Extractor.load(checkpoint, Hardware.choose("cpu", "fp32"))


@pytest.fixture
def documents(teacher):
    return [Document.from_row(row) for row in tiny.labelled(teacher.task.name, 6)]


def test_a_target_is_halfway_to_the_teachers_answer_or_else_that_answer(teacher, documents):
    model_input, targets = teacher.task.training_document(documents[0]).examples[0]
    [answer] = teacher.infer([model_input])
    document = TrainingDocument([Example(model_input, [math.nan, 1.0, 0.0, *targets[3:]])], print)
    [([mixed], draw_negatives)] = with_soft_targets(teacher, [document])
    assert draw_negatives is print
    assert mixed.targets[:3] == pytest.approx([answer[0], (answer[1] + 1) / 2, answer[2] / 2])


def test_unlabelled_text_teaches_every_turn_with_the_teachers_answers(teacher, documents):
    taught = pseudo_labelled(teacher, [teacher.task.read(document) for document in documents])
    examples = [example for one in taught for example in one.examples]
    assert len(taught) == len(documents)
    assert {model_input.turn for model_input, _ in examples} == set(teacher.infer.seconds)
    assert len(teacher.infer.seconds) > 1
    assert sum(count_tokens(e.input for e in one.examples) for one in taught) == (
        teacher.infer.tokens.total()
    )
    assert b"torch" not in pickle.dumps(taught)
    answers = teacher.infer([model_input for model_input, _ in examples])
    for (_, targets), answer in zip(examples, answers, strict=True):
        assert targets == pytest.approx(answer, abs=1e-4)


def test_a_student_starts_with_the_teachers_heads_and_first_layers(
    checkpoint, teacher, documents, tmp_path
):
    student = student_of(checkpoint, documents, [], EncoderSettings(), seed=0)
    stored = open_model(Location.parse(tiny.save(student, tmp_path)))
    ours = Extractor.load(stored, teacher.hardware, trainable=True).network.state_dict()
    theirs = Extractor.load(checkpoint, teacher.hardware, trainable=True).network.state_dict()
    assert set(ours) == {name for name in theirs if ".layer.1." not in name} < set(theirs)
    assert all(torch.equal(weights, theirs[name]) for name, weights in ours.items())
    assert stored.manifest.labels == checkpoint.manifest.labels
