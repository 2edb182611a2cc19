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
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """[1, heads, tokens, size] to [1, tokens, heads, size].

    With a `sliding_window`, a token sees only those that are less than so far away.
    """
    if dropout or not _has_flash_attention(query):
        return _one_by_one(query, key, value, boundaries, dropout, sliding_window), None
    q, k, v = (states[0].transpose(0, 1) for states in (query, key, value))
    offsets, longest = boundaries.offsets, boundaries.longest
    local: dict[str, Any] = {"window_size": (sliding_window - 1,) * 2} if sliding_window else {}
    packed = varlen_attn(q, k, v, offsets, offsets, longest, longest, **local)
    assert isinstance(packed, Tensor)
    return packed.unsqueeze(0), None


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _one_by_one(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    boundaries: Boundaries,
    dropout: float,
    window: int | None,
) -> Tensor:
    by_hand = query.is_cpu and query.dtype == torch.bfloat16
    attend = _two_products if by_hand else scaled_dot_product_attention
    sequences = (states.split(boundaries.lengths, dim=2) for states in (query, key, value))
    masks: list[Tensor | None] = [None] * len(boundaries.lengths)
    if window:
        positions = torch.arange(max(boundaries.lengths), device=query.device)
        near = (positions - positions.unsqueeze(-1)).abs() < window
        masks = [near[:length, :length] for length in boundaries.lengths]
    parts = [attend(*own, dropout_p=dropout) for own in zip(*sequences, masks, strict=True)]
    return torch.cat([part.transpose(1, 2) for part in parts], dim=1)


def _two_products(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None, *, dropout_p: float
) -> Tensor:
    """In bf16 on a CPU, torch's fused attention is slower, and its backward pass far slower."""
    scores = (query * query.shape[-1] ** -0.5).contiguous() @ key.contiguous().mT
    if attn_mask is not None:
        scores = scores.masked_fill(~attn_mask, -torch.inf)
    return nn.functional.dropout(scores.softmax(-1), dropout_p) @ value.contiguous()


def _has_flash_attention(query: Tensor) -> bool:
    return (
        query.is_cuda
        and query.dtype != torch.float32
        and query.shape[-1] % 8 == 0
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )


AttentionInterface.register(PACKED, _packed_attention)
