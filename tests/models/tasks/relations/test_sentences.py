import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.config import EncoderSettings
from ecre_models.data.records import Document
from ecre_models.errors import Rejected, Skipped
from ecre_models.text.prose.clauses import sentence_spans
from ecre_models.training.from_model import continued
from ray_jobs.commands.prepare.benchmark import pair_with_offsets
from ray_jobs.io.storage import Location, open_model
from tests import tiny

NOUNS = ["bus", "tea", "shop", "rain", "letter"]


def sentence(rng):
    """`A because B` has B for its cause, `A to B` has A, and `A at B` is no relation."""
    (first, second), link = rng.sample(NOUNS, 2), rng.choice(["because", "to", "at"])
    text = f"The {first} {link} {second}."
    spans = [(text.index(noun), text.index(noun) + len(noun)) for noun in (first, second)]
    pairs = [pair_with_offsets(text, *spans), pair_with_offsets(text, *reversed(spans))]
    label = pairs[link == "because"] | {"labels": ["cause"] * (link != "at")}
    return {"text": text, "entity_pairs": pairs, "relations": [label]}


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [sentence(rng) for _ in range(count)]


def model_for(encoder, *settings, recipe="paper"):
    settings = ["method.sentences=true", *settings]
    return tiny.untrained_model("relations", encoder, *settings, recipe=recipe, rows=sentences(9))


@pytest.fixture(scope="module")
def task(encoder):
    return model_for(encoder, "method.one_way=false").task


def find(task, **row):
    features = task.read(Document.from_row(row))
    [found] = task.find([features], lambda inputs: [np.array([0.3, 0.7])] * len(inputs), 0.2)
    return [row for row in found if row.table == "relations"], task.caveat(features)


@given(st.lists(st.sampled_from([*"ab.!?。 \n\r”好,", "Mr. ", "3.5"]), max_size=30).map("".join))
def test_sentences_leave_out_only_space(text):
    parts = [text[start:end] for start, end in sentence_spans(text)]
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(part == part.strip() != "" for part in parts)


def test_sentences_end_at_full_stops_only():
    text = "The U.S. paid 3.5, then left; sad! Why?\n她很高兴，他也是。下雨了"
    expected = ["The U.S. paid 3.5, then left; sad!", "Why?", "她很高兴，他也是。", "下雨了"]
    assert [text[slice(*span)] for span in sentence_spans(text)] == expected


def test_the_segments_are_sentences_with_their_speakers(task):
    segments = task.segments(Document(text="Host: Tea. The bus left.\nGuest: No."))
    assert [(one.speaker, one.text, one.start) for one in segments] == [
        ("Host", "Tea.", 6),
        ("Host", "The bus left.", 11),
        ("Guest", "No.", 32),
    ]


def test_entities_are_paired_within_each_sentence(task):
    text = "Tea at the shop. The bus left.  The shop had tea!"
    found, _ = find(task, text=text, entities=["tea", "shop", "bus", "Tea"])
    places = [(f.subject_start, f.object_start) for f in found]
    assert places == [(11, 0), (0, 11), (45, 36), (36, 45)]
    assert all(text[f.object_start : f.object_end] == f.object for f in found)
    assert {(f.relation, f.score) for f in found} == {("cause", 0.3)}
    with pytest.raises(Skipped, match="no sentence holds two"):
        find(task, text=text, entities=["bus", "shop"])


def test_a_listed_pair_is_judged_across_sentences_by_its_spans_and_else_named(task):
    text = "It was noon. Tea at the shop. The bus left."
    [found], caveat = find(
        task, text=text, entity_pairs=[pair_with_offsets(text, (34, 37), (13, 16))]
    )
    assert (found.subject_start, found.object_start, caveat) == (34, 13, None)
    pairs = [{"subject": "Tea", "object": other} for other in ("shop", "bus")]
    [found], caveat = find(task, text=text, entity_pairs=pairs)
    assert (found.object, "no sentence holds both" in caveat) == ("shop", True)


def test_no_sentence_ends_within_a_name_or_between_spans_in_two_turns(task):
    found, _ = find(
        task, text="Tea at the Bus Bros. Shop. It rained.", entities=["Tea", "Bus Bros. Shop"]
    )
    assert [f.subject for f in found] == ["Tea", "Bus Bros. Shop"]
    text = "Host: tea\r\nGuest: the bus\r\nHost: no"
    [found], _ = find(task, text=text, entity_pairs=[pair_with_offsets(text, (6, 9), (22, 25))])
    assert (found.subject, found.object_start) == ("tea", 22)


