"""What the task does with labels and settings, whichever architecture it has."""

import pytest

from ecre_models.data.records import Document
from ecre_models.errors import Rejected
from ecre_models.tasks.emotion_cause import EmotionCause
from ecre_models.tasks.emotion_cause.config import Method
from tests import tiny


@pytest.fixture(scope="module")
def task(encoder):
    return tiny.untrained_model("emotion-cause", encoder, recipe="paper").task


def test_span_labels_teach_what_indexes_do(task):
    spans = {"emotion_start": 19, "emotion_end": 23, "cause_start": 0, "cause_end": 10}
    raw = Document.from_row({"text": "tea, rain. she was glad", "pairs": [spans]})
    indexes = [{"emotion": 2, "cause": 0}, {"emotion": 2, "cause": 1}]
    split = Document.from_row({"clauses": ["tea", "rain", "she was glad"], "pairs": indexes})
    assert task.training_document(raw).examples == task.training_document(split).examples


@pytest.mark.parametrize(
    ("words", "pair", "message"),
    [
        ({"clauses": ["tea"]}, {"emotion": 0, "cause": 1}, r"`pairs.0.cause` is 1.* 0 to 0"),
        ({"clauses": ["tea"]}, {"emotion": -1, "cause": 0}, r"`pairs.0.emotion` is -1"),
        ({"text": "tea"}, {"emotion": 0, "cause": 0}, "span of `text`"),
        ({"text": "tea"}, {"emotion_start": 0, "emotion_end": 9}, "no clause of `text`"),
    ],
)
def test_labels_that_do_not_fit_are_rejected(task, words, pair, message):
    with pytest.raises(Rejected, match=message):
        task.training_document(Document.from_row(words | {"pairs": [pair]}))


@pytest.mark.parametrize(
    ("text", "queries", "expected"),
    [
        ("她很高兴", None, "这是{c}对应的原因子句吗？"),
        ("她很高兴", {"style": "pseudo"}, "{c}；原因？"),
        ("she is glad", {"emotions": "Who?"}, "Is it a cause clause corresponding to {c}?"),
        ("she is glad", {"style": "structured"}, "emotion:{c};cause:_"),
        ("she is glad", {"style": "pseudo", "causes_of": "Why {c}?"}, "Why {c}?"),
    ],
)
def test_queries_are_the_users_or_in_the_datas_language(text, queries, expected):
    document = Document.from_row({"clauses": [text], "pairs": [{"emotion": 0, "cause": 0}]})
    written = EmotionCause.infer_config(Method(queries=queries), [document])[0].queries
    assert written.causes_of == expected
    with pytest.raises(ValueError, match="come from a trained model"):
        Method(queries=written.model_dump() | {"style": "pseudo"})


def test_the_labels_can_give_the_emotions(task):
    spans = {"emotion_start": 5, "emotion_end": 9, "cause_start": 0, "cause_end": 3}
    document = Document.from_row({"text": "tea, glad", "pairs": [spans]})
    assert task.candidate_modes(task.method)["given"](document).emotions == [1]
