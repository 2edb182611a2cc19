"""The read-once network: one vector for each clause, and a small transformer for the turns."""

import torch
from torch import Tensor, nn

from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.network import Network, SpanPooling
from ecre_models.tasks.emotion_cause.config import Method
from ecre_models.tasks.emotion_cause.read_once.collate import TURNS, ClauseText, TurnCollator, Turns

_WIDTH, _LAYERS, _HEADS = 256, 2, 4

_DISTANCE_DROPOUT = 0.3
"""The share of questions that are trained with no distances. Most causes are next to their emotion,
and a model that can always rely on that does not learn to recognize the distant ones."""


class ClauseLayer(nn.Module):
    """A pre-norm transformer layer over the clauses of a stretch."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention_in = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, clauses: Tensor, is_clause: Tensor) -> Tensor:
        """Map [stretches, clauses, width] to the same shape. `is_clause` is False at padding."""
        heads = self.attention_in(self.attention_norm(clauses)).unflatten(-1, (3, _HEADS, -1))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        mask = is_clause[:, None, None, :]
        attended = nn.functional.scaled_dot_product_attention(query, key, value, mask)
        clauses = clauses + self.dropout(self.attention_out(attended.transpose(1, 2).flatten(2)))
        output: Tensor = clauses + self.dropout(self.feed_forward(clauses))
        return output


class ReadOnceNetwork(Network):
    """Pools each clause's tokens once, and gives each clause a logit for "yes" in every turn."""

    label_layer = "category"

    def __init__(self, encoder: Encoder, method: Method, category_count: int) -> None:
        super().__init__(encoder, TurnCollator(category_count))
        width, self._farthest = min(_WIDTH, encoder.width), method.marked_distance or 0
        self.pooling = SpanPooling(encoder.width)
        self.projection = nn.Sequential(nn.Linear(encoder.width, width), nn.LayerNorm(width))
        self.quote = nn.Linear(2 * width, width)
        self.distances = nn.Embedding(len(TURNS) * (2 * self._farthest + 2), width)
        self.layers = nn.ModuleList(ClauseLayer(width, encoder.dropout.p) for _ in range(_LAYERS))
        self.norm = nn.LayerNorm(width)
        self.classifier = nn.Linear(width, len(TURNS))
        nn.init.constant_(self.classifier.bias, -2.5)  # About one clause in thirteen is a "yes".
        self.category = nn.Linear(width, category_count) if category_count else None

    def encode(self, text: ClauseText) -> Tensor:
        tokens = self.encoder(text.tokens)[text.core_tokens]
        pooled = self.pooling(tokens, text.token_clauses, len(text.clause_lengths))
        clauses: Tensor = self.projection(pooled)
        return clauses

    def score(self, vectors: Tensor, questions: Turns) -> Tensor:
        clauses = self._with_question(vectors[questions.clauses], questions)
        for layer in self.layers:
            clauses = layer(clauses, questions.is_clause)
        clauses = self.norm(clauses)
        # The classifier has one output for each kind of turn, and an input takes its own.
        logits: Tensor = self.classifier(clauses)
        logits = logits.take_along_dim(questions.kinds[:, None, None], dim=-1).squeeze(-1)
        if self.category is not None:
            categories = self.category(_quoted(clauses, questions)).squeeze(1)
            logits = torch.cat([logits, categories], dim=-1)
        return logits.flatten()[questions.outputs]

    def _with_question(self, clauses: Tensor, turns: Turns) -> Tensor:
        """Add the quoted clause to each clause, and an embedding of the turn and their distance."""
        has_quote = (turns.kinds > 0)[:, None]
        quoted = _quoted(clauses, turns).expand_as(clauses)
        quote = self.quote(torch.cat([quoted, quoted * clauses], dim=-1)) * has_quote[:, :, None]
        steps = torch.arange(clauses.shape[1], device=clauses.device) - turns.quoted[:, None]
        rows = self._distance_rows(steps * has_quote) * len(TURNS) + turns.kinds[:, None]
        with_question: Tensor = clauses + quote + self.distances(rows)
        return with_question

    def _distance_rows(self, steps: Tensor) -> Tensor:
        """Number the distances, [inputs, clauses], from 1. Training hides some inputs' as 0."""
        rows = steps.clamp(-self._farthest, self._farthest) + self._farthest + 1
        if self.training and self.encoder.dropout.p:
            is_hidden = torch.rand(len(steps), 1, device=steps.device) < _DISTANCE_DROPOUT
            rows = rows.masked_fill(is_hidden & (steps != 0), 0)
        return rows


def _quoted(clauses: Tensor, turns: Turns) -> Tensor:
    """Pick [inputs, 1, width] from [inputs, clauses, width]."""
    return clauses.take_along_dim(turns.quoted[:, None, None], dim=1)
