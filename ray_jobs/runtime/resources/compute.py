"""The `compute` settings, and how a process takes up the hardware that they ask for."""

from __future__ import annotations

import ctypes
import os
from typing import TYPE_CHECKING, Any, Literal

from pydantic import PositiveInt, model_validator

from ecre_models.config import QUANTIZED_PRECISIONS, Precision, Settings
from ecre_models.errors import InputError

if TYPE_CHECKING:
    from ecre_models.nn.hardware import Hardware

_KERNEL_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
"""These variables shrink torch's caches of CPU kernels, which hold one for each of 1,024 shapes.
Packed batches seldom repeat a shape."""

_MALLOC = {-1: 1 << 30, -3: 32 << 20}
"""With these M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, a batch reuses the memory of the one before."""


class Compute(Settings):
    """The `compute` settings, which say what hardware a job uses."""

    device: Literal["auto", "cpu", "gpu"] = "auto"
    workers: PositiveInt | None = None
    """The number of training workers, or the most replicas. Each has one GPU, or CPU threads."""

    threads: PositiveInt | None = None
    precision: Precision = "auto"
    batch_tokens: PositiveInt | None = None
    compile: bool = False
    """On a GPU, fuse the encoder's layers with `torch.compile`, which needs a C++ compiler."""

    replicas_per_gpu: PositiveInt = 1
    readers: PositiveInt | None = None
    """The most processes that split and tokenize for an extraction's replicas."""

    wait_seconds: PositiveInt = 900
    """How long a cluster has to provide the workers."""

    @model_validator(mode="before")
    @classmethod
    def _device_from_precision(cls, values: Any) -> Any:
        precision = values.get("precision") if isinstance(values, dict) else None
        if device := QUANTIZED_PRECISIONS.get(str(precision)):
            if values.get("device", "auto") not in ("auto", device):
                raise ValueError(
                    f"{precision} runs only on a {device.upper()}; leave out the device"
                )
            return values | {"device": device}
        return values

    def check_can_train(self) -> None:
        """Raise an `InputError` if any of these settings serves only for inference."""
        if self.precision in QUANTIZED_PRECISIONS or self.compile or self.replicas_per_gpu > 1:
            raise InputError(
                f"{', '.join(QUANTIZED_PRECISIONS)}, `compute.compile` and "
                "`compute.replicas_per_gpu` are not for training; leave them out"
            )

    def hardware(self) -> Hardware:
        """Return the hardware that these settings ask for. This is safe in a caller's process.

        The only thing that it changes is torch's number of threads, and only if `threads` is set.
        """
        import torch

        from ecre_models.nn.hardware import Hardware

        if self.threads:
            torch.set_num_threads(self.threads)
        return Hardware.choose(
            self.device,
            self.precision,
            self.batch_tokens,
            compile=self.compile,
            replicas_per_gpu=self.replicas_per_gpu,
        )

    def claim(self) -> Hardware:
        """Tune this whole process for running a network, and return its hardware.

        This changes malloc's settings and the environment for good, so only the `ecre` command and
        Ray workers may call it. Code that runs in a library caller's process calls `hardware`.
        """
        for name in _KERNEL_CACHES:
            os.environ.setdefault(name, "64")
        for option, size in _MALLOC.items():
            ctypes.CDLL(None).mallopt(option, size)
        return self.hardware()


class LocalSettings(Settings):
    """The settings of the commands that run a model on this machine, without Ray."""

    compute: Compute = Compute()
