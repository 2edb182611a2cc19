import pickle

import pandas
import pytest

import ecre_models
from ecre_models.data.records import MAX_CHARACTERS
from tests import tiny


@pytest.mark.parametrize(
    ("row", "status", "reason"),
    [
        ({"text": None}, "skipped", "empty"),
        (" \n", "skipped", "empty"),
        ("?!", "skipped", "no words"),
        ("她很高兴，因为下雨了。", "skipped", "han script"),
        ("<p><br /></p>", "skipped", "empty"),
        ('<span class="review">她很高兴</span>', "skipped", "han"),
        ({"text": 5}, "rejected", "`text`"),
        ("half \ud800 a pair", "rejected", "surrogate"),
        pytest.param("a" * (MAX_CHARACTERS + 1), "rejected", "over the limit", id="long"),
        ({"clauses": ["one"], "emotions": [1]}, "rejected", "`emotions.0` is 1"),
    ],
)
def test_a_row_that_cannot_be_judged_has_a_reason(emotion_model, row, status, reason):
    before, result, after = ecre_models.load(emotion_model).extract(["tea", row, "tea"])
    assert (before.status, result.status, after.status) == ("ok", status, "ok")
    assert reason in result.reason


@pytest.mark.parametrize("texts", ["tea", {"text": "tea"}, pandas.DataFrame({"text": ["tea"]})])
def test_letters_and_column_names_are_not_taken_for_texts(emotion_model, texts):
    with pytest.raises(TypeError, match="list of texts"):
        ecre_models.load(emotion_model).extract(texts)


def test_an_overflow_is_an_error_and_not_an_empty_result(emotion_model):
    extractor = ecre_models.load(emotion_model)
    extractor.network.classifier.bias.data.fill_(float("nan"))
    with pytest.raises(FloatingPointError):
        extractor.extract(["she was glad"])


def test_a_loaded_model_can_be_sent_to_another_process_but_not_saved(emotion_model):
    extractor, texts = ecre_models.load(emotion_model), [tiny.corpus(1)[0]["text"]]
    assert pickle.loads(pickle.dumps(extractor)).extract(texts) == extractor.extract(texts)
    with pytest.raises(ValueError, match="cannot be saved"):
        extractor.files()


def test_speakers_names_do_not_make_a_dialogue_foreign(relation_model):
    model = ecre_models.load(relation_model)
    results = model.extract(["主持人甲: a\n来宾乙: b", "A: 她很高兴\nB: 下雨了"])
    assert [result.status for result in results] == ["ok", "skipped"]


def test_labels_and_other_tasks_columns_are_not_read(emotion_model):
    model, row = ecre_models.load(emotion_model), tiny.corpus(1)[0]
    plain, labelled = model.extract([row, row | {"pairs": "x", "relations": 1, "entities": 2}])
    assert plain.findings
    assert (labelled.status, labelled.findings) == ("ok", plain.findings)