def test_the_likelier_direction_is_chosen_in_each_sentence(encoder):
    found, _ = find(model_for(encoder).task, clauses=["tea at noon"] * 2, entities=["tea", "noon"])
    assert len(found) == 2


def test_two_mentions_of_one_name_are_learned_as_two_arguments(encoder):
    text = "The bus because bus."
    row = {
        "text": text,
        "relations": [pair_with_offsets(text, (16, 19), (4, 7)) | {"labels": ["cause"]}],
    }
    [(model_input, targets)] = (
        model_for(encoder, recipe="default").task.training_document(Document(**row)).examples
    )
    assert (model_input.asked.pairs.tolist(), [target == 1 for target in targets[-4:]]) == (
        [[0, 1], [1, 0]],
        [0, 1, 1, 0],
    )


@pytest.mark.parametrize(
    ("other", "labels", "message"),
    [("shop", ["cause", "part"], "several labels"), ("bus", ["cause"], "give their spans")],
)
def test_labels_that_cannot_be_learned_are_rejected(task, other, labels, message):
    relations = [{"subject": "Tea", "object": other, "labels": labels}]
    with pytest.raises(Rejected, match=message):
        task.training_document(Document(text="Tea at the shop. The bus left.", relations=relations))


def test_the_loss_is_the_cross_entropy_of_a_softmax_with_no_gate(encoder):
    model, logits = model_for(encoder), []
    model.network.gate.classifier.register_forward_hook(lambda *call: logits.append(call[-1]))
    examples = [
        e
        for row in sentences(6)
        for e in model.task.training_document(Document.from_row(row)).examples
    ]
    assert {len(model_input.pairs) for model_input, _ in examples} == {1}
    outputs = tiny.logits_of(model.network, [one for one, _ in examples])
    [plain], classes = logits, torch.tensor([targets.index(1) for _, targets in examples])
    torch.testing.assert_close(outputs.sigmoid(), plain.softmax(-1).flatten())
    loss = model.network.loss(outputs, model.network.collator.targets(examples))
    expected = torch.nn.functional.cross_entropy(plain, classes, reduction="sum")
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize(
    ("vectors", "read"), [("text", [1, 0]), ("pair", [0, 1]), ("both", [1, 1])]
)
def test_either_vector_can_be_classified_alone(encoder, vectors, read):
    model = model_for(encoder, f"method.vectors={vectors}")
    example = model.task.training_document(Document.from_row(sentences(1)[0])).examples[0]
    tiny.logits_of(model.network, [example.input])[0].backward()
    halves = model.network.gate.classifier.weight.grad.chunk(2, dim=1)
    assert [bool(half.any()) for half in halves] == read


def test_the_default_recipe_finds_its_own_arguments_in_raw_prose(encoder):
    model = model_for(encoder, recipe="default")
    assert model.task.method.one_way
    tiny.teach(model, (sentences(6, seed) for seed in range(200)), 3e-3)
    text = "The tea because rain. The shop at letter.\nThe bus to tea."
    [result] = model.extract([text])
    found = [(f.subject, f.subject_start, f.object, f.object_start) for f in result.findings]
    assert found == [("rain", 16, "tea", 4), ("bus", 46, "tea", 53)]
    assert len(model.extract([text], threshold=0)[0].findings) >= 3
    [given_pairs] = model.extract(sentences(1), threshold=0)
    assert len(given_pairs.findings) == 1


def test_it_can_start_from_a_model_with_a_relatedness_head(relation_model):
    trained = open_model(Location.parse(relation_model))
    old, rows = trained.task(), list(map(Document.from_row, sentences(9)))
    assert old.method.has_relatedness_head
    method = old.method.model_copy(update={"sentences": True})
    method, labels = old.infer_config(method, rows, old.manifest.labels)
    model = continued(trained, rows, method, labels, EncoderSettings(max_tokens=128), seed=0)
    network = tiny.teach(model, [sentences(2)]).network
    assert all(weight.grad is not None for weight in network.parameters() if weight.requires_grad)
