"""A model that learns from `mentions`. Its names are nouns that the tiny encoder knows."""

import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ecre_models.config import EncoderSettings
from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ecre_models.evaluation.metrics import Score
from ecre_models.tasks.relations.labels.entities import name_rules_in
from ecre_models.training.from_model import continued
from ray_jobs.io.storage import Location, open_model
from tests import tiny

LONG_NAME = " ".join("ABCDEFGHIJKL")
TYPES = {"Guest Mum": "person", "Mum": "person", "Prize Shop": "company", LONG_NAME: "company"}
FILLER = "The bus left at noon. "


@pytest.fixture(scope="module")
def task(encoder):
    return tiny.untrained_model("relations", encoder, rows=tiny.articles(20)).task


@pytest.fixture(scope="module")
def trained(encoder):
    model = tiny.untrained_model("relations", encoder, rows=tiny.articles(20))
    return tiny.teach(model, (tiny.articles(4, seed=step) for step in range(150)))


def oracle(task, asked, related=0.9):
    """Stands in for the network. It knows `TYPES`, and gives every pair every label."""
    types, width = task.method.entity_types, task.method.longest_span
    names = {tuple(task.tokenizer.ids(name)): kind for name, kind in TYPES.items()}

    def answer(model_input):
        asked.append(model_input)
        if model_input.asked:
            return np.full(model_input.outputs, related)
        [window] = model_input.windows
        table = np.zeros((len(window.tokens), model_input.token_outputs))
        for ids, kind in names.items():
            for at in range(len(table)):
                if tuple(window.token_ids[at : at + len(ids)]) == ids:
                    table[at, len(ids) - 1] = 0.9 + len(ids) / 200
                    table[at : at + len(ids), width + types.index(kind)] = 1
        return table.ravel()

    return lambda inputs, cache=None: list(map(answer, inputs))


def find(task, text, **columns):
    [rows] = task.find([task.read(Document(text=text, **columns))], oracle(task, []), 0.3)
    return [[row for row in rows if row.table == table] for table in ("relations", "entities")]


def triples(findings):
    return [(one.subject, one.relation, one.object) for one in findings]


def test_the_training_data_decides_the_types_and_the_name_rules(task):
    assert sorted(task.method.entity_types) == ["company", "person"]
    assert task.method.argument_types == {"works_for": [("person", "company")]}
    assert "last words" in task.method.name_rules["person"]


def test_a_rule_is_learned_where_the_labels_mostly_follow_it():
    def document(kind, short_entity):
        spans = [(0, 9, "full"), (10, 14, short_entity)]
        mentions = [{"start": a, "end": b, "type": kind, "entity": e} for a, b, e in spans]
        return Document(text="Open Shop Shop", mentions=mentions)

    rules = name_rules_in([document("company", "full"), document("person", "other")] * 2)
    assert rules == {"company": ["last words", "initials"], "person": ["initials"]}


@settings(max_examples=30)
@given(st.integers(0, 100), st.integers(0, 100))
def test_a_pair_is_found_once_however_far_apart_its_mentions_are(task, before, between):
    text = f"{FILLER * before}Mum left. {FILLER * between}Guest Mum left. "
    text += f"{FILLER * before}{LONG_NAME}."
    [finding], mentions = find(task, text)
    assert triples([finding]) == [("Guest Mum", "works_for", LONG_NAME)]
    assert text[finding.subject_start : finding.subject_end] == "Guest Mum"
    assert (finding.subject_type, finding.object_type) == ("person", "company")
    assert [(m.entity_id, m.name, text[m.start : m.end]) for m in mentions] == [
        (finding.subject_id, "Guest Mum", "Mum"),
        (finding.subject_id, "Guest Mum", "Guest Mum"),
        (finding.object_id, LONG_NAME, LONG_NAME),
    ]


def test_names_are_joined_across_stretches_of_windows(task):
    text = f"Mum is at Prize Shop. {FILLER * 3000}Guest Mum is at Prize Shop."
    findings, mentions = find(task, text)
    assert triples(findings) == [("Guest Mum", "works_for", "Prize Shop")]
    assert [mention.entity_id for mention in mentions] == [0, 1, 0, 1]


