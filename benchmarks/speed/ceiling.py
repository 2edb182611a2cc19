"""The rate of a matrix product, divided by the encoder's operations for a token."""

import time

import torch
from torch import nn

from benchmarks.speed.ways import Case, Sample, Way
from ecre_models.nn.encoder import kernels
from ecre_models.nn.hardware import Hardware


class Ceiling(Way):
    """The model's largest product, by torch's plain kernel and by ecre's. The faster counts."""

    def __init__(self, case: Case) -> None:
        hardware = Hardware.choose()
        extractor = case.load(hardware)
        config, lengths = extractor.network.encoder.config, []
        extractor.network.encoder.register_forward_pre_hook(
            lambda _, inputs: lengths.extend(inputs[0].boundaries.offsets.diff().tolist())
        )
        extractor.extract(case.documents)
        self._documents, self._tokens = len(case.documents), sum(lengths)

        width, inner = config.hidden_size, config.intermediate_size
        linear = self._tokens * (4 * width * width + 2 * width * inner)
        attention = sum(2 * length * length * width for length in lengths)
        rows = max(hardware.batch_tokens, 2048)
        self._products = config.num_hidden_layers * (linear + attention) / (rows * width * inner)
        self._input = torch.randn(rows, width).to(hardware.device, hardware.dtype)
        plain = nn.Linear(width, inner).to(self._input)
        self._kernels = plain, kernels.fastest(plain, hardware)

    @torch.inference_mode()
    def sample(self) -> Sample:
        seconds = []
        for kernel in self._kernels:
            started = time.perf_counter()
            for _ in range(100):
                output = kernel(self._input)
            output[0, 0].item()
            seconds.append((time.perf_counter() - started) / 100)
        return Sample(min(seconds) * self._products, self._documents, self._tokens)
