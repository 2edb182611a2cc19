"""Small cases, worked out from the benchmarks' definitions."""

from types import SimpleNamespace

import pytest

from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.tasks.relations.metrics import conversational, macro


def finding(subject, other, relation, starts=(None, None)):
    places = dict(zip(["subject_start", "object_start"], starts, strict=True))
    return SimpleNamespace(subject=subject, object=other, relation=relation, **places)


def label(subject, other, *labels, **more):
    return {"subject": subject, "object": other, "labels": labels, **more}


def test_macro_leaves_out_other_and_wants_the_direction():
    """Cause: 1 right of 3 predicted and 2 gold. Part: 1 of 1 and 2. Topic: none of 0 and 1."""
    cases = [
        (label("a", "b", "cause"), [finding("a", "b", "cause")]),
        (label("b", "a", "cause"), [finding("a", "b", "cause")]),
        (label("a", "b"), [finding("a", "b", "cause")]),
        (label("b", "a", "part"), [finding("b", "a", "part")]),
        (label("a", "b", "part"), []),
        (label("a", "b", "topic"), []),
        (label("a", "b"), []),
    ]
    documents = [Document(text="a b", relations=[gold]) for gold, _ in cases]
    average = macro(documents, [found for _, found in cases], None)
    assert average == pytest.approx([(100 / 3 + 100) / 3, (50 + 50) / 3, (40 + 200 / 3) / 3])


def test_macro_tells_the_direction_between_two_equal_words():
    spans = {"subject_start": 2, "subject_end": 3, "object_start": 0, "object_end": 1}
    document = Document(text="a a", relations=[label("a", "a", "cause", **spans)])
    scores = [macro([document], [[finding("a", "a", "cause", s)]], None) for s in [(2, 0), (0, 2)]]
    assert [score.f1 for score in scores] == [100, 0]


def test_f1c_counts_a_label_once_its_arguments_and_its_trigger_have_appeared():
    """The model always says `sibling` and `friend` of (A, B), and nothing of the others.

    Both have spoken after turn 2. `sibling` is due from its trigger, in turns 3 and 4, and `boss`,
    with none, in turn 4. `friend` is wrong in turns 2 to 4. So (A, B) has 2 right, of 5 predicted
    and 3 due. (B, A) misses its one label, and (A, Leeds) has none: precision 1, recall 0.
    """
    relations = [
        label("A", "B", "sibling", "boss", triggers=["Sis", ""]),
        label("B", "A", "sibling", triggers=["sis"]),
        label("A", "Leeds"),
    ]
    turns = ["A: well", "B: yes", "A: my SIS", "B: oh"]
    lengths = []

    def find(documents):
        lengths.extend(len(document.turns) for document in documents)
        return [[finding("A", "B", "sibling"), finding("A", "B", "friend")]] * len(documents)

    precision, recall = 100 * (2 / 5 + 1 + 1) / 3, 100 * (2 / 3) / 3
    expected = [precision, recall, 2 * precision * recall / (precision + recall)]
    for words in ({"turns": turns}, {"text": "\n".join(turns)}):
        document = Document(**words, relations=relations)
        assert conversational([document], [], find) == pytest.approx(expected)
    assert lengths == [2, 3, 4] * 2
    with pytest.raises(InputError, match="a row has no turns"):
        conversational([Document(text="It rained.", relations=[])], [], find)
