import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ecre_models.evaluation.metrics import Score
from ecre_models.tasks.relations.span_pair.features.spans import MAX_FOUND_ARGUMENTS
from tests import tiny

LETTERS = list("abcdefghijklmnopqrstuvwxyz0123456789")


@pytest.fixture(scope="module", params=["whole", "by window"])
def task(encoder, request):
    setting = f"method.whole_documents={request.param == 'whole'}"
    return tiny.untrained_model("relations", encoder, setting).task


@pytest.fixture(scope="module")
def model(encoder):
    return tiny.talkative("relations", encoder)


def pairs(*names):
    return [{"subject": subject, "object": other} for subject, other in names]


def oracle(task, spans, asked, relatedness=1.0):
    """Stands in for the network. `spans` gives some words' scores, and every pair is related."""
    probabilities = {
        tuple(task.tokenizer.ids(words)): probability for words, probability in spans.items()
    }

    def answer(model_input):
        asked.append(model_input)
        if model_input.asked:
            return [0.9, 0.01, relatedness] * model_input.pair_count
        [ids] = [window.token_ids for window in model_input.windows]
        assert len(ids) <= task.manifest.max_tokens
        return [
            probabilities.get(tuple(ids[at : at + width + 1]), spans.get("", 0.0) * (width < 8))
            for at in range(len(ids))
            for width in range(task.method.longest_span)
        ]

    return lambda inputs, cache=None: [np.array(answer(model_input)) for model_input in inputs]


def find(task, row, spans=None, asked=None):
    infer = oracle(task, spans or {}, [] if asked is None else asked)
    return relations_in(task.find([task.read(Document.from_row(row))], infer, 0.3)[0])


def relations_in(rows):
    return [row for row in rows if row.table == "relations"]


def names(findings):
    return [(finding.subject, finding.object) for finding in findings]


def scores(model, row):
    [result] = model.extract([row], threshold=0)
    return {(f.subject, f.object, f.relation): f.score for f in result.findings}


def test_arguments_are_the_speakers_the_entities_and_what_is_found(task):
    row = {"text": "Guest: the bus left, mum\nHost: tea", "entities": ["tea", "nowhere"]}
    found = find(task, row, {"mum": 0.5, "the bus": 0.8, "bus": 0.7, "left": 0.2, "tea": 0.9})
    assert {f.subject for f in found} == {"Guest", "Host", "tea", "mum", "the bus"}
    by_pair = dict(zip(names(found), (f.score for f in found), strict=True))
    assert by_pair["Guest", "tea"] == 0.9
    assert by_pair["Guest", "mum"] == pytest.approx(0.9 * 0.5)
    assert by_pair["the bus", "mum"] == pytest.approx(0.9 * 0.8 * 0.5)


@pytest.mark.parametrize("listed", [None, pairs(("Guest", "Host"))])
def test_the_relatedness_scales_a_score_even_if_the_pair_is_listed(task, listed):
    features = task.read(Document(turns=["Guest: mum", "Host: tea"], entity_pairs=listed))
    [likely], [unlikely] = (task.find([features], oracle(task, {}, [], p), 0.3) for p in (0.5, 0.2))
    assert {finding.score for finding in relations_in(likely)} == {0.9 * 0.5}
    assert relations_in(unlikely) == []


def test_given_pairs_are_the_only_ones_and_take_one_pass(task):
    row = {"turns": ["Guest: mum", "Host: tea"], "entity_pairs": pairs(("host", "tea"))}
    asked = []
    assert names(find(task, row, {"mum": 0.9}, asked)) == [("host", "tea")]
    assert len(asked) == 1


def test_equal_names_are_one_entity_with_no_type_and_the_evidence_is_a_turn(task):
    text = "Guest: tea\nHost: hello Mum\nGuest: the mum"
    [rows] = task.find([task.read(Document(text=text))], oracle(task, {"mum": 0.9}, []), 0.3)
    mentions = [(row.entity_id, row.text, row.type) for row in rows if row.table == "entities"]
    assert mentions == [
        (n, name, None)
        for n, name in [(0, "Guest"), (1, "Host"), (2, "Mum"), (0, "Guest"), (2, "mum")]
    ]
    [finding] = [row for row in relations_in(rows) if (row.subject_id, row.object_id) == (1, 2)]
    assert text[finding.evidence_start : finding.evidence_end] in text.splitlines()[1:]


