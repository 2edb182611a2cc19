"""Attention within each of many sequences that are laid end to end."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

PACKED = "ecre_packed"


@dataclass(frozen=True)
class Boundaries:
    lengths: list[int]
    offsets: Tensor
    """[sequences + 1], int32: where each sequence starts, and where the last one ends."""

    longest: int
    """The most that any sequence can have. A constant, so that compiled layers are reused."""


def _packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    boundaries: Boundaries,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    """[1, heads, tokens, size] to [1, tokens, heads, size]."""
    if dropout or not _has_flash_attention(query):
        return _one_by_one(query, key, value, boundaries, dropout), None
    q, k, v = (states[0].transpose(0, 1) for states in (query, key, value))
    offsets, longest = boundaries.offsets, boundaries.longest
    packed = varlen_attn(q, k, v, offsets, offsets, longest, longest)
    assert isinstance(packed, Tensor)
    return packed.unsqueeze(0), None


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _one_by_one(
    query: Tensor, key: Tensor, value: Tensor, boundaries: Boundaries, dropout: float
) -> Tensor:
    by_hand = query.is_cpu and query.dtype == torch.bfloat16
    attend = _two_products if by_hand else scaled_dot_product_attention
    sequences = (states.split(boundaries.lengths, dim=2) for states in (query, key, value))
    parts = [attend(*own, dropout_p=dropout) for own in zip(*sequences, strict=True)]
    return torch.cat([part.transpose(1, 2) for part in parts], dim=1)


def _two_products(query: Tensor, key: Tensor, value: Tensor, *, dropout_p: float) -> Tensor:
    """In bf16 on a CPU, torch's fused attention is slower, and its backward pass far slower."""
    scores = (query * query.shape[-1] ** -0.5).contiguous() @ key.contiguous().mT
    return nn.functional.dropout(scores.softmax(-1), dropout_p) @ value.contiguous()


def _has_flash_attention(query: Tensor) -> bool:
    return (
        query.is_cuda
        and query.dtype != torch.float32
        and query.shape[-1] % 8 == 0
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )


AttentionInterface.register(PACKED, _packed_attention)
