"""Attention within each of many sequences that are laid end to end."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from ecre_models.nn.batches import Boundaries

PACKED = "ecre_packed"

# cuDNN builds a plan of about 50 ms for each new shape, and packed batches seldom repeat a shape.
# From torch 2.14, `varlen_attn` prefers it on recent GPUs, unless `num_splits` is given.
_FLASH_OPTIONS: dict[str, Any] = {"num_splits": 1} if torch.__version__ >= "2.14" else {}
_NOT_CUDNN = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def _packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    boundaries: Boundaries,
    max_tokens: int,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attend from [1, heads, tokens, size], and return [1, tokens, heads, size].

    `max_tokens` is the most that any sequence can have: a constant, so that compiled layers are
    reused. With a `sliding_window`, a token sees only those that are less than so far away.
    """
    if query.is_cpu:
        return _one_by_one(query, key, value, boundaries, dropout, sliding_window), None
    if dropout or not _has_flash_attention(query):
        return padded_attention(query, key, value, boundaries, dropout, sliding_window), None
    q, k, v = (states[0].transpose(0, 1) for states in (query, key, value))
    options = dict(_FLASH_OPTIONS)
    if sliding_window:
        options["window_size"] = (sliding_window - 1, sliding_window - 1)
    offsets = boundaries.offsets
    packed = varlen_attn(q, k, v, offsets, offsets, max_tokens, max_tokens, **options)
    assert isinstance(packed, Tensor)
    return packed.unsqueeze(0), None


@torch.compiler.disable  # type: ignore[untyped-decorator]
def padded_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    boundaries: Boundaries,
    dropout: float,
    window: int | None,
) -> Tensor:
    """Attend in one call on padded sequences, for a GPU in fp32 or with attention dropout."""
    is_token, cells = boundaries.is_token, boundaries.cells

    def padded(states: Tensor) -> Tensor:
        tokens = states[0].transpose(0, 1)
        rows = tokens.new_zeros(is_token.numel(), *tokens.shape[1:]).index_copy(0, cells, tokens)
        return rows.view(*is_token.shape, *tokens.shape[1:]).transpose(1, 2)

    mask = is_token[:, None, None, :]
    if window:
        # Padding sees the whole sequence, since a row that sees nothing has no softmax.
        near = _within(window, is_token.shape[1], query.device)
        mask = mask & (near | ~is_token[:, None, :, None])
    with sdpa_kernel(_NOT_CUDNN):
        output = scaled_dot_product_attention(
            padded(query), padded(key), padded(value), mask, dropout
        )
    return output.transpose(1, 2).flatten(0, 1).index_select(0, cells).unsqueeze(0)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _one_by_one(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    boundaries: Boundaries,
    dropout: float,
    window: int | None,
) -> Tensor:
    """Attend to each sequence alone. On a CPU, a further call costs less than padding does."""
    attend = _two_products if query.dtype == torch.bfloat16 else scaled_dot_product_attention
    lengths = boundaries.offsets.diff().tolist()
    queries, keys, values = (states.split(lengths, dim=2) for states in (query, key, value))
    masks: list[Tensor | None] = [None] * len(lengths)
    if window:
        near = _within(window, max(lengths), query.device)
        masks = [near[:length, :length] for length in lengths]
    parts = [
        attend(q, k, v, mask, dropout_p=dropout)
        for q, k, v, mask in zip(queries, keys, values, masks, strict=True)
    ]
    return torch.cat([part.transpose(1, 2) for part in parts], dim=1)


def _within(window: int, length: int, device: torch.device) -> Tensor:
    positions = torch.arange(length, device=device)
    return (positions - positions.unsqueeze(-1)).abs() < window


def _two_products(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None, *, dropout_p: float
) -> Tensor:
    """Attend with two matrix products, which beat torch's fused attention in bf16 on a CPU."""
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