def test_a_given_span_chooses_the_mention(task):
    text = "Guest: tea\nHost: bus\nGuest: tea"
    spans = {"subject_start": 21, "subject_end": 26, "object_start": 28, "object_end": 31}
    [found] = find(task, {"text": text, "entity_pairs": [pairs(("Guest", "tea"))[0] | spans]})
    assert found.model_dump().items() >= (spans | {"subject_turn": 2, "object_turn": 2}).items()


def test_a_found_argument_is_whole_words_of_one_turn_and_no_label(task):
    found = find(task, {"text": "Guest: zebra\nHost: tea"}, {"": 0.9})
    assert {f.subject for f in found} == {"Guest", "Host", "zebra", "tea"}


def test_a_speaker_named_in_the_text_is_one_person(task):
    found = find(task, {"text": "GUEST: tea\nHost: hello Guest"}, {"guest": 0.9})
    assert found[0].subject_start == 0
    assert names(found) == [("GUEST", "Host"), ("Host", "GUEST")]


def test_names_that_differ_in_case_are_two_arguments(task):
    text = "Guest: tea\nHost: the Bus and the bus"
    found = find(task, {"text": text, "entity_pairs": pairs(("Host", "Bus"), ("Host", "bus"))})
    assert [text[f.object_start : f.object_end] for f in found] == ["Bus", "bus"]


def test_a_speakers_name_is_not_the_word_that_it_spells(task):
    turns = ["Tea: no", *["Host: the bus left", "Guest: it was noon"] * 20, "Clerk: tea"]
    found = find(task, {"turns": turns, "entity_pairs": pairs(("Clerk", "Tea"))})
    assert [finding.object_turn for finding in found] == (
        [0] if task.method.whole_documents else []
    )


def test_a_span_may_be_part_of_a_speakers_name(task):
    text, pair = "Host: tea\nHead Clerk: no", {"subject_start": 15, "subject_end": 20}
    [found] = find(task, {"text": text, "entity_pairs": [pairs(("Clerk", "Host"))[0] | pair]})
    assert (found.subject, found.subject_start, found.subject_turn) == ("Clerk", 15, 1)
    with pytest.raises(Rejected, match="span"):
        task.training_document(Document(text=text, relations=[related("Head", "Host") | pair]))


def test_checking_and_training_accept_the_same_spans(task):
    def document(start, end):
        label = related("Host", "cafe\u0301") | {"object_start": start, "object_end": end}
        return Document(text="Host: a café", relations=[label])

    assert task.gold(task.method, document(8, 12)) == []
    assert task.training_document(document(8, 12)).examples
    for wrong in (document(6, 10), document(8, 13)):
        with pytest.raises(Rejected, match=r"`relations\.0`.*span"):
            task.gold(task.method, wrong)
        with pytest.raises(Rejected, match="span"):
            task.training_document(wrong)


def test_a_row_says_if_some_of_its_pairs_could_not_be_judged(model):
    rows = [
        {"text": "Host: O’Clock\nGuest: no", "entity_pairs": pairs(("Host", "Guest"), ("Host", o))}
        for o in ("o'clock", "bus")
    ]
    whole, partial = model.extract(rows, threshold=0)
    assert (whole.reason, partial.status) == (None, "ok")
    assert "were not judged" in partial.reason
    assert set(names(partial.findings)) == {("Host", "Guest")}


def test_an_entity_in_another_unicode_form_is_found_and_is_no_second_speaker(task):
    row = {"text": "Zoë: a café\nHost: no", "entities": ["cafe\u0301", "Zoe\u0308"]}
    places = {f.subject: row["text"][f.subject_start : f.subject_end] for f in find(task, row)}
    assert places == {"Zoë": "Zoë", "Host": "Host", "cafe\u0301": "café"}


