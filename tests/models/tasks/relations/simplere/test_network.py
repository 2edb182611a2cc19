"""The batched network against the paper's steps, written out one pair at a time."""

import pytest
import torch

from ecre_models.data.records import Document
from ecre_models.tasks.relations.config import Method
from ecre_models.tasks.relations.gate import RefinementGate
from ecre_models.tasks.relations.reading.modes import DocumentMode
from tests import tiny


def gate_by_the_steps(gate, text, pair):
    for tries in range(3):
        logits = gate.classifier(torch.cat([text, pair]))
        if logits.sigmoid().max() > 0.6:
            return logits, tries
        text = gate.refine(pair).relu() + text
    return gate.classifier(torch.cat([text, pair])), 3


def test_each_pair_is_refined_until_it_is_sure():
    torch.manual_seed(0)
    gate = RefinementGate(width=8, label_count=3, mode=DocumentMode(Method()))
    gate.classifier.weight.data *= 4
    texts, pairs = torch.randn(2, 200, 8)
    logits, tries = zip(*map(gate_by_the_steps, [gate] * 200, texts, pairs), strict=True)
    assert set(tries) == {0, 1, 2, 3}
    torch.testing.assert_close(gate(texts, pairs), torch.stack(logits))


@pytest.mark.parametrize("pooled", [False, True])
def test_the_network_follows_the_steps(encoder, pooled):
    setting = f"method.pool_mentions={pooled}"
    model = tiny.untrained_model("relations", encoder, setting, recipe="paper")
    network, rows = model.network, tiny.labelled("relations", 3)
    inputs = [
        e.input
        for row in rows
        for e in model.task.training_document(Document.from_row(row)).examples
    ]
    expected = []
    for model_input in inputs:
        tokens = network.encode(network.collator.text([model_input]))
        for n, marker in enumerate(model_input.markers):
            pair = tokens[marker]
            if pooled:
                x, y = (
                    tokens[places].mean(0) for places in model_input.mentions[2 * n : 2 * n + 2]
                )
                pair = pair + torch.nn.functional.gelu(network.mentions(torch.cat([x, y, x * y])))
            expected.append(gate_by_the_steps(network.gate, tokens[0], pair)[0])
    torch.testing.assert_close(
        tiny.logits_of(network, inputs), torch.cat(expected), atol=1e-4, rtol=1e-4
    )
