import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected, Skipped
from ecre_models.evaluation.metrics import Score
from ecre_models.tasks.relations.findings import decode
from tests import tiny


@pytest.fixture(scope="module")
def task(encoder):
    return tiny.untrained_model("relations", encoder, recipe="paper").task


def pairs(*names):
    return [{"subject": subject, "object": other} for subject, other in names]


def read(task, **row):
    return task.read(Document.from_row(row))


def find(task, row, probabilities=(0.9, 0.1), threshold=0.5):
    def infer(inputs):
        return [np.tile(probabilities, len(model_input.pairs)) for model_input in inputs]

    [rows] = task.find([read(task, **row)], infer, threshold)
    return [row for row in rows if row.table == "relations"]


def test_the_sequence_is_the_papers(task):
    given_pairs = pairs(("Host", "Guest"), ("Guest", "the bus"))
    [model_input] = read(task, turns=["Guest: tea", "Host: guest"], entity_pairs=given_pairs).inputs
    cls, sep, ids = task.tokenizer.cls, task.tokenizer.sep, task.tokenizer.ids
    assert model_input.token_ids == [
        *(cls, *ids("guest: tea host: guest"), sep),
        *(*ids("host"), cls, *ids("guest"), sep),
        *(*ids("guest"), cls, *ids("the bus"), sep),
    ]
    assert (model_input.first_part, model_input.markers) == (8, [9, 13])
    assert model_input.mentions == [[4], [1], [1], [14, 15, 16]]


@pytest.mark.parametrize(
    ("setting", "sequences", "markers"),
    [
        ("layout=BRS-v2", ["^ tea ^ a | b ^ b | a |"], [[2, 6]]),
        ("layout=BRS-v3", ["^ tea | a | b ^ b | a ^"], [[6, 10]]),
        ("layout=SEP", ["^ tea | a | b | b | a |"], [[4, 8]]),
        ("pairs_in_a_pass=1", ["^ tea | a ^ b |", "^ tea | b ^ a |"], [[4], [4]]),
    ],
)
def test_the_other_sequences(encoder, setting, sequences, markers):
    """`^` is [CLS], and `|` is [SEP]."""
    task = tiny.untrained_model("relations", encoder, f"method.{setting}", recipe="paper").task
    ids = {word: task.tokenizer.ids(word)[0] for word in ("tea", "a", "b")}
    ids |= {"^": task.tokenizer.cls, "|": task.tokenizer.sep}
    inputs = read(task, text="tea", entity_pairs=pairs("ab", "ba")).inputs
    assert [p.token_ids for p in inputs] == [[ids[w] for w in s.split()] for s in sequences]
    assert [p.markers for p in inputs] == markers
    with pytest.raises(InputError, match="use the paper recipe"):
        tiny.untrained_model("relations", encoder, f"method.{setting}")


@given(st.lists(st.integers(0, 90), min_size=1, max_size=12), st.integers(2, 9), st.integers(1, 25))
def test_every_pair_is_whole_in_some_sequence_and_no_text_is_lost(task, lengths, count, words):
    names = [f"{n} " * words for n in range(count)]
    turns = [f"Host: {n % count} " + "tea " * length for n, length in enumerate(lengths)]
    features = read(task, turns=turns, entities=names)
    assert len(features.pairs) == (count + 1) * count
    assert {pair for p in features.inputs for pair in p.pairs} == set(range(len(features.pairs)))
    for model_input in features.inputs:
        assert len(model_input.token_ids) <= task.manifest.max_tokens
        for pair, marker in zip(model_input.pairs, model_input.markers, strict=True):
            first, second = (argument.token_ids for argument in features.pairs[pair])
            written = model_input.token_ids[marker - len(first) : marker + len(second) + 2]
            assert written == [*first, task.tokenizer.cls, *second, task.tokenizer.sep]
    turns = [f"{'Host' if n % 2 else 'Guest'}: {turn}" for n, turn in enumerate(turns * 2)]
    seen = {
        at
        for model_input in read(task, turns=turns).inputs
        for part in model_input.ranges
        for at in part
    }
    assert seen == set(range(len(task.tokenizer.ids(" ".join(turns)))))


@given(st.lists(st.sampled_from(["a", "b", "c", "tea " * 60]), min_size=1, max_size=20))
def test_a_pair_is_scored_in_the_windows_that_hold_both_or_else_in_the_first_of_each(task, words):
    features = read(task, text=" ".join(words), entities=["a", "b", "c"])
    windows = [one.ranges for one in features.inputs]
    for index, pair in enumerate(features.pairs):
        first, second = ([w for w in windows if argument.within(w)] for argument in pair)
        expected = [w for w in first if w in second] or first[:1] + second[:1] or windows[:1]
        scored = {tuple(one.ranges) for one in features.inputs if index in one.pairs}
        assert scored == set(map(tuple, expected))


