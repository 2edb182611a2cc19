"""What the two tasks' networks have in common."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from ecre_models.encoder import Encoder


class Network(nn.Module):
    """An encoder and a head. `forward(prompts)` gives all the prompts' logits, end to end."""

    label_layer: ClassVar[str]
    """The linear layer that has one output for each of the model's labels."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def loss(self, logits: Tensor, targets: Sequence[float]) -> Tensor:
        """Binary cross-entropy, summed, so that it does not matter how a batch is divided."""
        wanted = torch.tensor(targets, dtype=logits.dtype, device=logits.device)
        known = ~wanted.isnan()
        return nn.functional.binary_cross_entropy_with_logits(
            logits, wanted.nan_to_num(), known.to(logits.dtype), reduction="sum"
        )


def sum_by_group(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """[n, ...] to [count, ...], where `groups`, [n], says which sum each value goes into."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)
