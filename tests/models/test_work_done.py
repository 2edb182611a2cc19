"""What makes extraction fast, counted and never timed."""

import pytest
import torch

import ecre_models
from ecre_models.records import Document
from tests import tiny


def read_by_the_encoder(extractor):
    read = []
    extractor.network.encoder.register_forward_pre_hook(lambda _, inputs: read.extend(inputs[0]))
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


def test_a_scene_is_encoded_once_for_its_arguments_and_all_its_pairs(relation_model):
    extractor = ecre_models.load(relation_model)
    read, words = read_by_the_encoder(extractor), [*"abcdefghijklmnopqrstuvwxyz0123456789"]
    asked = []
    extractor.network.register_forward_pre_hook(lambda _, inputs: asked.extend(inputs[0]))
    extractor.extract([{"text": " ".join(words), "entities": words}])
    assert (len(asked), len(read), extractor.tokens.total()) == (3, 1, len(words) + 2)


def test_one_long_scene_does_not_pad_the_short_ones(relation_model):
    extractor, sizes = ecre_models.load(relation_model), []
    extractor.network.spans.register_forward_pre_hook(lambda _, x: sizes.append(x[1].numel()))
    extractor.extract(["tea " * 120, *(f"tea {n}" for n in range(100))])
    assert extractor.tokens.total() <= sum(sizes) < 2 * extractor.tokens.total()


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("task", ["emotion-cause", "relations"])
def test_the_host_never_waits_for_the_network(encoder, task, recipe):
    """A meta tensor has no values, so whatever would wait for a GPU's fails on one."""
    model = tiny.untrained_model(task, encoder, recipe=recipe)
    documents = map(Document.from_row, tiny.labelled(task, 5))
    prompts = [prompt for document in documents for prompt, _ in model.task.examples(document)]
    with torch.inference_mode():
        logits = model.network.to("meta")(prompts)
    assert (logits.device.type, len(logits)) == ("meta", sum(prompt.outputs for prompt in prompts))
