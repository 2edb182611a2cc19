"""What a GPU needs from every network, checked with no GPU.

A tensor on the `meta` device has a shape and no values, so anything that would make the host wait
for a GPU's values fails on one. It also takes the GPU's path through attention.
"""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.gpu_check import toy
from ecre_models.data.records import Document
from ecre_models.nn.batches import to_device
from ecre_models.nn.hardware import Hardware

META = torch.device("meta")
SMALLEST = {
    "emotion-cause": {"clauses": ["glad"], "pairs": []},
    "relations": {
        "text": "guest",
        "relations": [],
        "entity_pairs": [{"subject": "guest", "object": "guest"}],
    },
}


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.count, self.inner_sizes = 0, []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.count += 1
        if operation is torch.ops.aten.bmm.default:
            self.inner_sizes.append(arguments[0].shape[-1])
        return operation(*arguments, **(options or {}))


@pytest.fixture(scope="module", params=toy.NETWORKS)
def model(request, encoder):
    model = toy.new_model(request.param, encoder, Hardware.choose("cpu", "fp32"))
    model.network.to(META).train()
    return model


def train_on_meta(model, documents):
    network = model.network
    examples = [
        example
        for document in documents
        for example in model.task.training_document(document).examples
    ]
    # `to_device` refuses a batch that holds anything but tensors.
    batch = to_device(network.collator.collate([example.input for example in examples]), META)
    targets = to_device(network.collator.targets(examples), META)
    network.zero_grad()
    with Operations() as operations:
        logits = network(batch)
        network.loss(logits, targets).backward()
    assert logits.shape == (sum(example.input.outputs for example in examples),)
    return operations


def test_the_work_is_queued_with_no_wait_and_no_loop_over_documents(model):
    documents = toy.documents(model.task.name, 3, seed=0)
    assert train_on_meta(model, documents).count == train_on_meta(model, documents * 4).count


def test_the_smallest_batch_needs_no_c_compiler_and_reaches_every_weight(model):
    """torch sends a batched product with an inner size of 1 to Triton, which needs a compiler."""
    operations = train_on_meta(model, [Document.from_row(SMALLEST[model.task.name])])
    assert min(operations.inner_sizes) > 1
    trained = [
        (n, weights) for n, weights in model.network.named_parameters() if weights.requires_grad
    ]
    assert [name for name, weights in trained if weights.grad is None] == []


def test_a_batch_may_hold_no_python_object():
    with pytest.raises(TypeError, match="only tensors"):
        to_device((torch.zeros(1), [1]), META)
