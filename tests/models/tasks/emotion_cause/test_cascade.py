"""The three turns, with a table of probabilities in place of the network."""

from collections import defaultdict

import pytest

from ecre_models.tasks.emotion_cause.cascade import Cascade
from ecre_models.tasks.emotion_cause.questions.architecture import Question


class Table:
    def __init__(self, emotions, causes_of, emotions_of, causes=None):
        self.answers = {"emotions": {None: emotions}, "causes_of": causes_of}
        self.answers |= {"emotions_of": emotions_of, "causes": {None: causes}}
        self.calls = []

    def __call__(self, questions):
        self.calls.append(list(questions))
        return {(d, q): defaultdict(float, self.answers[q.kind][q.about]) for d, q in questions}


@pytest.fixture
def paper():
    """The paper's example: (c3, c4) at 0.5135 and (c5, c4) at 0.6313; turn 3 says no to c3."""
    return Table(
        emotions={1: 0.1, 3: 0.65, 5: 0.8},
        causes_of={3: {4: 0.5135 / 0.65, 2: 0.3}, 5: {4: 0.6313 / 0.8}},
        emotions_of={4: {3: 0.2, 5: 0.9}},
    )


def find_pairs(known, ask, penalty, threshold):
    return Cascade(ask, threshold).rethought(known, penalty)


def scores(pairs):
    return {(pair.emotion, pair.cause): pytest.approx(pair.score, abs=1e-4) for pair in pairs}


def test_the_papers_worked_example(paper):
    assert scores(find_pairs([None], paper, penalty=0.7, threshold=0.5)) == {(5, 4): 0.6313}
    assert scores(find_pairs([None], paper, 0.7, threshold=0)) == {(3, 4): 0.3595, (5, 4): 0.6313}


def test_each_turn_is_one_call_for_all_documents_with_no_question_twice(paper):
    pairs = find_pairs([None] * 3, paper, 0.7, 0.5)
    assert [pair.document for pair in pairs] == [0, 1, 2]
    assert [len(call) for call in paper.calls] == [3, 6, 3]


def test_a_strong_pair_survives_a_no_and_distance_plays_no_part():
    table = Table({40: 0.95}, {40: {0: 0.9, 40: 0.9}}, {0: {40: 0.1}, 40: {40: 0.6}})
    assert scores(find_pairs([None], table, 0.7, 0.5)) == {(40, 0): 0.5985, (40, 40): 0.855}


def test_a_pair_that_is_already_too_low_is_not_rethought():
    table = Table({0: 0.6}, {0: {1: 0.6}}, {})
    assert find_pairs([None], table, 0.7, 0.5) == []
    assert table.calls[2] == []


def test_mm_keeps_what_the_rethink_would_drop(paper):
    assert scores(Cascade(paper, 0.5).forward([None])) == {(3, 4): 0.5135, (5, 4): 0.6313}
    assert len(paper.calls) == 2


def test_mm_d_keeps_what_both_orders_find():
    """Backwards, cause 2 is not found, cause 3 names another emotion, and cause 4 is too weak."""
    table = Table(
        emotions={0: 0.9},
        causes_of={0: dict.fromkeys([1, 2, 3, 4], 0.9)},
        causes={1: 0.8, 2: 0.4, 3: 0.9, 4: 0.6, 5: 0.9},
        emotions_of={1: {0: 0.75}, 3: {0: 0.4, 5: 0.9}, 4: {0: 0.6}},
    )
    assert scores(Cascade(table, 0.5).both_ways([None])) == {(0, 1): 0.6}
    assert scores(Cascade(table, 0).both_ways([None])) == {(0, 1): 0.6, (0, 4): 0.36}


def test_known_emotions_replace_turn_one(paper):
    pairs = find_pairs([[5], [], None], paper, 0.7, 0.5)
    assert paper.calls[0] == [(2, Question("emotions"))]
    assert [(pair.document, pair.emotion_probability) for pair in pairs] == [(0, 1.0), (2, 0.8)]
