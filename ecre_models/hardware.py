"""Where a network runs, in which precision, and on how many tokens at once."""

from dataclasses import dataclass
from typing import Literal, Self

import torch

from ecre_models.errors import InputError

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_BATCH_TOKENS = {"cpu": 2048, "cuda": 16_384}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    batch_tokens: int

    @classmethod
    def choose(
        cls,
        device: Literal["auto", "cpu", "gpu"] = "auto",
        precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto",
        batch_tokens: int | None = None,
    ) -> Self:
        if device == "gpu" and not torch.cuda.is_available():
            raise InputError("torch finds no GPU here; install its CUDA build, or use --device cpu")
        on_gpu = device != "cpu" and torch.cuda.is_available()
        place = torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
        dtype = _fastest_dtype(place) if precision == "auto" else _DTYPES[precision]
        return cls(place, dtype, batch_tokens or _BATCH_TOKENS[place.type])

    def __str__(self) -> str:
        precision = next(name for name, dtype in _DTYPES.items() if dtype == self.dtype)
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        threads = torch.get_num_threads()
        return f"CPU ({threads} thread{'s' * (threads > 1)}), {precision}"


def is_out_of_memory(error: BaseException) -> bool:
    """The CPU's allocator has no class of error of its own."""
    by_class = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return by_class or "can't allocate memory" in str(error)


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """bf16 only where it is native: emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    features = torch.cpu.get_capabilities()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32
