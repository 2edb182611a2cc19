import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.evaluation.metrics import score_all
from tests import tiny

PSEUDO = "method.queries.style=pseudo"


def variant(encoder, name, *settings):
    settings = [f"method.variant={name}", PSEUDO, *settings]
    return tiny.untrained_model("emotion-cause", encoder, *settings, recipe="paper")


@pytest.fixture(scope="module")
def one_turn(encoder):
    return variant(encoder, "MRC-E2E").task


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MM", {"emotions": [0, 1], "causes_of": [1, 0]}),
        (
            "MM-D",
            {"emotions": [0, 1], "causes_of": [1, 0], "causes": [1, 0], "emotions_of": [0, 1]},
        ),
        ("MRC-E2E", {"pairs": [0, 0, 1, 0]}),
    ],
)
def test_each_learns_its_own_questions(encoder, name, expected):
    row = {"clauses": ["tea", "glad"], "pairs": [{"emotion": 1, "cause": 0}]}
    examples = variant(encoder, name).task.training_document(Document.from_row(row)).examples
    assert {model_input.turn: targets for model_input, targets in examples} == expected


@pytest.mark.parametrize("name", ["MM", "MM-D", "MRC-E2E"])
def test_each_can_be_trained(encoder, name):
    batches = (tiny.labelled("emotion-cause", 4, seed) for seed in range(1, 120))
    model = tiny.teach(variant(encoder, name, "method.negatives=true"), batches, 5e-3)
    documents = list(map(Document.from_row, tiny.labelled("emotion-cause", 30)))
    findings = [result.findings for result in model.extract(documents)]
    assert score_all(model.task.score, documents, findings)[0].model.f1 > 80


@given(st.integers(2, 160), st.data())
def test_in_one_turn_a_near_pair_is_found_once_wherever_it_lies(one_turn, count, data):
    emotion = data.draw(st.integers(0, count - 1))
    cause = data.draw(st.integers(max(emotion - 9, 0), min(emotion + 9, count - 1)))
    clauses = ["tea"] * count
    clauses[emotion] = "glad"
    clauses[cause] += " prize"
    [glad], [prize] = map(one_turn.tokenizer.ids, ("glad", "prize"))

    def answer(model_input):
        parts = np.split(
            model_input.token_ids[model_input.first_part :],
            np.cumsum(model_input.clause_lengths)[:-1],
        )
        return (
            0.9 * np.outer(*([word in part for part in parts] for word in (glad, prize))).flatten()
        )

    rows = [Document(clauses=clauses), Document(clauses=clauses, emotions=[])]
    found, none = one_turn.find(
        list(map(one_turn.read, rows)), lambda inputs, cache: list(map(answer, inputs)), 0.5
    )
    assert [(f.emotion_index, f.cause_index, f.score) for f in found] == [(emotion, cause, 0.9)]
    assert none == []


def test_delta_is_fixed_or_chosen_and_a_chosen_one_decides_alone(encoder):
    def found(setting):
        task = variant(encoder, "MM", f"method.threshold={setting}").task
        probabilities = {"emotions": 0.45, "causes_of": 0.9}

        def infer(inputs, cache):
            return [np.array([probabilities[one.turn]]) for one in inputs]

        return task.thresholds.grid, task.find([task.read(Document(text="glad"))], infer, 0.3)[0]

    assert found(0.3) == ([0.3], [])
    thresholds, [pair] = found("null")
    assert (thresholds[0], thresholds[-1], pair.score) == (0.1, 0.9, pytest.approx(0.405))


def test_one_turn_is_refused_with_what_needs_a_quote(encoder):
    with pytest.raises(InputError, match="use the paper recipe"):
        tiny.untrained_model("emotion-cause", encoder, "method.variant=MRC-E2E")
