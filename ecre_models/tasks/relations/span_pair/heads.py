"""The span head, and a vector for each pair that is built from the text's vectors alone.

Both take several windows at once, padded at the end. A pair's window is its passage.
`is_token` has the shape [windows, tokens], and is False at the padding.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, logsigmoid, one_hot, pad

ROLES = 16
_DISTANCES = (-33, -9, -3, -1, 0, 2, 8, 32)
"""These are the upper ends of the buckets of distance from a mention. The last bucket has none."""

DISTANCE_BUCKETS = len(_DISTANCES) + 1


class SpanHead(nn.Module):
    """Scores each short span as an argument, from its first token, last token and width.

    With `reads_inside`, each of its tokens that looks like no part of a name lowers its score too.
    Otherwise a long span from the start of one name to the end of another would score well.
    """

    def __init__(self, width: int, longest_span: int, *, reads_inside: bool) -> None:
        super().__init__()
        self.ends = nn.Linear(width, width)
        self.widths = nn.Parameter(torch.zeros(longest_span, width // 2))
        self.score = nn.Linear(width // 2, 1)
        nn.init.constant_(self.score.bias, -6.0)  # About one span in 400 is an argument.
        self.inside = nn.Linear(width, 1) if reads_inside else None

    def forward(self, tokens: Tensor, is_token: Tensor) -> Tensor:
        """Map [windows, tokens, width] to the spans' logits, [windows, first tokens, widths]."""
        first, last = self.ends(tokens).chunk(2, dim=-1)
        logits: Tensor = self.score(
            gelu(first.unsqueeze(-2) + self._following(last, is_token) + self.widths)
        )
        if self.inside is not None:
            logits = logits + self._following(logsigmoid(self.inside(tokens)), is_token).cumsum(-2)
        return logits.squeeze(-1)

    def _following(self, values: Tensor, is_token: Tensor) -> Tensor:
        """Map [windows, tokens, n] to [windows, tokens, widths, n], for the next tokens in turn."""
        longest = len(self.widths)
        return pad(values * is_token.unsqueeze(-1), (0, 0, 0, longest - 1)).unfold(1, longest, 1).mT


def roles_of(mentioned: Tensor, turns: Tensor, speaks: Tensor) -> Tensor:
    """Return each argument's role at each token, as [..., arguments, tokens].

    A role has four bits. They say whether the argument appears in the token's turn, in the turn
    before and in the turn after, and whether it is a speaker.
    """
    turns = turns.unsqueeze(-2).expand_as(mentioned)
    # There are fewer turns than tokens. An empty column stands on each side of them.
    counts = pad(torch.zeros_like(turns), (1, 1))
    in_turn = counts.scatter_add(-1, turns + 1, mentioned.long()).clamp(max=1)
    before, here, after = (in_turn.gather(-1, turns + step) for step in range(3))
    return here + 2 * before + 4 * after + 8 * speaks.unsqueeze(-1)


def distance_buckets_of(mentioned: Tensor) -> Tensor:
    """Return each token's bucketed distance from the nearest mention: [..., arguments, tokens]."""
    size = mentioned.shape[-1]
    positions = torch.arange(size, device=mentioned.device)
    since = positions - positions.where(mentioned, -size).cummax(-1).values
    until = positions.where(mentioned, 2 * size).flip(-1).cummin(-1).values.flip(-1) - positions
    distances = since.where(since <= until, -until)
    return torch.stack([distances > end for end in _DISTANCES]).sum(0)


class Pairs(NamedTuple):
    """The arguments of some windows, and the pairs of them that are to be scored."""

    mentioned: Tensor
    roles: Tensor
    """Both are [windows, arguments, tokens]."""

    subjects: Tensor
    objects: Tensor
    """Both are [windows, pairs], and hold the index of an argument."""


class PairVectors(nn.Module):
    """Builds a pair's vector from its mentions, their relative positions, and the words nearby."""

    HEADS = 8
    GAIN = 8.0
    """This factor lets the attention's biases reach their size in a few hundred steps."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.queries = nn.Linear(width, 2 * width)
        self.keys_and_values = nn.Linear(width, 2 * width)
        self.by_band = nn.Embedding(DISTANCE_BUCKETS, 2 * self.HEADS)
        self.by_roles = nn.Embedding(ROLES * ROLES, self.HEADS)
        self.meaning = nn.Linear(4 * width, width)
        self.layout = nn.Linear(4 * (ROLES + DISTANCE_BUCKETS) + 2 * ROLES * self.HEADS + 2, width)
        for biases in (self.by_band, self.by_roles):
            nn.init.normal_(biases.weight, std=0.5 / self.GAIN)

    def forward(self, tokens: Tensor, is_token: Tensor, pairs: Pairs) -> Tensor:
        """Map [windows, tokens, width] to [windows, pairs, width]."""
        subjects, objects, roles = pairs.subjects, pairs.objects, pairs.roles
        counts = pairs.mentioned.sum(-1, keepdim=True).clamp(min=1)
        shares, buckets = pairs.mentioned / counts, distance_buckets_of(pairs.mentioned)
        arguments = shares @ tokens
        x, y = rows_of(arguments, subjects), rows_of(arguments, objects)

        queries = self.queries(arguments).unflatten(-1, (2, self.HEADS, -1))
        keys, values = self.keys_and_values(tokens).unflatten(-1, (2, self.HEADS, -1)).unbind(2)
        own = torch.einsum("nashw,nthw->nasht", queries, keys) / keys.shape[-1] ** 0.5
        own = own + self.GAIN * self.by_band(buckets).mT.unflatten(2, (2, self.HEADS))
        own = own.masked_fill(~is_token[:, None, None, None], -torch.inf)
        as_subject, as_object = own.unbind(2)
        together = self.by_roles(rows_of(roles * ROLES, subjects) + rows_of(roles, objects)).mT
        scores = rows_of(as_subject, subjects).add_(rows_of(as_object, objects))
        weights = scores.add_(together, alpha=self.GAIN).softmax(-1)
        context = torch.einsum("npht,nthw->nphw", weights, values).flatten(2)

        role, bucket = one_hot(roles, ROLES).float(), one_hot(buckets, DISTANCE_BUCKETS)
        # seen[n, a, b] is what a is to the tokens at which b appears.
        seen = torch.einsum("natf,nbt->nabf", torch.cat([role, bucket], dim=-1), shares)
        layout = []
        for one, other in ((subjects, objects), (objects, subjects)):
            there = rows_of(seen.flatten(1, 2), one * seen.shape[1] + other)
            attended = (weights @ rows_of(role, one)).flatten(2)
            layout += [there, there > 0, attended, rows_of(counts, one).log()]
        meaning = self.meaning(torch.cat([x, y, x * y, context], dim=-1))
        return gelu(meaning + self.layout(torch.cat(layout, dim=-1)))


def rows_of(table: Tensor, chosen: Tensor) -> Tensor:
    """Pick [windows, n, ...] from [windows, rows, ...] by the indexes in [windows, n].

    Plain indexing would copy cell by cell.
    """
    first = torch.arange(len(table), device=table.device).unsqueeze(-1) * table.shape[1]
    rows = table.contiguous().flatten(0, 1).index_select(0, (first + chosen).flatten())
    return rows.view(*chosen.shape, *table.shape[2:])
