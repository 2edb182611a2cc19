"""The per-query architecture's examples and findings, with a stand-in for the network."""

import math
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from tests import tiny

QUERIES = [
    f"method.queries.{query}"
    for query in ("emotions=glad?", "causes_of=because {c}?", "emotions_of=glad {c}?")
]


@pytest.fixture(scope="module")
def task(encoder):
    return tiny.untrained_model("emotion-cause", encoder, *QUERIES, recipe="paper").task


@pytest.fixture(scope="module")
def default(encoder):
    return tiny.untrained_model("emotion-cause", encoder, *QUERIES).task


def oracle(task):
    """Stands in for the network: `glad` marks an emotion, and `prize` a cause."""
    [glad], [prize], [because] = map(task.tokenizer.ids, ("glad", "prize", "because"))

    def answer(model_input):
        assert len(model_input.token_ids) <= task.manifest.max_tokens
        wanted, position = (
            prize if model_input.token_ids[1] == because else glad,
            model_input.first_part,
        )
        for length in model_input.clause_lengths:
            yield 0.9 if wanted in model_input.token_ids[position : position + length] else 0.1
            position += length
        if model_input.outputs > len(model_input.clause_lengths):
            yield from (0.4 if label == "joy" else 0.2 for label in task.manifest.labels)

    return lambda inputs, cache: [np.array([*answer(model_input)]) for model_input in inputs]


def find(task, **row):
    return task.find([task.read(Document.from_row(row))], oracle(task), 0.5)[0]


def test_the_loss_has_its_three_parts(task):
    pairs = [{"emotion": 2, "cause": 0}, {"emotion": 2, "cause": 2}]
    examples = task.training_document(
        Document.from_row({"clauses": ["tea", "bus", "rain"], "pairs": pairs})
    ).examples
    tokenizer = task.tokenizer

    def model_input(query):
        return [tokenizer.cls, *tokenizer.ids(query), tokenizer.sep, *tokenizer.ids("tea bus rain")]

    assert [(example.input.token_ids, example.targets) for example in examples] == [
        (model_input("glad?"), [0, 0, 1]),
        (model_input("because rain?"), [1, 0, 1]),
        (model_input("glad tea?"), [0, 0, 1]),
        (model_input("glad rain?"), [0, 0, 1]),
    ]


def test_a_document_with_no_pair_teaches_no(task):
    [example] = task.training_document(Document(clauses=["tea", "bus"], pairs=[])).examples
    assert example.targets == [0, 0]


def test_the_default_recipe_also_asks_what_has_no_answer(default):
    kinds = set()
    for seed, filler in enumerate(tiny.FILLERS + tiny.REASONS):
        row = {"clauses": ["prize", "glad", filler], "pairs": [{"emotion": 1, "cause": 0}]}
        emotionless, wrong = default.training_document(Document.from_row(row)).draw_negatives(
            Random(seed)
        )
        assert emotionless.input.token_ids[emotionless.input.first_part :] == default.tokenizer.ids(
            f"prize {filler}"
        )
        assert (emotionless.targets, wrong.targets[:3]) == ([0, 0], [0, 0, 0])
        kind = "causes_of" if wrong.input.outputs > 3 else "emotions_of"
        assert wrong.input.about != {"causes_of": 1, "emotions_of": 0}[kind]
        kinds.add(kind)
    assert len(kinds) == 2


@pytest.mark.parametrize("categories", [["joy"], ["joy", "anger"], [None]])
def test_turn_2_learns_the_category_where_there_is_one(default, categories):
    pairs = [{"emotion": 0, "cause": 0, "category": category} for category in categories]
    _, turn_2, *_ = default.training_document(
        Document.from_row({"clauses": ["glad"], "pairs": pairs})
    ).examples
    wanted = [
        label in categories if categories[0] else math.nan for label in default.manifest.labels
    ]
    assert turn_2.targets == pytest.approx([1, *map(float, wanted)], nan_ok=True)


def test_found_and_known_emotions_get_a_category(default, task):
    clauses = ["prize", "glad", "tea"]
    assert [(p.emotion_index, p.category) for p in find(default, clauses=clauses)] == [(1, "joy")]
    assert [p.category for p in find(task, clauses=clauses)] == [None]
    row = Document(clauses=clauses, emotions=[2])
    [[pair]] = default.find([default.read(row)], oracle(default), 0.5)
    assert (pair.emotion_index, pair.category, pair.emotion_probability) == (2, "joy", 1)


def test_marks_that_training_never_saw_are_quoted_but_not_read(default):
    assert default.read(Document(text="so (very) glad")).pieces.token_ids == default.tokenizer.ids(
        "so very glad"
    )
    [pair] = find(default, text="prize, so (very) glad")
    assert pair.emotion_text == "so (very) glad"


def test_findings_quote_the_text(task):
    text = "😀 Tea,  the prize came. “So GLÁD!”"
    [pair] = find(task, text=text)
    assert (pair.emotion_index, pair.cause_index) == (2, 1)
    assert text[pair.emotion_start : pair.emotion_end] == pair.emotion_text == "So GLÁD"
    assert text[pair.cause_start : pair.cause_end] == pair.cause_text == "the prize came"


def test_an_empty_clause_keeps_its_index(task):
    [pair] = find(task, clauses=["", "prize", " ", "glad"])
    assert (pair.emotion_index, pair.cause_index, pair.emotion_start) == (3, 1, None)


def test_a_clause_longer_than_the_window_is_read_to_its_end(task):
    [pair] = find(task, clauses=["tea " * 500 + "glad " * 60 + "prize"])
    assert (pair.emotion_index, pair.cause_index) == (0, 0)


@given(st.lists(st.integers(1, 8), min_size=6, max_size=150), st.data())
def test_a_near_pair_is_found_once_wherever_it_lies_in_a_long_document(task, lengths, data):
    clauses = ["tea " * length for length in lengths]
    emotion = data.draw(st.integers(0, len(clauses) - 1))
    cause = data.draw(st.integers(max(emotion - 4, 0), min(emotion + 4, len(clauses) - 1)))
    clauses[emotion] += "glad "
    clauses[cause] += "prize "
    found = find(task, clauses=clauses)
    assert [(pair.emotion_index, pair.cause_index) for pair in found] == [(emotion, cause)]