def test_markup_and_layout_change_no_score(model):
    plain = scores(model, {"text": "Guest: hello mum & boss\nHost: tea", "entities": ["mum"]})
    text = "0:01 --> 0:02\n<v Guest>hello <i>mum</i> &amp; boss</v>\n\n0:02 --> 0:03\n<v Host>tea"
    marked = scores(model, {"text": text, "entities": ["mum"]})
    named = {key: plain[key] for key in plain if {*key[:2]} <= {"Guest", "Host", "mum"}}
    assert named
    assert {key: marked[key] for key in named} == pytest.approx(named)


def test_a_turn_with_no_label_points_to_its_speakers_last(task):
    text = "0:01 --> 0:02\n<v Guest>tea\n\n" + "0:02 --> 0:03\nthe bus left\n\n" * 60 + "<v Host>no"
    found = find(task, {"text": text})
    assert {text[f.subject_start : f.subject_end] for f in found} == {"Guest", "Host"}


def test_two_who_speak_at_once_are_not_a_third(task):
    text = "Guest: tea\nHost and Guest: no"
    for f in (found := find(task, {"text": text})):
        assert text[f.subject_start : f.subject_end] == f.subject
    assert names(found) == [("Guest", "Host"), ("Host", "Guest")]


@given(st.lists(st.text("aé İß😀\u0301\u200d\u00a0\t[SEP]ﬁ", max_size=12), min_size=3, max_size=3))
def test_offsets_are_exact_whatever_the_tokenizer_normalizes(task, noise):
    text = "Host: {} the bus\nGuest (0:01): {} tea\u0301 {} and the rest of it".format(*noise)
    found = find(task, {"text": text}, {"": 0.6, "tea": 0.9})
    assert "tea\u0301" in {f.subject for f in found}
    for f in found:
        assert text[f.subject_start : f.subject_end] == f.subject
        assert text[f.object_start : f.object_end] == f.object


@given(st.lists(st.integers(0, 60), min_size=2, max_size=20), st.integers(0, 3), st.data())
def test_a_near_pair_is_found_once_wherever_it_lies_in_a_long_document(task, lengths, gap, data):
    turns = [["tea"] * length for length in lengths]
    turn = data.draw(st.sampled_from(turns))
    turn.insert(data.draw(st.integers(0, len(turn))), f"mum {'tea ' * gap}boss")
    lines = [f"{'Host' if n % 2 else 'Guest'}: {' '.join(words)}" for n, words in enumerate(turns)]
    found = names(find(task, {"turns": lines}, {"mum": 0.9, "boss": 0.9}))
    assert ("mum", "boss") in found
    assert len(found) == len(set(found))


def test_the_pairs_judged_grow_with_the_length_and_no_faster(task):
    def judged(turns):
        asked, words = [], iter(range(1000, 10_000))
        lines = [f"P{n}: " + " ".join(str(next(words)) for _ in range(9)) for n in range(turns)]
        infer = oracle(task, {"": 0.9}, asked, relatedness=0)
        [mentions] = task.find([task.read(Document(turns=lines))], infer, 0.3)
        windows = sum(len(one.windows) for one in asked)
        assert len({row.entity_id for row in mentions}) <= turns + windows * MAX_FOUND_ARGUMENTS
        return sum(one.pair_count for one in asked)

    assert judged(120) < 3.5 * judged(40)


def test_a_crowded_window_has_all_its_pairs_judged(task):
    asked = []
    assert len(find(task, {"text": " ".join(LETTERS), "entities": LETTERS}, {}, asked)) == 36 * 35
    assert len(asked) > 2


@pytest.mark.parametrize(
    "row",
    [
        {"text": "tea", "entities": [str(n) for n in range(5001)]},
        {
            "text": " ".join(LETTERS * 2000),
            "entities": LETTERS,
        },
    ],
)
def test_rows_past_a_limit_are_rejected(task, row):
    with pytest.raises(Rejected, match="over the limit"):
        task.read(Document.from_row(row))


