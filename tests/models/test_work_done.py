"""What makes extraction fast, counted and never timed."""

import pytest

import ecre_models
from tests import tiny


def read_by_the_encoder(extractor):
    read = []
    extractor.network.encoder.register_forward_pre_hook(
        lambda _, inputs: read.extend(inputs[0].boundaries.offsets.diff().tolist())
    )
    return read


@pytest.mark.parametrize("model", ["emotion_model", "relation_model"])
def test_equal_documents_are_asked_about_once(request, model):
    extractor = ecre_models.load(request.getfixturevalue(model))
    read, texts = read_by_the_encoder(extractor), [row["text"] for row in tiny.corpus(6)]
    once = extractor.extract(texts)
    count = len(read)
    twice = extractor.extract([*texts, *texts])
    assert any(result.findings for result in once)
    assert (twice, len(read)) == (once * 2, 2 * count)
    assert twice[0].findings is not twice[6].findings


def test_equal_texts_with_other_columns_are_not_the_same_document(emotion_model):
    rows = [{"text": tiny.corpus(1)[0]["text"], "emotions": known} for known in (None, [])]
    found, none = ecre_models.load(emotion_model).extract(rows)
    assert found.findings
    assert not none.findings
    assert found.reason is None
    assert "`emotions` is empty" in none.reason


def test_a_window_is_encoded_once_for_its_arguments_and_all_its_pairs(relation_model):
    extractor = ecre_models.load(relation_model)
    read, words = read_by_the_encoder(extractor), [*"abcdefghijklmnopqrstuvwxyz0123456789"]
    judged = []
    extractor.network.pairs.register_forward_hook(lambda *call: judged.append(call[-1].shape[:2]))
    extractor.extract([{"text": " ".join(words), "entities": words}])
    assert sum(windows * pairs for windows, pairs in judged) >= len(words) * (len(words) - 1)
    assert read == [extractor.infer.tokens.total()] == [len(words) + 2]


def test_one_long_window_does_not_pad_the_short_ones(relation_model):
    extractor, sizes = ecre_models.load(relation_model), []
    extractor.network.spans.register_forward_pre_hook(lambda _, x: sizes.append(x[1].numel()))
    extractor.extract(["tea " * 120, *(f"tea {n}" for n in range(100))])
    assert extractor.infer.tokens.total() <= sum(sizes) < 2 * extractor.infer.tokens.total()
