"""The relation refinement gate."""

import torch
from torch import Tensor, nn

from ecre_models.tasks.relations.reading.modes import DocumentMode


class RefinementGate(nn.Module):
    """Classifies [text; pair], first refining the text's vector for pairs that it is unsure of."""

    def __init__(self, width: int, label_count: int, mode: DocumentMode) -> None:
        super().__init__()
        self.confidence, self.tries = mode.method.gate_confidence, mode.gate_tries
        self.is_exclusive = mode.has_exclusive_labels
        self.classifier = nn.Linear(2 * width, label_count)
        self.refine = nn.Linear(width, width).requires_grad_(self.tries > 0)
        # The bias starts at about one label for each pair, so the first steps need not learn that.
        nn.init.constant_(self.classifier.bias, -torch.tensor(label_count + 1.0).log().item())

    def forward(self, text: Tensor, pair: Tensor) -> Tensor:
        """Map two tensors of [pairs, width] to the logits, [pairs, labels]."""
        step = self.refine(pair).relu()
        logits: Tensor = self.classifier(torch.cat([text, pair], dim=-1))
        for _ in range(self.tries):
            unsure = logits.amax(-1, keepdim=True).sigmoid() <= self.confidence
            text = text + unsure * step  # Only the unsure pairs' rows change.
            logits = self.classifier(torch.cat([text, pair], dim=-1))
        return _log_odds(logits) if self.is_exclusive else logits


def _log_odds(logits: Tensor) -> Tensor:
    """Return the numbers whose sigmoids are the softmax of some logits."""
    logs = logits.log_softmax(-1)
    return logs - logs.clamp(max=-1e-7).expm1().neg().log()