def test_a_window_within_a_long_turn_is_told_who_speaks(task):
    inputs = read(task, turns=["Guest: no", "Host: " + "tea " * 400]).inputs
    assert len(inputs) > 4
    for model_input in inputs[1:]:
        assert model_input.token_ids[1:6] == task.tokenizer.ids("guest: host: tea")
        assert model_input.mentions == [[1], [3], [3], [1]]


def test_speakers_and_entities_are_the_candidates(task):
    found = find(task, {"text": "Guest: tea\nHost: no\nGuest: tea", "entities": ["tea", "Host"]})
    assert [(f.subject, f.object) for f in found] == [
        *(("Guest", "Host"), ("Guest", "tea"), ("Host", "Guest")),
        *(("Host", "tea"), ("tea", "Guest"), ("tea", "Host")),
    ]
    with pytest.raises(Skipped, match="no pair"):
        read(task, text="The bus left.")


def test_two_who_speak_at_once_are_not_a_third(task):
    found = find(task, {"turns": ["Guest: tea", "Sales, Head of: no", "Guest and Host: tea"]})
    assert {f.subject for f in found} == {"Guest", "Sales, Head of", "Host"}


@given(st.lists(st.text("aé İß😀\u0301\u200d\u00a0\t[SEP]ﬁ", max_size=12), min_size=3, max_size=3))
def test_offsets_are_exact_whatever_the_tokenizer_normalizes(task, noise):
    text = "Host: {} the bus\nGuest: {} tea {} and the rest of it".format(*noise)
    for f in find(task, {"text": text, "entities": ["tea", "the bus"]}):
        assert text[f.subject_start : f.subject_end] == f.subject
        assert text[f.object_start : f.object_end] == f.object


def test_arguments_are_located_at_whole_words(task):
    text = "😀\nSpeaker 10: a steam bath\nSpeaker 1: my TEAM"
    [f] = find(task, {"text": text, "entity_pairs": pairs(("Speaker 1", "team"))})
    assert (f.subject_turn, f.subject_start) == (2, text.index("Speaker 1:"))
    assert (f.object_turn, text[f.object_start : f.object_end]) == (2, "TEAM")
    [f] = find(task, {"turns": ["Host: tea"], "entity_pairs": pairs(("Host", "bus"))})
    assert (f.subject_turn, f.subject_start, f.object_turn) == (0, None, None)


def test_a_given_span_chooses_the_mention(task):
    pair = {"subject": "tea", "object": "bus", "subject_start": 9, "subject_end": 12}
    [found] = find(task, {"text": "tea, bus tea", "entity_pairs": [pair]})
    assert (found.subject_start, found.subject_turn, found.object_start) == (9, None, 5)
    with pytest.raises(Rejected, match="span"):
        read(task, text="tea, bus, tea", entity_pairs=[pair])


def test_a_pair_scored_in_many_windows_is_found_once(task):
    row = {"turns": ["Guest: the bus left", "Host: it was noon"] * 100}
    assert len(read(task, **row).inputs) > 5
    assert [(f.subject, f.object) for f in find(task, row)] == [
        ("Guest", "Host"),
        ("Host", "Guest"),
    ]


@pytest.mark.parametrize(
    "row", [{"entities": [str(n) for n in range(300)]}, {"entities": ["tea " * 70, "bus"]}]
)
def test_rows_past_a_limit_are_rejected(task, row):
    with pytest.raises(Rejected, match="over the limit"):
        read(task, text="tea", **row)


def test_unlabelled_candidates_are_negatives(task):
    first, second = task.manifest.labels
    relations = [
        {"subject": "Host", "object": "Guest", "labels": [first, second]},
        {"subject": "Host", "object": "tea", "labels": [second]},
    ]
    document = Document.from_row({"turns": ["Guest: tea", "Host: no"], "relations": relations})
    [example] = task.training_document(document).examples
    assert example.targets == [0, 0, 1, 1, 0, 1]


@pytest.mark.parametrize(
    ("probabilities", "labels"),
    [([0.6, 0.4, 0.9], [0, 2]), ([0.3, 0.4, 0.35], [1]), ([0.1, 0.2, 0.15], [])],
)
def test_decoding(probabilities, labels):
    assert decode(probabilities, threshold=0.2) == labels


def test_the_threshold_is_tuned_and_the_baseline_is_the_commonest_label(task):
    commonest, _ = task.manifest.labels
    row = {"turns": ["Guest: tea", "Host: no"], "entity_pairs": pairs(("Guest", "Host"))}
    related = {"relations": [{"subject": "Guest", "object": "Host", "labels": [commonest]}]}
    documents = [Document.from_row(row | related), Document.from_row(row | {"relations": []})]
    findings = [find(task, row, (p, 0.01), threshold=0) for p in (0.305, 0.2)]
    assert task.thresholds.choose(task.thresholds.sweep(task.score, documents, findings)) == (
        0.3,
        Score(1, 1, 1),
    )
    baselines = [task.score(document, [])[0].baseline for document in documents]
    assert baselines == [Score(1, 1, 1), Score(0, 1, 0)]
