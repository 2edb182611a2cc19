"""The classifier over each pair's `[CLS]`."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from ecre_models.encoder import Encoder
from ecre_models.network import Network, sum_by_group
from ecre_models.relations.brs.prompts import PairPrompt
from ecre_models.relations.gate import RefinementGate
from ecre_models.relations.settings import Method


class PairNetwork(Network):
    label_layer = "gate.classifier"

    def __init__(self, encoder: Encoder, label_count: int, method: Method) -> None:
        super().__init__(encoder)
        width = encoder.width
        self.gate = RefinementGate(width, label_count, method)
        self.mentions = nn.Linear(3 * width, width) if method.pool_mentions else None
        self.vectors = method.vectors

    def forward(self, prompts: Sequence[PairPrompt]) -> Tensor:
        """A logit for each label of each pair of each prompt, [pairs * labels]."""
        tokens = self.encoder(prompts)
        starts = accumulate((len(prompt.token_ids) for prompt in prompts), initial=0)
        placed = list(zip(starts, prompts, strict=False))
        text = tokens[self.encoder.tensor([start for start, p in placed for _ in p.markers])]
        pair = tokens[self.encoder.tensor([start + at for start, p in placed for at in p.markers])]
        if self.mentions is not None:
            mentions = [
                [start + at for at in places] for start, p in placed for places in p.mentions
            ]
            subjects, objects = self._means(tokens, mentions).unflatten(0, (-1, 2)).unbind(1)
            joined = torch.cat([subjects, objects, subjects * objects], dim=-1)
            pair = pair + nn.functional.gelu(self.mentions(joined))
        logits: Tensor = self.gate(text * (self.vectors != "pair"), pair * (self.vectors != "text"))
        return logits.flatten()

    def _means(self, tokens: Tensor, groups: list[list[int]]) -> Tensor:
        """The mean of the tokens at each group of positions, [groups, width]."""
        sizes = self.encoder.tensor([len(group) for group in groups])
        positions = self.encoder.tensor([position for group in groups for position in group])
        owner = torch.repeat_interleave(sizes, output_size=len(positions))
        return sum_by_group(tokens[positions], owner, len(groups)) / sizes.unsqueeze(-1)
