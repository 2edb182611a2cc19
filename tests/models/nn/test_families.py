"""RoBERTa, XLM-R and ModernBERT: tiny random encoders, with tokenizers of their families' kinds."""

import random

import pytest
import tokenizers
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

import ecre_models
from ecre_models.config import EncoderSettings
from ecre_models.data.records import Document
from ecre_models.nn.batches import collate_tokens, to_device
from ecre_models.nn.encoder import attention
from ecre_models.nn.hardware import Hardware
from ecre_models.nn.inputs import SequenceInput
from ecre_models.training.from_model import student_of
from ray_jobs.io.storage import Location, open_model
from tests import tiny
from tests.models.nn.test_encoder import DEVICES

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
CONFIGS = {
    "roberta": {"type_vocab_size": 1, "max_position_embeddings": 130},
    "xlm-roberta": {"type_vocab_size": 1, "max_position_embeddings": 130},
    "modernbert": {"local_attention": 16, "max_position_embeddings": 128},
}


def tokenizer_for(family):
    texts = [row["text"] for row in tiny.corpus(50)] + ["Is it an emotion cause clause? </s>"]
    texts += ["Speaker: 1 2 3 4 5 6 7 8 9 corresponding to"]
    if family == "xlm-roberta":
        pieces = {f"▁{word}" for text in texts for word in text.split()} | {"▁", *"".join(texts)}
        vocabulary = [(piece, 0.0) for piece in SPECIAL] + [(p, -5.0) for p in sorted(pieces)]
        source = tokenizers.Tokenizer(models.Unigram(vocabulary, unk_id=3))
        source.pre_tokenizer = pre_tokenizers.Metaspace()
        source.add_special_tokens(SPECIAL)
    else:
        source = tokenizers.ByteLevelBPETokenizer()
        source.train_from_iterator(texts, 600, 1, show_progress=False, special_tokens=SPECIAL)
        source = tokenizers.Tokenizer.from_str(source.to_str())
        source.add_tokens(["  "])
    source.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), True, False)
    return PreTrainedTokenizerFast(tokenizer_object=source)


@pytest.fixture(scope="module", params=CONFIGS)
def folder(request, tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("encoder"), tokenizer_for(request.param)
    tokenizer.save_pretrained(folder)
    ids = {f"{name}_token_id": 0 for name in ("bos", "eos", "cls", "sep")} | {"pad_token_id": 1}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 3, "vocab_size": len(tokenizer), "initializer_range": 0.2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(request.param, **ids, **sizes, **CONFIGS[request.param])
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def task(folder):
    return tiny.untrained_model("relations", folder).task


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.25)])
def test_the_packed_output_is_that_of_transformers(folder, device, precision, tolerance):
    model = tiny.untrained_model("relations", folder)
    assert model.task.manifest.max_tokens == 128
    rng, hardware = random.Random(0), Hardware.choose(device, precision)
    inputs = [
        SequenceInput(rng.choices(range(4, 60), k=length), 3, 1) for length in (7, 128, 1, 40)
    ]
    plain = AutoModel.from_pretrained(folder, attn_implementation="eager")
    expected = torch.cat([plain(torch.tensor([p.token_ids])).last_hidden_state[0] for p in inputs])
    packed, batch = model.network.encoder, collate_tokens(inputs, [3] * 4)
    torch.testing.assert_close(packed(batch), expected, atol=1e-4, rtol=0)
    with pytest.MonkeyPatch.context() as patch:  # This is a GPU's way in fp32.
        patch.setattr(attention, "_one_by_one", attention.padded_attention)
        torch.testing.assert_close(packed(batch), expected, atol=1e-4, rtol=0)
    packed.to(hardware.device).optimize_for_inference(hardware)
    assert (packed(to_device(batch, hardware.device)).cpu() - expected).abs().max() < tolerance


@pytest.mark.parametrize("name", ["emotion-cause", "relations"])
def test_a_model_is_stored_and_cut_down(folder, tmp_path, name):
    model = tiny.talkative(name, folder)
    texts = [row["text"] for row in tiny.corpus(12)]
    expected = [len(result.findings) for result in model.extract(texts)]
    stored = open_model(Location.parse(tiny.save(model, tmp_path / "model")))
    loaded = type(model).load(stored, Hardware.choose("cpu", "fp32"))
    assert [len(result.findings) for result in loaded.extract(texts)] == expected != [0] * 12

    documents = [Document.from_row(row) for row in tiny.labelled(name, 5)]
    student = student_of(stored, documents, [], EncoderSettings(layers=2), seed=0)
    assert len(ecre_models.load(tiny.save(student, tmp_path / "cut")).network.encoder.stack) == 2


@given(
    st.lists(
        st.sampled_from(["tea", "Host", "the", "</s>", "<s>", "noon,"]), min_size=1, max_size=6
    ),
    st.sampled_from([" ", "  ", "\r\n", "\t", " \u200b", "\xa0"]),
)
def test_a_word_has_the_same_tokens_and_its_own_offsets_wherever_it_stands(task, words, space):
    tokenizer, text = task.tokenizer, space + space.join(words)
    [ids], offsets, _, begins_word = tokenizer.encode([text])
    assert ids == [token for word in words for token in tokenizer.ids(word)]
    assert not {tokenizer.cls, tokenizer.sep} & set(ids)
    starts = {start for start, begins in zip(offsets, begins_word, strict=True) if begins}
    at = 0
    for word in words:
        at = text.index(word, at)
        assert starts & {at, at - 1}, word
        assert not word.isalpha() or not starts & set(range(at + 1, at + len(word)))
        at += len(word)