def test_a_listed_pair_is_judged_across_windows_and_only_if_its_types_fit(task):
    listed = [
        {"subject": "Mum", "object": "Prize Shop"},
        {"subject": "Prize Shop", "object": "Mum"},
    ]
    findings, _ = find(task, f"Mum left. {FILLER * 200}Prize Shop.", entity_pairs=listed)
    assert triples(findings) == [("Mum", "works_for", "Prize Shop")]


def test_work_is_linear_in_a_crowded_text(task):
    def work(count):
        asked, names = [], [f"a{number}" for number in range(count)]
        turns = [f"{name}: Mum is at Prize Shop, the bus left at noon" for name in names]
        task.find([task.read(Document(turns=turns))], oracle(task, asked, related=0), 0.3)
        return sum(one.pair_count for one in asked)

    assert work(600) < 3.5 * work(200)


def test_windows_of_the_usual_size_read_little_twice(task):
    usual = type(task)(task.manifest.model_copy(update={"max_tokens": 512}), task.tokenizer)
    read = sum(len(window.tokens) for window, _ in usual.read(Document(text=FILLER * 900)).windows)
    assert read < 1.15 * len(task.tokenizer.ids(FILLER * 900))


def test_it_learns_mentions_types_relations_and_their_evidence(trained):
    documents = [Document.from_row(row) for row in tiny.articles(30, seed=-1)]
    results = trained.extract([document.text for document in documents])
    task, totals = trained.task, {}
    for document, result in zip(documents, results, strict=True):
        metrics = task.score(document, result.findings)
        for metric in metrics + task.score_other_rows(document, result.other_rows):
            totals[metric.name] = totals.get(metric.name, Score()) + metric.model
    assert {name for name, score in totals.items() if score.f1 > 90} == {
        *("relations", "mentions", "types", "entities")
    }
    evidence = [r.document.text[slice(*f.span("evidence"))] for r in results for f in r.findings]
    assert all(re.fullmatch(r"[^.]+\.", sentence) for sentence in evidence)
    assert sum("boss of" in sentence for sentence in evidence) > 0.9 * len(evidence) > 0


def test_a_finding_is_right_by_any_mention_of_its_gold_entities(task):
    row = tiny.article(random.Random(0), is_related=True)
    document = Document.from_row(row)
    surname, company = (
        next(m for m in row["mentions"][1:] if m["type"] == "person"),
        row["mentions"][-1],
    )
    fields = {"relation": "works_for", "score": 1, "subject_turn": None, "object_turn": None}
    for role, mention in {"subject": surname, "object": company}.items():
        fields |= {f"{role}_{edge}": mention[edge] for edge in ("start", "end")}
        fields[role] = row["text"][mention["start"] : mention["end"]]
    finding = task.finding_type(**fields)
    assert task.score(document, [finding])[0].model == Score(1, 1, 1)
    assert task.measures["macro"]([document], [[finding]], None).f1 == 100
    assert task.links(document, [finding])[0].key == task.gold(task.method, document)[0].key


def test_given_entities_are_the_gold_ones_and_no_others(task):
    text = "Mum left. The tea is at Prize Shop. The letter left."
    spans = [(14, 17, "person", "a"), (40, 46, "person", "a"), (24, 34, "company", "b")]
    mentions = [dict(zip(("start", "end", "type", "entity"), span, strict=True)) for span in spans]
    given = task.candidate_modes(task.method)["entities"](Document(text=text, mentions=mentions))
    [rows] = task.find([task.read(given)], oracle(task, []), 0.3)
    assert triples(rows[:1]) == [("letter", "works_for", "Prize Shop")]
    assert [row.text for row in rows[1:]] == ["tea", "Prize Shop", "letter"]


def test_mentions_with_no_entity_stand_for_their_repeats_and_their_surnames(task):
    mentions = [
        {"start": 0, "end": 10, "type": "person"},
        {"start": 16, "end": 19, "type": "person"},
        {"start": 23, "end": 27, "type": "company"},
    ]
    label = {"subject": "Mum", "object": "Shop", "labels": ["works_for"]}
    document = Document(
        text="Guest Mum left. Mum at Shop. Shop", mentions=mentions, relations=[label]
    )
    assert task.gold(task.method, document)[0].key == ("Guest Mum", "Shop", "works_for")
    [(model_input, _)] = task.training_document(document).examples
    assert list(map(len, model_input.asked.mentions)) == [3, 2]


