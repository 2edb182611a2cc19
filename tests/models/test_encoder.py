"""The packed encoder against transformers' plain one, on the CPU and on a GPU if there is one."""

import random

import pytest
import torch
from transformers import BertModel

from ecre_models.encoder import Encoder
from ecre_models.extractor import Extractor
from ecre_models.hardware import Hardware
from ecre_models.kernels import Prepacked
from ecre_models.packing import Prompt
from ray_jobs.storage import Location, open_model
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
def prompts():
    rng = random.Random(0)
    return [
        Prompt([rng.randrange(1, 90) for _ in range(length)], rng.randint(1, length), 1)
        for length in (7, 128, 1, 40, 40)
    ]


def one_by_one(plain, prompts):
    vectors = []
    for prompt in prompts:
        types = [int(n >= prompt.first_part) for n in range(len(prompt.token_ids))]
        output = plain(torch.tensor([prompt.token_ids]), token_type_ids=torch.tensor([types]))
        vectors.append(output.last_hidden_state[0])
    return torch.cat(vectors)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.2), ("fp16", 0.03)]
)
def test_output_is_that_of_transformers(plain, packed, prompts, device, precision, tolerance):
    hardware = Hardware.choose(device, precision)
    packed.to(hardware.device).freeze(hardware)
    error = (packed(prompts).cpu() - one_by_one(plain, prompts)).abs().max()
    assert error < tolerance
    assert (error > 1e-4) == (precision != "fp32"), "half precision must really be in use"


@pytest.mark.parametrize(
    "features", [{}, dict.fromkeys(["avx512_vnni", "avx_vnni", "avx512_bf16"], False)]
)
def test_int8_is_close_and_the_same_in_any_batch(plain, packed, prompts, monkeypatch, features):
    real = dict(torch.cpu.get_capabilities())
    if not real.get("avx2"):
        pytest.skip("needs AVX2")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: real | features)
    packed.freeze(Hardware.choose("cpu", "int8"))
    together = packed(prompts)
    assert 1e-3 < (together - one_by_one(plain, prompts)).abs().mean() < 0.05
    assert (together - torch.cat([packed([prompt]) for prompt in prompts])).abs().mean() < 1e-3


@needs_gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("auto", 0.02), ("fp8", 0.15)])
def test_compiled_layers_are_close_on_a_gpu(plain, packed, prompts, precision, tolerance):
    if precision == "fp8":
        pytest.importorskip("torchao")
    hardware = Hardware.choose("gpu", precision, compile=True)
    packed.to(hardware.device).freeze(hardware)
    with torch.inference_mode():
        assert (packed(prompts).cpu() - one_by_one(plain, prompts)).abs().mean() < tolerance


def test_layers_are_compiled_once_for_all_shapes(plain, packed, prompts):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    packed.freeze(Hardware(torch.device("cpu"), torch.float16, 2048, compile=True))
    with torch.compiler.set_stance(force_backend=backend), torch.inference_mode():
        first = packed(prompts)
        count = len(graphs)
        packed(prompts[:2]), packed(prompts[2:])
    assert len(graphs) == count > 0
    assert (first - one_by_one(plain, prompts)).abs().max() < 0.03


def test_gradients_are_those_of_transformers(plain, packed, prompts):
    direction = torch.randn(sum(len(prompt.token_ids) for prompt in prompts), packed.width)
    (packed(prompts) * direction).sum().backward()
    (one_by_one(plain, prompts) * direction).sum().backward()
    for ours, theirs in zip(packed.model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=2e-3, rtol=1e-3)


def test_no_padding_reaches_the_layers(packed, prompts):
    shapes = []
    packed.model.encoder.layer[0].register_forward_hook(lambda _, x, y: shapes.append(x[0].shape))
    packed(prompts)
    assert shapes == [(1, sum(len(prompt.token_ids) for prompt in prompts), packed.width)]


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
        extractor.batch_tokens = budget
        for text, result in zip(texts, extractor.extract(texts), strict=True):
            expected = [pytest.approx(f.model_dump(), abs=1e-4) for f in alone[text].findings]
            assert [finding.model_dump() for finding in result.findings] == expected


@pytest.mark.parametrize("is_prepacked", [False, True])
def test_layers_are_prepacked_only_for_avx512(plain, packed, prompts, monkeypatch, is_prepacked):
    real = dict(torch.cpu.get_capabilities())
    if not real.get("avx2"):
        pytest.skip("needs AVX2")
    assert "avx512_f" in real
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: real | {"avx512_f": is_prepacked})
    packed.freeze(Hardware.choose("cpu", "fp32"))
    assert any(isinstance(part, Prepacked) for part in packed.modules()) == is_prepacked
    assert (packed(prompts) - one_by_one(plain, prompts)).abs().max() < 1e-4
