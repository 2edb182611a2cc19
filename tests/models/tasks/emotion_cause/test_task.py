import math
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import Rejected
from ecre_models.evaluation.metrics import Score
from ecre_models.tasks.emotion_cause import EmotionCause
from ecre_models.tasks.emotion_cause.config import Method
from ecre_models.tasks.emotion_cause.metrics import score_by_kind, score_categories, score_pairs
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

    def answer(prompt):
        assert len(prompt.token_ids) <= task.manifest.max_tokens
        wanted, position = prize if prompt.token_ids[1] == because else glad, prompt.first_part
        for length in prompt.clause_lengths:
            yield 0.9 if wanted in prompt.token_ids[position : position + length] else 0.1
            position += length
        if prompt.outputs > len(prompt.clause_lengths):
            yield from (0.4 if label == "joy" else 0.2 for label in task.manifest.labels)

    return lambda prompts, cache: [np.array([*answer(prompt)]) for prompt in prompts]


def find(task, **row):
    return task.find([task.read(Document.from_row(row))], oracle(task), 0.5)[0]


def test_the_loss_has_its_three_parts(task):
    pairs = [{"emotion": 2, "cause": 0}, {"emotion": 2, "cause": 2}]
    examples = task.training_document(
        Document.from_row({"clauses": ["tea", "bus", "rain"], "pairs": pairs})
    ).examples
    tokenizer = task.tokenizer

    def prompt(query):
        return [tokenizer.cls, *tokenizer.ids(query), tokenizer.sep, *tokenizer.ids("tea bus rain")]

    assert [(example.input.token_ids, example.targets) for example in examples] == [
        (prompt("glad?"), [0, 0, 1]),
        (prompt("because rain?"), [1, 0, 1]),
        (prompt("glad tea?"), [0, 0, 1]),
        (prompt("glad rain?"), [0, 0, 1]),
    ]


def test_a_document_with_no_pair_teaches_no(task):
    [example] = task.training_document(Document(clauses=["tea", "bus"], pairs=[])).examples
    assert example.targets == [0, 0]


def test_the_default_recipe_also_asks_what_has_no_answer(default):
    kinds = set()
    for seed, filler in enumerate(tiny.FILLERS + tiny.REASONS):
        row = {"clauses": ["prize", "glad", filler], "pairs": [{"emotion": 1, "cause": 0}]}
        calm, wrong = default.training_document(Document.from_row(row)).draw_negatives(Random(seed))
        assert calm.input.token_ids[calm.input.first_part :] == default.tokenizer.ids(
            f"prize {filler}"
        )
        assert (calm.targets, wrong.targets[:3]) == ([0, 0], [0, 0, 0])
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


def test_categories_are_scored_on_the_rightly_found_emotions():
    gold = {0: {"joy"}, 1: {"anger", "fear"}, 2: {"fear"}, 3: {"joy"}}
    figure = score_categories({0: "joy", 1: "fear", 2: "joy", 9: "joy"}, gold, "joy")
    assert (figure.model, figure.baseline) == (Score(2, 3, 3), Score(1, 3, 3))


def test_marks_that_training_never_saw_are_quoted_but_not_read(default):
    assert default.read(Document(text="so (very) glad")).pieces.token_ids == default.tokenizer.ids(
        "so very glad"
    )
    [pair] = find(default, text="prize, so (very) glad")
    assert pair.emotion_text == "so (very) glad"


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


def test_pairs_are_scored_by_distance_and_by_their_number():
    figures = score_by_kind({(5, 5), (5, 4), (5, 9)}, {(5, 4), (5, 0), (7, 9)})
    assert {f.name: f.model for f in figures if f.model != Score()} == {
        "cause 3+ before": Score(0, 0, 1),
        "cause 1 before": Score(1, 1, 1),
        "cause in the emotion": Score(0, 1, 0),
        "cause 2+ after": Score(0, 1, 1),
        "rows with 2+ pairs": Score(1, 3, 3),
    }


def test_the_labels_can_give_the_emotions(task):
    spans = {"emotion_start": 5, "emotion_end": 9, "cause_start": 0, "cause_end": 3}
    document = Document.from_row({"text": "tea, glad", "pairs": [spans]})
    assert task.candidate_modes(task.method)["given"](document).emotions == [1]


def test_scores_and_the_position_rule():
    pairs, emotions, causes = score_pairs({(0, 0), (3, 1), (3, 2)}, {(3, 2), (5, 1)}, 6)
    assert [f.model for f in (pairs, emotions, causes)] == [
        (Score(1, 3, 2)),
        Score(1, 2, 2),
        Score(2, 3, 2),
    ]
    assert [f.baseline for f in (pairs, emotions, causes)] == [
        Score(1, 3, 2),
        Score(2, 6, 2),
        Score(1, 3, 2),
    ]
    assert (causes.model.precision, causes.model.recall, causes.model.f1) == (200 / 3, 100, 80)
