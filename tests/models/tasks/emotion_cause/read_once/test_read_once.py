import pickle
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.nn.inputs import EncodingCache, distinct_sequences
from ecre_models.tasks.emotion_cause.questions.architecture import Question
from ecre_models.tasks.emotion_cause.read_once.inputs import REACH
from tests import tiny

PAIR = {"emotion": 1, "cause": 0}


@pytest.fixture(scope="module")
def model(encoder):
    return tiny.untrained_model("emotion-cause", encoder)


def clauses_in(one):
    """The tokens of each clause that an input has an output for."""
    clauses = []
    for window in one.sequences:
        core = window.token_ids[window.core_start :]
        clauses += np.split(core, np.cumsum(window.clause_lengths))[:-1]
    return [clause.tolist() for clause in clauses[one.first_clause :][: one.clause_count]]


def oracle(task):
    """Stands in for the network: `glad` marks an emotion, and `prize` a cause."""
    [glad], [prize] = map(task.tokenizer.ids, ("glad", "prize"))

    def answer(one):
        assert all(len(window.token_ids) <= task.manifest.max_tokens for window in one.sequences)
        wanted = prize if one.turn == "causes_of" else glad
        yield from (0.9 if wanted in clause else 0.1 for clause in clauses_in(one))
        if one.turn == "causes_of":
            yield from (0.4 if label == "joy" else 0.2 for label in task.manifest.labels)

    return lambda inputs, cache=None: [np.array([*answer(one)]) for one in inputs]


def find(task, **row):
    return task.find([task.read(Document.from_row(row))], oracle(task), 0.5)[0]


@pytest.mark.parametrize(
    ("setting", "reads_once"),
    [
        ("method.rethink_penalty=0.5", True),
        ("method.queries.style=pseudo", False),
        ("method.variant=MM", False),
        ("method.variant=MM-R", False),
        ("method.read_once=false", False),
    ],
)
def test_the_default_recipe_reads_once_unless_it_is_given_queries_or_a_variant(
    encoder, setting, reads_once
):
    method = tiny.untrained_model("emotion-cause", encoder, setting).task.method
    assert (method.read_once, method.queries is None) == (reads_once, reads_once)


def test_reading_once_is_refused_with_a_variant(encoder):
    with pytest.raises(InputError, match="no queries and no variants"):
        tiny.untrained_model("emotion-cause", encoder, "method.read_once=true", "method.variant=MM")


@pytest.mark.parametrize(
    ("training_row", "read"),
    [
        ({"clauses": ["tea", "bus", "rain"]}, "tea, bus, rain, noon,"),
        ({"clauses": ["tea", "bus"], "text": "tea! bus."}, "tea! bus, rain. noon,"),
    ],
)
def test_punctuation_is_read_where_the_training_data_has_it(encoder, training_row, read):
    rows = [training_row | {"pairs": [PAIR]}]
    task = tiny.untrained_model("emotion-cause", encoder, rows=rows).task
    features = task.read(Document(text='tea! bus; "rain". noon'))
    assert features.pieces.token_ids == task.tokenizer.ids(read)


def test_a_turn_keeps_its_own_punctuation_and_an_empty_clause_gets_none(encoder):
    rows = [{"clauses": ["tea!", "bus"], "pairs": [PAIR]}]
    task = tiny.untrained_model("emotion-cause", encoder, rows=rows).task
    pieces = task.read(Document(clauses=["tea!", "", "bus"])).pieces
    assert (pieces.token_ids, pieces.segments) == (task.tokenizer.ids("tea! bus,"), [0, 2])


def test_the_three_turns_are_learned_from_one_sequence(model):
    pairs = [{"emotion": 2, "cause": 0, "category": "joy"}]
    examples = model.task.training_document(
        Document(clauses=["tea", "bus", "rain"], pairs=pairs)
    ).examples
    joy = [float(label == "joy") for label in model.task.manifest.labels]
    assert [(one.turn, one.about, targets) for one, targets in examples] == [
        ("emotions", None, [0, 0, 1]),
        ("causes_of", 2, [1, 0, 0, *joy]),
        ("emotions_of", 0, [0, 0, 1]),
    ]
    assert len(distinct_sequences(one for one, _ in examples)) == 1
    weights = model.network.collator.targets(examples).weights.tolist()
    assert weights == [1] * 8 + [0.5] * 3


def test_negatives_are_drawn_afresh_and_share_the_documents_encoding(model):
    row = Document(clauses=["prize", "glad", "tea", "bus", "rain"], pairs=[PAIR])
    document = pickle.loads(pickle.dumps(model.task.training_document(row)))
    [window], [glad] = document.examples[0].input.sequences, model.task.tokenizer.ids("glad")
    wrong_causes, excerpts = set(), set()
    for seed in range(100):
        for one, targets in document.draw_negatives(Random(seed)):
            if one.turn == "emotions_of":
                assert (one.sequences[0] is window, any(targets)) == (True, False)
                wrong_causes.add(one.about)
            else:
                assert targets == [glad in clause for clause in clauses_in(one)]
                excerpts.add((len(targets), any(targets)))
    assert wrong_causes == {1, 2, 3}
    assert {(1, False), (4, False), (5, True)} <= excerpts


@given(st.lists(st.integers(1, 40), min_size=1, max_size=120), st.data())
def test_a_pair_within_reach_is_found_once_wherever_the_windows_end(model, lengths, data):
    clauses = ["tea " * min(length, 28) for length in lengths]
    emotion = data.draw(st.integers(0, len(clauses) - 1))
    cause = data.draw(st.integers(max(emotion - REACH, 0), min(emotion + REACH, len(clauses) - 1)))
    clauses[emotion] += "glad "
    clauses[cause] += "prize "
    found = find(model.task, clauses=clauses)
    assert [(f.emotion_index, f.cause_index, f.category) for f in found] == [
        (emotion, cause, "joy")
    ]


def test_a_known_emotion_needs_no_first_turn(model):
    [pair] = find(model.task, clauses=["prize", "glad", "tea"], emotions=[2])
    assert (pair.emotion_index, pair.cause_index, pair.emotion_probability) == (2, 0, 1)


def test_a_long_document_is_encoded_once_however_many_emotions_it_has(model):
    clauses = Random(0).choices(tiny.FILLERS, k=400)
    features = model.task.read(Document(clauses=clauses, emotions=list(range(400))))
    model.infer.tokens.clear()
    [result] = model.run([features], threshold=0)
    assert set(model.infer.seconds) >= {"causes_of"}
    assert 1 < model.infer.tokens.total() / len(features.pieces.token_ids) <= 1.15
    assert all(abs(f.cause_index - f.emotion_index) <= REACH for f in result.findings)


def test_a_turn_across_windows_scores_the_same_in_training_and_from_the_cache(model):
    pieces = model.task.read(Document(clauses=Random(1).choices(tiny.FILLERS, k=90))).pieces
    builder = model.task.architecture.builder(pieces)
    questions = [Question("emotions_of", 80), Question("causes_of", 22), Question("emotions")]
    inputs = [one for question in questions for one, _ in builder.inputs(question)]
    assert max(len(one.sequences) for one in inputs) > 1
    cache = EncodingCache()
    alone = [model.infer([one], cache)[0] for one in inputs]
    with torch.no_grad():
        together = tiny.logits_of(model.network, inputs).sigmoid()
    assert together.tolist() == pytest.approx(np.concatenate(alone), abs=1e-5)
