"""Swap parts of an encoder's layer for faster ones that can only infer."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation

from ecre_models.nn.hardware import Hardware, cpu_has

_TINY = 1e-8


class Prepacked(nn.Module):
    """A linear layer with its weights in oneDNN's own order, and optionally a fused GELU."""

    def __init__(self, weight: Tensor, bias: Tensor, rows: int, activation: str = "none") -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, rows)
        self._bias, self._rows, self.activation = bias, rows, activation

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the plain weights, since oneDNN's order depends on the machine."""
        return Prepacked, (self._weight.to_dense(), self._bias, self._rows, self.activation)

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer and its activation to [tokens, in_features]."""
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self._weight, self._bias, self.activation, [], "none"
        )
        return outputs


class Int8(nn.Module):
    """A linear layer in int8. Each token has its own scale, so its batch cannot change it."""

    def __init__(self, linear: nn.Linear, rows: int) -> None:
        super().__init__()
        # Without VNNI, two products are summed in 16 bits, which 8-bit weights would overflow.
        peak = 127 if cpu_has("avx512_vnni", "avx_vnni") else 63
        weight = linear.weight.detach().float()
        self._scales = weight.abs().amax(1).clamp(min=_TINY) / peak
        self._zeros = torch.zeros_like(self._scales, dtype=torch.long)
        integers = (weight / self._scales.unsqueeze(1)).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(integers, [rows, linear.in_features])
        self._bias = _bias_of(linear)

    def forward(self, inputs: Tensor) -> Tensor:
        """Quantize [tokens, in_features], and return the layer's output in the same dtype."""
        scales = inputs.abs().amax(-1, keepdim=True).clamp(min=_TINY) / 126
        # For signed inputs, oneDNN can fall back to a kernel that is a thousand times slower.
        unsigned = (inputs / scales).round_().add_(128).to(torch.uint8)
        # The operator takes the input, the weight and the output, each with a scale and a zero.
        source = unsigned, 1.0, 128
        weight = self._weight, self._scales, self._zeros
        output = 1.0, 0, inputs.dtype
        sums = torch.ops.onednn.qlinear_pointwise(*source, *weight, None, *output, "none", [], "")
        return torch.addcmul(self._bias, sums, scales, out=sums)


def _bias_of(linear: nn.Linear) -> Tensor:
    bias: Tensor | None = linear.bias
    return linear.weight.new_zeros(linear.out_features) if bias is None else bias.detach()


def fastest(linear: nn.Linear, hardware: Hardware) -> nn.Module:
    """Return the fastest module on this hardware that does what a linear layer does."""
    if hardware.quantization == "int8":
        return Int8(linear, hardware.batch_tokens)
    # With AVX2 alone, torch's plain product is the faster.
    if hardware.device.type == "cpu" and cpu_has("avx512_f") and hardware.is_native:
        return Prepacked(linear.weight.detach(), _bias_of(linear), hardware.batch_tokens)
    return linear


def speed_up(layer: nn.Module, hardware: Hardware) -> None:
    """Give a transformer layer the hardware's fastest kernels, in place."""
    for name, module in list(layer.named_modules()):
        if isinstance(module, nn.Linear):
            layer.set_submodule(name, fastest(module, hardware))
    # ModernBERT's feed-forward block is gated, and has no `intermediate`.
    feed_forward: Any = getattr(layer, "intermediate", None)
    has_gelu = feed_forward and isinstance(feed_forward.intermediate_act_fn, GELUActivation)
    if has_gelu and isinstance(feed_forward.dense, Prepacked):
        feed_forward.dense.activation, feed_forward.intermediate_act_fn = "gelu", nn.Identity()
    if hardware.quantization == "fp8":
        from torchao import quantization as ao

        ao.quantize_(layer, ao.Float8DynamicActivationFloat8WeightConfig(granularity=ao.PerRow()))
    if hardware.compile:
        layer.compile(dynamic=True)
