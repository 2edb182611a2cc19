import pytest
import torch

from ecre_models.data.records import Document
from ecre_models.tasks.relations.span_pair.heads import SpanHead, distance_buckets_of, roles_of
from tests import tiny


def test_a_spans_logit_comes_from_its_two_ends():
    torch.manual_seed(0)
    head, tokens = SpanHead(8, 4, reads_inside=False), torch.randn(12, 8)
    head.widths.data.normal_()
    first, last = head.ends(tokens[3])[:4], head.ends(tokens[5])[4:]
    expected = head.score(torch.nn.functional.gelu(first + last + head.widths[2]))
    torch.testing.assert_close(head(tokens[None], torch.ones(1, 12))[0, 3, 2], expected[0])


def test_a_token_that_is_no_part_of_a_name_lowers_only_the_spans_that_hold_it():
    head, tokens = SpanHead(8, 4, reads_inside=True), torch.zeros(1, 9, 8)
    head.ends.weight.data.zero_()
    head.inside.weight.data.fill_(-1)
    before = head(tokens, torch.ones(1, 9))[0]
    tokens[0, 4] = 1
    lowered = (head(tokens, torch.ones(1, 9))[0] < before).nonzero().tolist()
    assert lowered == [[at, n] for at in range(9) for n in range(4) if at <= 4 <= at + n]


def test_roles_say_who_is_in_this_turn_the_one_before_and_the_next():
    turns = torch.tensor([0, 0, 1, 2, 2, 3])
    mentioned = torch.tensor([[1, 0, 0, 1, 0, 0], [0, 0, 1, 0, 0, 0]]).bool()
    roles = roles_of(mentioned, turns, torch.tensor([1, 0]))
    assert roles.tolist() == [[9, 9, 14, 9, 9, 10], [4, 4, 1, 2, 2, 0]]


def test_distance_buckets_count_from_the_nearest_mention():
    mentioned = torch.tensor([[0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1]]).bool()
    assert distance_buckets_of(mentioned).tolist() == [[2, 3, 3, 4, 5, 5, 6, 2, 3, 3, 4]]


@pytest.mark.parametrize("row", [{"text": "tea"}, {"turns": ["Guest: tea", "Host: no"]}])
def test_every_weight_gets_a_gradient_even_with_no_pair(encoder, row):
    model = tiny.untrained_model("relations", encoder)
    [example] = model.task.training_document(Document.from_row(row | {"relations": []})).examples
    network = model.network.train()
    tiny.loss_of(network, [example]).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize(("screen_pairs", "span_weight"), [(True, 0.1), (False, 1)])
def test_with_a_relatedness_head_the_labels_weigh_most(encoder, screen_pairs, span_weight):
    model = tiny.untrained_model("relations", encoder, f"method.screen_pairs={screen_pairs}")
    [example] = model.task.training_document(
        Document(turns=["Guest: tea", "Host: no"], relations=[])
    ).examples
    spans = example.input.window_tokens * model.task.method.longest_span
    pair = [1, 1, 0.3] if screen_pairs else [1, 1]
    weights = model.network.collator.loss_weights(example.input)
    assert weights.tolist() == pytest.approx([span_weight] * spans + pair * 2)


def test_a_window_scores_the_same_alone_and_in_a_batch(encoder):
    model = tiny.untrained_model("relations", encoder)
    rows = [*tiny.labelled("relations", 3), {"text": "tea"}]
    inputs = [
        e.input
        for row in rows
        for e in model.task.training_document(Document.from_row(row)).examples
    ]
    alone = [tiny.logits_of(model.network, [model_input]) for model_input in inputs]
    assert [len(logits) for logits in alone] == [model_input.outputs for model_input in inputs]
    together = tiny.logits_of(model.network, inputs)
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=1e-4)


def test_it_learns_to_find_an_argument_and_who_is_called_so(encoder):
    def row(first, second, filler):
        relations = [{"subject": second, "object": "mum", "labels": ["called"]}]
        turns = [f"{second}: {filler}", f"{first}: hello mum", f"{second}: tea"]
        return {"turns": turns, "relations": relations}

    rows = [row("Guest", "Host", filler) for filler in tiny.FILLERS]
    model = tiny.untrained_model("relations", encoder, rows=rows)
    tiny.teach(model, [rows] * 60, 1e-2)
    [result] = model.extract(["\n".join(row("Caller", "Clerk", "she was glad")["turns"])])
    assert [(f.subject, f.object, f.object_turn) for f in result.findings] == [("Clerk", "mum", 1)]
