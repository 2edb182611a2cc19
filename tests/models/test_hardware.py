import pytest
import torch

from ecre_models.errors import InputError
from ecre_models.hardware import Hardware


@pytest.fixture
def gpu(monkeypatch):
    """One with 12 of its 16 GiB free."""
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


@pytest.mark.parametrize(("sharers", "tokens"), [(1, 12_288), (4, 4096)])
def test_a_batch_fits_the_free_memory_and_a_replicas_share(gpu, sharers, tokens):
    assert Hardware.choose(precision="fp16", sharers=sharers).batch_tokens == tokens


@pytest.mark.parametrize(("device", "precision"), [("cpu", "fp8"), ("gpu", "int8")])
def test_a_precision_is_refused_on_the_other_device(gpu, device, precision):
    with pytest.raises(InputError, match=f"^{precision} "):
        Hardware.choose(device, precision)
