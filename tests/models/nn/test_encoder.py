"""The packed encoder against transformers' plain one, on the CPU and on a GPU if there is one."""

import random

import pytest
import torch
from transformers import BertModel

from ecre_models.extractor import Extractor
from ecre_models.nn.batches import collate_tokens, to_device
from ecre_models.nn.encoder.kernels import Prepacked
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.nn.inputs import SequenceInput
from ray_jobs.io.storage import Location, open_model
from tests import tiny

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("gpu", marks=needs_gpu)]


@pytest.fixture
def plain(encoder):
    return BertModel.from_pretrained(encoder, add_pooling_layer=False, attn_implementation="eager")


@pytest.fixture
def packed(encoder, plain):
    model = Encoder(type(plain.config).from_pretrained(encoder))
    model.model.load_state_dict(plain.state_dict())
    return model.eval()


@pytest.fixture
def inputs():
    rng = random.Random(0)
    return [
        SequenceInput([rng.randrange(1, 90) for _ in range(length)], rng.randint(1, length), 1)
        for length in (7, 128, 1, 40, 40)
    ]


def encode(packed, inputs):
    batch = collate_tokens(inputs, [one.first_part for one in inputs])
    return packed(to_device(batch, packed.model.get_input_embeddings().weight.device))


def one_by_one(plain, inputs):
    vectors = []
    for one in inputs:
        types = [int(n >= one.first_part) for n in range(len(one.token_ids))]
        output = plain(torch.tensor([one.token_ids]), token_type_ids=torch.tensor([types]))
        vectors.append(output.last_hidden_state[0])
    return torch.cat(vectors)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.2), ("fp16", 0.03)]
)
def test_output_is_that_of_transformers(plain, packed, inputs, device, precision, tolerance):
    hardware = Hardware.choose(device, precision)
    packed.to(hardware.device).optimize_for_inference(hardware)
    error = (encode(packed, inputs).cpu() - one_by_one(plain, inputs)).abs().max()
    assert error < tolerance
    assert (error > 1e-4) == (precision != "fp32"), "half precision must really be in use"


@pytest.mark.parametrize(
    "features", [{}, dict.fromkeys(["avx512_vnni", "avx_vnni", "avx512_bf16"], False)]
)
def test_int8_is_close_and_the_same_in_any_batch(plain, packed, inputs, monkeypatch, features):
    real = dict(torch.cpu.get_capabilities())
    if not real.get("avx2"):
        pytest.skip("needs AVX2")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: real | features)
    packed.optimize_for_inference(Hardware.choose("cpu", "int8"))
    together = encode(packed, inputs)
    assert 1e-3 < (together - one_by_one(plain, inputs)).abs().mean() < 0.05
    assert (together - torch.cat([encode(packed, [one]) for one in inputs])).abs().mean() < 1e-3


@needs_gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("auto", 0.02), ("fp8", 0.15)])
def test_compiled_layers_are_close_on_a_gpu(plain, packed, inputs, precision, tolerance):
    if precision == "fp8":
        pytest.importorskip("torchao")
    hardware = Hardware.choose("gpu", precision, compile=True)
    packed.to(hardware.device).optimize_for_inference(hardware)
    with torch.inference_mode():
        assert (encode(packed, inputs).cpu() - one_by_one(plain, inputs)).abs().mean() < tolerance


def test_layers_are_compiled_once_for_all_shapes(plain, packed, inputs):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    packed.optimize_for_inference(Hardware(torch.device("cpu"), torch.float16, 2048, compile=True))
    with torch.compiler.set_stance(force_backend=backend), torch.inference_mode():
        first = encode(packed, inputs)
        count = len(graphs)
        encode(packed, inputs[:2]), encode(packed, inputs[2:])
    assert len(graphs) == count > 0
    assert (first - one_by_one(plain, inputs)).abs().max() < 0.03


def test_gradients_are_those_of_transformers(plain, packed, inputs):
    direction = torch.randn(sum(len(one.token_ids) for one in inputs), packed.width)
    (encode(packed, inputs) * direction).sum().backward()
    (one_by_one(plain, inputs) * direction).sum().backward()
    for ours, theirs in zip(packed.model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=2e-3, rtol=1e-3)


def test_no_padding_reaches_the_layers(packed, inputs):
    shapes = []
    packed.model.encoder.layer[0].register_forward_hook(lambda _, x, y: shapes.append(x[0].shape))
    encode(packed, inputs)
    assert shapes == [(1, sum(len(one.token_ids) for one in inputs), packed.width)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", ["emotion_model", "relation_model"])
def test_a_document_gets_the_same_result_alone_and_in_any_batch(request, model, device):
    checkpoint = open_model(Location.parse(request.getfixturevalue(model)))
    extractor = Extractor.load(checkpoint, Hardware.choose(device, "fp32"))
    texts = [row["text"] for row in tiny.corpus(24)]
    texts.append("\n".join(texts[1::2] * 2))
    alone = {text: extractor.extract([text])[0] for text in texts}
    assert sum(len(result.findings) for result in alone.values()) > 10
    for budget in (1, 100, 10_000):
        random.Random(budget).shuffle(texts)
        extractor.infer.batch_tokens = budget
        for text, result in zip(texts, extractor.extract(texts), strict=True):
            expected = [pytest.approx(f.model_dump(), abs=1e-4) for f in alone[text].findings]
            assert [finding.model_dump() for finding in result.findings] == expected


@pytest.mark.parametrize("is_prepacked", [False, True])
def test_layers_are_prepacked_only_for_avx512(plain, packed, inputs, monkeypatch, is_prepacked):
    real = dict(torch.cpu.get_capabilities())
    if not real.get("avx2"):
        pytest.skip("needs AVX2")
    assert "avx512_f" in real
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: real | {"avx512_f": is_prepacked})
    packed.optimize_for_inference(Hardware.choose("cpu", "fp32"))
    assert any(isinstance(part, Prepacked) for part in packed.modules()) == is_prepacked
    assert (encode(packed, inputs) - one_by_one(plain, inputs)).abs().max() < 1e-4