def test_names_and_timestamps_change_no_score(model):
    lines = ["{0}: hello mum", "{1}: the bus left", "{2}: it was noon", "{0}: tea"] * 9
    plain = ["Speaker 1", "Speaker 2", "Speaker 3"]
    real = ["Head of Sales", "主持人", "user_7"]
    text = "\n".join(lines)
    before = scores(model, {"text": text.format(*plain)})
    after = scores(model, {"text": text.format(*(f"[10:03] {name}" for name in real))})
    rename = dict(zip(plain, real, strict=True))
    assert ("Speaker 3", "Speaker 1") in {key[:2] for key in before}
    assert after == pytest.approx(
        {(rename.get(s, s), rename.get(o, o), label): p for (s, o, label), p in before.items()}
    )


def test_a_pairs_score_does_not_depend_on_the_other_pairs(model):
    row = {"turns": ["Guest: hello mum", "Host: the bus left"]}
    listed = pairs(("Guest", "Host"), ("Host", "mum"), ("bus", "Guest"), ("Host", "Guest"))
    together = scores(model, row | {"entity_pairs": listed})
    assert len({key[:2] for key in together}) == 4
    random.Random(0).shuffle(listed)
    assert list(scores(model, row | {"entity_pairs": listed}).items()) == list(together.items())
    for pair in listed:
        alone = scores(model, row | {"entity_pairs": [pair]})
        assert alone == pytest.approx({key: together[key] for key in alone}, abs=1e-5)


def related(subject, other, *labels):
    return {"subject": subject, "object": other, "labels": labels}


@pytest.mark.parametrize(
    ("screen_pairs", "expected"),
    [
        (True, "1001 ???0 0?0? 0011 0001 ???0"),
        (False, "100 000 0?0 001 000 000"),
    ],
)
def test_unlisted_pairs_are_negatives_but_for_a_usual_inverse(encoder, screen_pairs, expected):
    turns = ["Guest: hello mum", "Host: tea"]
    both_ways = [related("Guest", "Host", "child_of"), related("Host", "Guest", "parent_of")]
    one_way = [both_ways[0], related("Host", "mum", "called"), related("mum", "Guest")]
    rows = [{"turns": turns, "relations": r} for r in (both_ways, both_ways, one_way)]
    setting = f"method.screen_pairs={screen_pairs}"
    task = tiny.untrained_model("relations", encoder, setting, rows=rows).task
    assert task.manifest.labels == ["child_of", "parent_of", "called"]
    assert task.method.inverses == {"child_of": "parent_of", "parent_of": "child_of"}

    row = rows[2] | {"entity_pairs": pairs(("Guest", "Host"))}
    [(model_input, targets)] = task.training_document(Document.from_row(row)).examples
    [window], width = model_input.windows, task.method.longest_span
    spans = len(window.token_ids) * width
    [mum] = task.tokenizer.ids("mum")
    assert [n for n in range(spans) if targets[n]] == [window.token_ids.index(mum) * width]
    assert model_input.asked.pairs.tolist() == [[0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1]]
    written = "".join("?" if math.isnan(target) else f"{target:g}" for target in targets[spans:])
    assert written == expected.replace(" ", "")

    with pytest.raises(InputError, match="'spose', which is no row's label"):
        tiny.untrained_model("relations", encoder, "method.inverses.spose=spose", rows=rows)


def test_each_candidate_mode_and_what_its_candidates_cover(task):
    relations = [related("Guest", "mum", "child_of"), related("Guest", "bus", "works_for")]
    document = Document.from_row({"turns": ["Guest: mum", "Host: bus tea"], "relations": relations})
    covered = {}
    for name, mode in task.candidate_modes(task.method).items():
        found = find(task, mode(document).model_dump(), {"mum": 0.9})
        covered[name] = task.coverage(document, found)
    assert covered == {
        "given": Score(2, 2, 2),
        "entities": Score(2, 12, 2),
        "found": Score(1, 6, 2),
    }
