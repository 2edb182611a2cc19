"""Where a network runs, in which precision, and on how many tokens at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal, Self

import torch

from ecre_models.config import QUANTIZED_PRECISIONS, Precision
from ecre_models.errors import InputError

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_CPU_BATCH_TOKENS, _MOST_BATCH_TOKENS = 2048, 65_536
_BYTES_FOR_A_TOKEN = 2**20
"""The GPU memory for each token of a batch, which is enough to train a large encoder."""


@dataclass(frozen=True)
class Hardware:
    """The device and the precision that a network runs in, and the token budget of a batch."""

    device: torch.device
    dtype: torch.dtype
    batch_tokens: int
    quantization: str | None = None
    """The quantized precision of the encoder's linear layers, if any. All else stays in `dtype`."""

    compile: bool = False

    @classmethod
    def choose(
        cls,
        device: Literal["auto", "cpu", "gpu"] = "auto",
        precision: Precision = "auto",
        batch_tokens: int | None = None,
        *,
        compile: bool = False,
        replicas_per_gpu: int = 1,
    ) -> Self:
        """Return the fastest hardware here that the arguments allow, or raise an `InputError`.

        `replicas_per_gpu` is the number of processes that share the GPU's memory.
        """
        if device == "gpu":
            check_gpu()
        on_gpu = device != "cpu" and torch.cuda.is_available()
        target = torch.device("cpu")
        if on_gpu:
            target = torch.device("cuda", torch.cuda.current_device())
        quantization = precision if precision in QUANTIZED_PRECISIONS else None
        if quantization:
            _check_quantization(quantization, target)
        dtype = _DTYPES.get(precision) or _fastest_dtype(target)
        budget = batch_tokens or _token_budget(target, replicas_per_gpu)
        return cls(target, dtype, budget, quantization, compile and on_gpu)

    @property
    def is_native(self) -> bool:
        """Whether the device computes in `dtype` without emulating it."""
        return self.dtype in (torch.float32, _fastest_dtype(self.device))

    @contextmanager
    def matmul_precision(self) -> Iterator[None]:
        """Let the heads use TF32 on a GPU whose encoder runs in half precision.

        The heads stay in fp32, whose products would not reach the tensor cores. The setting is
        global in torch, so the caller's value is put back afterwards.
        """
        if self.device.type != "cuda" or self.dtype == torch.float32:
            yield
            return
        matmul = torch.backends.cuda.matmul
        previous, matmul.fp32_precision = matmul.fp32_precision, "tf32"
        try:
            yield
        finally:
            matmul.fp32_precision = previous

    def __str__(self) -> str:
        precision = self.quantization or next(n for n in _DTYPES if _DTYPES[n] == self.dtype)
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        threads = torch.get_num_threads()
        return f"CPU ({threads} {'threads' if threads > 1 else 'thread'}), {precision}"


def check_gpu() -> None:
    """Raise an `InputError` that names the cause, unless torch can start a GPU."""
    if torch.cuda.is_available():
        return
    if not (cuda := torch.version.cuda):
        problem = "this torch was built without CUDA; install its CUDA build"
    elif torch.cuda.device_count():  # It also counts the GPUs that the driver cannot start.
        problem = (
            f"torch sees a GPU but cannot start it, most likely because the NVIDIA driver is too "
            f"old for CUDA {cuda} (CUDA 13 needs driver 580); update the driver, or install a "
            "torch that was built for the CUDA version which `nvidia-smi` shows"
        )
    else:
        problem = "torch finds no GPU here; check that `nvidia-smi` lists one"
    raise InputError(f"{problem}, or use --device cpu")


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether memory ran out. On a CPU, only the message of torch's error tells."""
    by_class = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return by_class or "can't allocate memory" in str(error)


def cpu_has(*any_of: str) -> bool:
    """Return whether this CPU has any of these instruction sets, such as `avx2`."""
    features = torch.cpu.get_capabilities()
    return any(features.get(name) for name in any_of)


def _check_quantization(precision: str, device: torch.device) -> None:
    """Raise an `InputError` unless the device has the kernels for a quantized precision."""
    is_right_device = QUANTIZED_PRECISIONS[precision] == ("gpu" if device.type == "cuda" else "cpu")
    if precision == "int8" and not (is_right_device and cpu_has("avx2")):
        raise InputError("int8 is for x86 CPUs with AVX2; choose another `compute.precision`")
    if precision == "fp8" and not (is_right_device and _has_fp8(device)):
        raise InputError("fp8 needs a GPU from Ada or Hopper on, and torchao installed")


def _has_fp8(device: torch.device) -> bool:
    return torch.cuda.get_device_capability(device) >= (8, 9) and bool(find_spec("torchao"))


def _token_budget(device: torch.device, replicas_per_gpu: int) -> int:
    if device.type == "cpu":
        return _CPU_BATCH_TOKENS
    free, total = torch.cuda.mem_get_info(device)
    usable = min(free, total // replicas_per_gpu)
    return max(1, min(usable // _BYTES_FOR_A_TOKEN, _MOST_BATCH_TOKENS))


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """Return bf16 only where it is native. Emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if cpu_has("avx512_bf16", "amx_bf16") else torch.float32
