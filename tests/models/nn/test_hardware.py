import pytest
import torch

from ecre_models.errors import InputError
from ecre_models.nn.hardware import Hardware


@pytest.fixture
def gpu(monkeypatch):
    """A pretended GPU with 12 of its 16 GiB free."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (12 << 30, 16 << 30))


@pytest.mark.parametrize(
    ("features", "dtype"),
    [
        ({"avx512_bf16": True}, torch.bfloat16),
        ({"amx_bf16": True}, torch.bfloat16),
        ({"avx512_f": True, "avx512_bf16": False}, torch.float32),
    ],
)
def test_a_cpu_gets_bf16_only_if_it_has_it(monkeypatch, features, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert Hardware.choose("cpu").dtype == dtype


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_an_older_gpu_gets_fp16(monkeypatch, gpu, native, dtype):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation
    )
    assert Hardware.choose().dtype == dtype


@pytest.mark.parametrize(("replicas", "tokens"), [(1, 12_288), (4, 4096)])
def test_a_batch_fits_the_free_memory_and_a_replicas_share(gpu, replicas, tokens):
    assert Hardware.choose(precision="fp16", replicas_per_gpu=replicas).batch_tokens == tokens


@pytest.mark.parametrize(
    ("cuda", "gpus", "cure"),
    [(None, 0, "install its CUDA build"), ("13.0", 1, "update the driver"), ("13.0", 0, "no GPU")],
)
def test_a_gpu_that_cannot_start_gets_the_right_advice(monkeypatch, cuda, gpus, cure):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    with pytest.raises(InputError, match=cure):
        Hardware.choose("gpu")


@pytest.mark.parametrize(("precision", "uses_tf32"), [("fp16", True), ("fp32", False)])
def test_the_heads_get_tf32_beside_a_half_precision_encoder(gpu, precision, uses_tf32):
    matmul = torch.backends.cuda.matmul
    callers = matmul.fp32_precision
    with Hardware.choose(precision=precision).matmul_precision():
        assert (matmul.fp32_precision == "tf32") == uses_tf32
    assert matmul.fp32_precision == callers


@pytest.mark.parametrize(("device", "precision"), [("cpu", "fp8"), ("gpu", "int8")])
def test_a_precision_is_refused_on_the_other_device(gpu, device, precision):
    with pytest.raises(InputError, match=f"^{precision} "):
        Hardware.choose(device, precision)
