"""SimpleRE's network: a classifier over each pair's `[CLS]`."""

import torch
from torch import Tensor, nn

from ecre_models.nn.batches import TokenBatch
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.network import Network, sum_by_group
from ecre_models.tasks.relations.gate import RefinementGate
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.simplere.collate import PairCollator, PairQuestions


class SimpleRENetwork(Network):
    """Encodes a text with its pairs after it, and gives a logit for each pair and label."""

    label_layer = "gate.classifier"

    def __init__(self, encoder: Encoder, label_count: int, mode: DocumentMode) -> None:
        super().__init__(encoder, PairCollator())
        width, method = encoder.width, mode.method
        self.gate = RefinementGate(width, label_count, mode)
        self.mentions = nn.Linear(3 * width, width) if method.pool_mentions else None
        self._classified = method.vectors

    def encode(self, text: TokenBatch) -> Tensor:
        vectors: Tensor = self.encoder(text)
        return vectors

    def score(self, vectors: Tensor, questions: PairQuestions) -> Tensor:
        text, pair = vectors[questions.texts], vectors[questions.markers]
        if self.mentions is not None:
            sizes, tokens = questions.mention_sizes, vectors[questions.mention_tokens]
            means = sum_by_group(tokens, questions.mention_owners, len(sizes)) / sizes.unsqueeze(-1)
            subjects, objects = means.unflatten(0, (-1, 2)).unbind(1)
            joined = torch.cat([subjects, objects, subjects * objects], dim=-1)
            pair = pair + nn.functional.gelu(self.mentions(joined))
        # A product with 0 keeps the unused vector in the graph, as DDP needs every gradient.
        if self._classified == "pair":
            text = 0 * text
        elif self._classified == "text":
            pair = 0 * pair
        logits: Tensor = self.gate(text, pair)
        return logits.flatten()
