"""The one network that answers every question."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ecre_models.emotion_cause.queries import ClausePrompt
from ecre_models.emotion_cause.settings import Method
from ecre_models.encoder import Encoder
from ecre_models.network import Network, sum_by_group
from ecre_models.packing import places


class SpanPooling(nn.Module):
    """A weighted mean of each span's tokens, with one learned score for each token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, tokens: Tensor, spans: Tensor, count: int) -> Tensor:
        """[tokens, width] to [count, width], where `spans`, [tokens], is each token's span."""
        scores = self.score(tokens).squeeze(-1)
        peaks = scores.new_zeros(count).scatter_reduce(
            0, spans, scores.detach(), "amax", include_self=False
        )
        weights = (scores - peaks[spans]).exp()
        weights = weights / sum_by_group(weights, spans, count)[spans]
        return sum_by_group(weights.unsqueeze(-1) * tokens, spans, count)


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

    def forward(self, clauses: Tensor, present: Tensor) -> Tensor:
        """[documents, clauses, width] to the same. `present` is False where there is no clause."""
        values = self.value(clauses).unflatten(-1, (self.HEADS, -1))
        squashed = values.tanh()
        source = torch.einsum("dihw,hw->dhi", squashed, self.source)
        target = torch.einsum("djhw,hw->dhj", squashed, self.target)
        scores = nn.functional.leaky_relu(source.unsqueeze(-1) + target.unsqueeze(-2), 0.2)
        weights = scores.masked_fill(~present[:, None, None, :], -torch.inf).softmax(-1)
        messages = torch.einsum("dhij,djhw->dihw", self.dropout(weights), values).flatten(-2)
        gate = self.gate(clauses).sigmoid()
        mixed: Tensor = gate * nn.functional.elu(messages) + (1 - gate) * clauses
        return mixed


class ClauseNetwork(Network):
    label_layer = "category"

    def __init__(self, encoder: Encoder, method: Method, category_count: int) -> None:
        super().__init__(encoder)
        self.clause_pooling = SpanPooling(encoder.width)
        self.query_pooling = SpanPooling(encoder.width)
        self.graph = GraphAttention(encoder.width, encoder.dropout.p)
        self.classifier = nn.Linear(2 * encoder.width, 1)
        self.marked_distance = marked_distance = method.marked_distance
        if marked_distance is not None:
            # Mark 0 is for tokens that have no distance. The others run from before to after.
            self.marks = nn.Embedding(2 * marked_distance + 2, encoder.width)
            nn.init.normal_(self.marks.weight, std=0.02)
        self.category = nn.Linear(2 * encoder.width, category_count) if category_count else None
        # With the classifier, this makes one linear layer over [query; emotion; cause].
        is_one_turn = method.variant == "MRC-E2E"
        self.as_cause = nn.Linear(encoder.width, 1, bias=False) if is_one_turn else None

    def forward(self, prompts: Sequence[ClausePrompt]) -> Tensor:
        """Each prompt's logits, in the order that `ClausePrompt` gives."""
        # Each prompt is a row of spans: [CLS], the query, [SEP], and then its clauses. All indexes
        # are worked out on the host, since a GPU that picked by a mask would have to be waited for.
        rows = [[1, prompt.first_part - 2, 1, *prompt.clause_lengths] for prompt in prompts]
        lengths = [length for row in rows for length in row]
        owner, column = places([len(row) for row in rows])
        column -= 3
        about = np.array([-1 if prompt.about is None else prompt.about for prompt in prompts])
        is_clause, tensor = column >= 0, self.encoder.tensor
        spans = tensor(places(lengths)[0])

        marks = None
        if (farthest := self.marked_distance) is not None:
            distance = (column - about[owner]).clip(-farthest, farthest)
            mark = (distance + farthest + 1) * (is_clause & (about[owner] >= 0))
            marks = self.marks(tensor(mark)[spans])

        tokens = self.encoder(prompts, marks)
        query_spans = tensor(np.flatnonzero(column == -2))
        queries = self.query_pooling(tokens, spans, len(lengths))[query_spans]
        grid = np.zeros((len(prompts), column.max() + 1), int)  # Span 0 is no clause.
        grid[owner[is_clause], column[is_clause]] = np.flatnonzero(is_clause)
        cells = tensor(grid)
        mixed = self.graph(self.clause_pooling(tokens, spans, len(lengths))[cells], cells > 0)

        joined = torch.cat([queries.unsqueeze(1).expand_as(mixed), mixed], dim=-1)
        logits: Tensor = self.classifier(joined).squeeze(-1)
        wanted = grid > 0
        if self.as_cause is not None:
            logits = logits.unsqueeze(-1) + self.as_cause(mixed).mT
            wanted = wanted[:, :, None] & wanted[:, None, :]
        if self.category is not None:
            quoted = joined[tensor(range(len(prompts))), tensor(about)]
            logits = torch.cat([logits, self.category(quoted)], dim=-1)
            asked = np.array([[prompt.outputs > len(prompt.clause_lengths)] for prompt in prompts])
            wanted = np.hstack([wanted, asked.repeat(self.category.out_features, axis=1)])
        return logits.flatten()[tensor(np.flatnonzero(wanted))]
