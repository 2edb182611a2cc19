import json
import shutil

import pytest
import torch
from transformers import BertModel

from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.training.pretrained import default_encoder
from tests import tiny

ENGLISH = "She was glad that the train came, and it was not late."
CHINESE = "火车终于来了，她很高兴，还买了一部iPad送给自己的妹妹和弟弟。"


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        ([ENGLISH], "bert-base-uncased"),
        ([CHINESE], "bert-base-chinese"),
        ([ENGLISH, CHINESE], "bert-base-multilingual-cased"),
        (["Sie war froh, dass der Zug endlich kam."], "bert-base-multilingual-cased"),
        (["電車がやっと来たので、彼女は喜んだ。"], "bert-base-multilingual-cased"),
    ],
)
def test_the_default_encoder_follows_the_language(texts, name):
    assert default_encoder([Document(text=text) for text in texts]) == f"google-bert/{name}"


def test_the_first_layers_keep_their_pretrained_weights(encoder):
    kept = tiny.untrained_model("relations", encoder, "encoder.layers=1").network.encoder.model
    assert len(kept.encoder.layer) == 1
    source = BertModel.from_pretrained(encoder).state_dict()
    assert all(torch.equal(value, source[name]) for name, value in kept.state_dict().items())


def test_an_encoder_that_does_not_know_the_tokens_is_refused(encoder):
    rows = [{"clauses": [CHINESE], "pairs": [{"emotion": 0, "cause": 0}]}]
    with pytest.raises(InputError, match=r"does not know \d+% .* google-bert/bert-base-chinese"):
        tiny.untrained_model("emotion-cause", encoder, rows=rows)


def test_other_unusable_encoders_are_refused(encoder, tmp_path):
    with pytest.raises(InputError, match="only 2 layers"):
        tiny.untrained_model("relations", encoder, "encoder.layers=3")
    with pytest.raises(InputError, match="cannot load the encoder"):
        tiny.untrained_model("relations", tmp_path)
    config = shutil.copytree(encoder, tmp_path / "other") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_type": "distilbert"}))
    with pytest.raises(InputError, match="is a distilbert model; choose a BERT, RoBERTa"):
        tiny.untrained_model("relations", config.parent)
