"""The per-query network: MM-R's pooling, graph attention and classifier."""

import torch
from torch import Tensor, nn

from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.network import Network, SpanPooling
from ecre_models.tasks.emotion_cause.config import Method
from ecre_models.tasks.emotion_cause.per_query.collate import (
    QueryCollator,
    QueryQuestions,
    QueryText,
)


class GraphAttention(nn.Module):
    """One gated layer of attention between all the clauses of a document."""

    HEADS = 4

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.value = nn.Linear(width, width, bias=False)
        self.source = nn.Parameter(torch.empty(self.HEADS, width // self.HEADS))
        self.target = nn.Parameter(torch.empty(self.HEADS, width // self.HEADS))
        self.gate = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        nn.init.xavier_uniform_(self.source)
        nn.init.xavier_uniform_(self.target)

    def forward(self, clauses: Tensor, is_clause: Tensor) -> Tensor:
        """Map [documents, clauses, width] to the same shape. `is_clause` is False at padding."""
        values = self.value(clauses).unflatten(-1, (self.HEADS, -1))
        squashed = values.tanh()
        # As an einsum, each would have a backward pass that needs a C compiler on a GPU.
        source = (squashed * self.source).sum(-1).mT
        target = (squashed * self.target).sum(-1).mT
        scores = nn.functional.leaky_relu(source.unsqueeze(-1) + target.unsqueeze(-2), 0.2)
        weights = scores.masked_fill(~is_clause[:, None, None, :], -torch.inf).softmax(-1)
        messages = torch.einsum("dhij,djhw->dihw", self.dropout(weights), values).flatten(-2)
        gate = self.gate(clauses).sigmoid()
        mixed: Tensor = gate * nn.functional.elu(messages) + (1 - gate) * clauses
        return mixed


class PerQueryNetwork(Network):
    """Encodes a query together with the clauses, and gives each clause a logit for "yes"."""

    label_layer = "category"

    def __init__(self, encoder: Encoder, method: Method, category_count: int) -> None:
        super().__init__(encoder, QueryCollator(method, category_count))
        width = encoder.width
        self.clause_pooling = SpanPooling(width)
        self.query_pooling = SpanPooling(width)
        self.graph = GraphAttention(width, encoder.dropout.p)
        self.classifier = nn.Linear(2 * width, 1)
        self.marks: nn.Embedding | None = None
        """The distance embeddings. Stored models have them under this name."""

        if method.marked_distance is not None:
            self.marks = nn.Embedding(2 * method.marked_distance + 2, width)
            nn.init.normal_(self.marks.weight, std=0.02)
        self.category = nn.Linear(2 * width, category_count) if category_count else None
        # With the classifier, this makes one linear layer over [query; emotion; cause].
        self.as_cause = nn.Linear(width, 1, bias=False) if method.variant == "MRC-E2E" else None

    def encode(self, text: QueryText) -> Tensor:
        distances = None if self.marks is None else self.marks(text.distances)
        vectors: Tensor = self.encoder(text.tokens, distances)
        return vectors

    def score(self, vectors: Tensor, questions: QueryQuestions) -> Tensor:
        is_clause = questions.is_clause
        queries = self.query_pooling(
            vectors[questions.query_tokens], questions.query_owners, len(is_clause)
        )
        clauses = self.clause_pooling(
            vectors[questions.clause_tokens], questions.clause_cells, is_clause.numel()
        )
        mixed = self.graph(clauses.unflatten(0, is_clause.shape), is_clause)
        joined = torch.cat([queries.unsqueeze(1).expand_as(mixed), mixed], dim=-1)
        logits: Tensor = self.classifier(joined).squeeze(-1)
        if self.as_cause is not None:
            logits = logits.unsqueeze(-1) + self.as_cause(mixed).mT
        if self.category is not None:
            quoted = joined.flatten(0, 1)[questions.quoted]
            logits = torch.cat([logits, self.category(quoted)], dim=-1)
        return logits.flatten()[questions.outputs]
