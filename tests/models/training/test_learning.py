"""Each architecture learns toy data that has several pairs in a document."""

import pytest

from benchmarks.gpu_check import toy
from ecre_models.nn.hardware import Hardware
from ecre_models.tasks.emotion_cause.per_query.inputs import Templates


@pytest.fixture(scope="module")
def new_model(tmp_path_factory):
    encoder = toy.save_encoder(tmp_path_factory.mktemp("toy"))
    return lambda network: toy.new_model(network, encoder, Hardware.choose("cpu", "fp32"))


@pytest.mark.parametrize("network", ["read-once", "MM-R", "span-pair", "SimpleRE"])
@pytest.mark.slow
def test_a_model_learns_which_answer_goes_with_which_question(new_model, network):
    f1, _ = toy.train_until_it_learns(new_model(network))
    assert f1 > 95


@pytest.mark.slow
def test_a_model_that_ignores_the_quoted_clause_does_not(new_model, monkeypatch):
    fill = Templates.fill
    monkeypatch.setattr(Templates, "fill", lambda self, kind, quote: fill(self, kind, []))
    f1, _ = toy.train_until_it_learns(new_model("MM-R"), most_steps=200)
    assert f1 < 75