@pytest.mark.parametrize("span", [(0, 99), (3, 4), (2, 1)])
def test_a_mention_that_holds_no_words_is_rejected(task, span):
    document = Document(
        text="Mum left", mentions=[{"start": span[0], "end": span[1]}], relations=[]
    )
    with pytest.raises(Rejected, match=r"`mentions\.0`.*mend the offsets"):
        task.gold(task.method, document)


def test_rows_with_names_alone_train_beside_them(task):
    [row] = tiny.labelled("relations", 1, seed=3)
    [(model_input, targets)] = task.training_document(Document.from_row(row)).examples
    assert (model_input.pair_count, len(targets)) == (2, model_input.outputs)


def test_the_papers_model_learns_from_the_entities_names(encoder):
    row = tiny.article(random.Random(0), is_related=True)
    task = tiny.untrained_model("relations", encoder, recipe="paper", rows=[row]).task
    [example] = task.training_document(Document.from_row(row)).examples
    assert sorted(example.targets) == [0, 1]


def test_a_model_that_reads_window_by_window_can_go_on_to_learn_entities(encoder, tmp_path):
    old = tiny.untrained_model("relations", encoder, "method.whole_documents=false")
    old.network.spans.widths.data.normal_()
    checkpoint = open_model(Location.parse(tiny.save(old, tmp_path / "old")))
    documents = [Document.from_row(row) for row in tiny.articles(9)]
    config = old.task.infer_config(old.task.method, documents, old.task.manifest.labels)
    new = continued(checkpoint, documents, *config, EncoderSettings(), 0)
    assert new.task.method.whole_documents
    assert new.network.spans.widths[:8].equal(old.network.spans.widths)


def marked(text, *mentions):
    """Each mention is its words, its type and perhaps its entity. They are in the text's order."""
    labels, position = [], 0
    for words, kind, *entity in mentions:
        start = text.index(words, position)
        position = start + len(words)
        labels.append(
            {"start": start, "end": position, "type": kind, "entity": next(iter(entity), None)}
        )
    return {"text": text, "mentions": labels}


def test_a_speaker_and_their_full_name_are_one_entity(task):
    text = "Mum: it was Guest Mum at Prize Shop\nHost: tea"
    row = marked(
        text, ("Mum", "person", 1), ("Guest Mum", "person", 1), ("Prize Shop", "company", 2)
    )
    label = {"subject": 1, "object": 2, "labels": ["works_for"]}
    [(model_input, targets)] = task.training_document(Document(**row, relations=[label])).examples
    assert model_input.asked.speaks == [True, True, False]
    assert targets[-model_input.pair_count * 2 :].tolist().count(1) == 2
    assert sorted(one.subject for one in find(task, text)[0]) == ["Guest Mum", "Host"]


def test_names_that_a_label_relates_are_two_entities(task):
    row = marked("Mum is not Guest Mum", ("Mum", "person"), ("Guest Mum", "person"))
    label = {"subject": "Mum", "object": "Guest Mum", "labels": ["parent_of"]}
    [link] = task.gold(task.method, Document(**row, relations=[label]))
    assert link.key == ("Mum", "Guest Mum", "parent_of")


def test_a_given_surname_does_not_hide_the_full_name(task):
    findings, _ = find(task, "Guest Mum is at Prize Shop.", entities=["Mum"])
    assert triples(findings) == [("Guest Mum", "works_for", "Prize Shop")]


def test_sentence_mode_learns_a_relation_from_its_nearest_mentions(encoder):
    row = tiny.article(random.Random(0), is_related=True)
    task = tiny.untrained_model("relations", encoder, "method.sentences=true", rows=[row]).task
    examples = task.training_document(Document.from_row(row)).examples
    rows = [targets[-one.pair_count * 2 :].reshape(-1, 2) for one, targets in examples if one.asked]
    assert (np.concatenate(rows)[:, 0] == 1).sum() == 1


def test_a_row_with_names_alone_lifts_no_constraint_and_a_misspelt_type_is_refused(encoder):
    rows = [*tiny.articles(9), *tiny.labelled("relations", 9)]
    task = tiny.untrained_model("relations", encoder, rows=rows).task
    assert task.method.argument_types == {"works_for": [("person", "company")]}
    misspelt = task.method.model_copy(update={"argument_types": {"works_for": [("persn", "*")]}})
    with pytest.raises(InputError, match="'persn', which is no row's type"):
        task.infer_config(misspelt, list(map(Document.from_row, rows)))
