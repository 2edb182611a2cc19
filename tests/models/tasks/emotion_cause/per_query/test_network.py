"""The batched network against the paper's equations, written out one clause at a time."""

import pytest
import torch
from torch.nn.functional import elu, leaky_relu

from ecre_models.data.records import Document
from ecre_models.nn.batches import collate_tokens
from tests import tiny


def by_the_equations(network, model_input):
    distances = None
    if network.marks is not None:
        ids = [0] * model_input.first_part
        for clause, length in enumerate(model_input.clause_lengths):
            ids += [
                0 if model_input.about is None else 5 + max(-4, min(4, clause - model_input.about))
            ] * length
        distances = network.marks(torch.tensor(ids))
    tokens = network.encoder(collate_tokens([model_input], [model_input.first_part]), distances)

    def pool(pooling, span):
        return pooling.score(span).squeeze(-1).softmax(0) @ span

    query = pool(network.query_pooling, tokens[1 : model_input.first_part - 1])
    spans = tokens[model_input.first_part :].split(model_input.clause_lengths)
    clauses, graph = [pool(network.clause_pooling, span) for span in spans], network.graph
    logits, joined = [], []
    for h in clauses:
        heads = []
        for w, a, b in zip(graph.value.weight.chunk(4), graph.source, graph.target, strict=True):
            values = torch.stack([w @ other for other in clauses])
            alpha = leaky_relu(a @ (w @ h).tanh() + values.tanh() @ b, 0.2).softmax(0)
            heads.append(alpha @ values)
        gate = graph.gate(h).sigmoid()
        mixed = gate * elu(torch.cat(heads)) + (1 - gate) * h
        joined.append(torch.cat([query, mixed]))
        logits.append(network.classifier(joined[-1]))
    if network.as_cause is not None:
        weight = torch.cat([network.classifier.weight, network.as_cause.weight], dim=1)
        triples = [torch.cat([one, other[len(query) :]]) for one in joined for other in joined]
        return torch.stack(triples) @ weight[0] + network.classifier.bias
    if model_input.outputs > len(clauses):
        logits.append(network.category(joined[model_input.about]))
    return torch.cat(logits)


@pytest.mark.parametrize(
    ("recipe", "variant"), [("paper", "MM-R"), ("default", "MM-R"), ("paper", "MRC-E2E")]
)
def test_the_network_follows_the_equations(encoder, recipe, variant):
    setting = f"method.variant={variant}"
    model = tiny.untrained_model("emotion-cause", encoder, setting, recipe=recipe)
    rows = [*tiny.labelled("emotion-cause", 4), {"clauses": ["tea"], "pairs": []}]
    rows.append({"clauses": ["tea"] * 12, "pairs": [{"emotion": 1, "cause": 10}]})
    inputs = [
        e.input
        for row in rows
        for e in model.task.training_document(Document.from_row(row)).examples
    ]
    expected = torch.cat([by_the_equations(model.network, model_input) for model_input in inputs])
    torch.testing.assert_close(
        tiny.logits_of(model.network, inputs), expected, atol=1e-4, rtol=1e-4
    )
