"""Hold each network's logits and gradients, in each precision, to those of the CPU in fp32."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.gpu_check import toy
from ecre_models.errors import InputError
from ecre_models.extractor import Extractor
from ecre_models.nn.batches import to_device
from ecre_models.nn.hardware import Hardware
from ecre_models.tasks.base import Example

TOLERANCES = {"fp32": 1e-3, "fp16": 0.02, "bf16": 0.1, "int8": 0.15, "fp8": 0.3}
"""The most that the difference's norm may be, as a share of the norm of the CPU's values."""

_FP16_LOSS_SCALE = 64


def check(encoder: Path, hardware: Hardware) -> bool:
    """Print each network's errors, and return whether all are within their tolerances."""
    print(f"\nRelative errors against the CPU in fp32\n{'':30}{'inference':>11}{'gradients':>11}")
    passed, cpu = True, Hardware.choose("cpu", "fp32")
    for network in toy.NETWORKS:
        reference = toy.new_model(network, encoder, cpu)
        documents = toy.documents(reference.task.name, 6, seed=1)
        examples = [
            one
            for document in documents
            for one in reference.task.training_document(document).examples
        ]
        expected = _measure(reference, examples)
        for precision, candidate in _precisions(hardware).items():
            measured = _measure(toy.new_model(network, encoder, candidate), examples)
            errors = [_error(*both) for both in zip(measured, expected, strict=False)]
            is_close = all(error < TOLERANCES[precision] for error in errors)  # NaN is not.
            figures = "".join(f"{error:11.1e}" for error in errors)
            print(f"{network:24}{precision:6}{figures}{'' if is_close else ' FAILED'}", flush=True)
            passed &= is_close
    return passed


def _precisions(hardware: Hardware) -> dict[str, Hardware]:
    """Return the device in each precision that it supports."""
    device, supported = "gpu" if hardware.device.type == "cuda" else "cpu", {}
    for precision in TOLERANCES:
        try:
            # A small budget, so that inference takes several batches.
            supported[precision] = replace(Hardware.choose(device, precision), batch_tokens=64)
        except InputError:
            continue
    if device == "gpu" and not torch.cuda.is_bf16_supported(including_emulation=False):
        del supported["bf16"]
    return supported


def _measure(model: Extractor, examples: Sequence[Example]) -> list[Tensor]:
    """Return the logits and, unless the precision is for inference only, the gradients."""
    gradients = [] if model.hardware.quantization else [_gradients(model, examples)]
    return [_inferred_logits(model, examples), *gradients]


def _gradients(model: Extractor, examples: Sequence[Example]) -> Tensor:
    """Return all the weights' gradients, with dropout off, since each device draws its own."""
    network, device = model.network.eval(), model.hardware.device
    batch = network.collator.collate([example.input for example in examples])
    with model.hardware.matmul_precision():
        logits = network(to_device(batch, device))
        loss = network.loss(logits, to_device(network.collator.targets(examples), device))
        (_FP16_LOSS_SCALE * loss).backward()
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    return torch.cat([weights.grad.flatten().cpu() for weights in trained])


def _inferred_logits(model: Extractor, examples: Sequence[Example]) -> Tensor:
    """Return the logits by the path that extraction takes, less their mean, which is the bias."""
    model.network.eval().encoder.optimize_for_inference(model.hardware)
    answers = model.infer([example.input for example in examples])
    logits = torch.cat([torch.from_numpy(answer) for answer in answers]).logit()
    return logits - logits.mean()


def _error(values: Tensor, expected: Tensor) -> float:
    return float((values - expected).norm() / expected.norm())
