"""A transformers encoder that reads many sequences laid end to end, with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention.varlen import varlen_attn
from transformers import AttentionInterface, BertConfig, BertModel

from ecre_models.packing import Prompt

_ATTENTION = "ecre_packed"


@dataclass(frozen=True)
class _Boundaries:
    lengths: list[int]
    offsets: Tensor
    """[sequences + 1], int32: where each sequence starts, and where the last one ends."""


def _packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    boundaries: _Boundaries,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attention within each sequence: [1, heads, tokens, size] to [1, tokens, heads, size]."""
    if not dropout and _has_flash_attention(query):
        q, k, v = (states[0].transpose(0, 1) for states in (query, key, value))
        offsets, longest = boundaries.offsets, max(boundaries.lengths)
        packed = varlen_attn(q, k, v, offsets, offsets, longest, longest)
        assert isinstance(packed, Tensor)
        return packed.unsqueeze(0), None
    parts = [
        nn.functional.scaled_dot_product_attention(q, k, v, dropout_p=dropout).transpose(1, 2)
        for q, k, v in zip(
            *(states.split(boundaries.lengths, dim=2) for states in (query, key, value)),
            strict=True,
        )
    ]
    return torch.cat(parts, dim=1), None


def _has_flash_attention(query: Tensor) -> bool:
    return (
        query.is_cuda
        and query.dtype != torch.float32
        and query.shape[-1] % 8 == 0
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )


AttentionInterface.register(_ATTENTION, _packed_attention)


class Encoder(nn.Module):
    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.model = BertModel(config, add_pooling_layer=False)
        self.model.set_attn_implementation(_ATTENTION)
        self.config = config
        self.width: int = config.hidden_size
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.compute_dtype = torch.float32

    def forward(self, prompts: Sequence[Prompt], marks: Tensor | None = None) -> Tensor:
        """The last layer's vectors in fp32, [tokens, width].

        `marks`, [tokens, width], is added to the tokens' embeddings.
        """
        lengths = [len(prompt.token_ids) for prompt in prompts]
        offsets = self.tensor([0, *accumulate(lengths)])
        token_ids = self.tensor(list(chain.from_iterable(p.token_ids for p in prompts)))
        owner = torch.repeat_interleave(offsets.diff(), output_size=len(token_ids))
        positions = torch.arange(len(token_ids), device=owner.device) - offsets[owner]
        token_types = positions >= self.tensor([prompt.first_part for prompt in prompts])[owner]

        embeddings = self.model.get_input_embeddings()(token_ids)
        half = self.compute_dtype != torch.float32
        with torch.autocast(owner.device.type, self.compute_dtype, enabled=half):
            output = self.model(
                inputs_embeds=(embeddings if marks is None else embeddings + marks).unsqueeze(0),
                token_type_ids=token_types.long().unsqueeze(0),
                position_ids=positions.unsqueeze(0),
                boundaries=_Boundaries(lengths, offsets.int()),
            )
        vectors: Tensor = self.dropout(output.last_hidden_state[0].float())
        return vectors

    def tensor(self, integers: Sequence[Any]) -> Tensor:
        return torch.tensor(integers, dtype=torch.long, device=self.model.device)

    def freeze_precision(self) -> None:
        """Round the linear layers' weights once, as autocast would on every call."""
        for module in self.model.modules():
            if isinstance(module, nn.Linear):
                module.to(self.compute_dtype)
