"""The span head, and a vector for each pair that is built from the text's vectors alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, one_hot, pad

from ecre_models.encoder import Encoder
from ecre_models.network import Network
from ecre_models.relations.gate import RefinementGate
from ecre_models.relations.scenes.arguments import WIDEST
from ecre_models.relations.scenes.prompts import ScenePrompt
from ecre_models.relations.scenes.script import VOICES
from ecre_models.relations.settings import Method

ROLES = 16
_DISTANCES = (-33, -9, -3, -1, 0, 2, 8, 32)
"""The upper ends of the bands of distance from an argument's nearest mention, but the last's."""

BANDS = len(_DISTANCES) + 1


class SpanHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.ends = nn.Linear(width, width)
        self.widths = nn.Parameter(torch.zeros(WIDEST, width // 2))
        self.score = nn.Linear(width // 2, 1)
        nn.init.constant_(self.score.bias, -6.0)  # About one span in 400 is an argument.

    def forward(self, tokens: Tensor) -> Tensor:
        """[tokens, width] to the logit of the span from each token on, [tokens, WIDEST]."""
        first, last = self.ends(tokens).chunk(2, dim=-1)
        last = pad(last, (0, 0, 0, WIDEST - 1)).unfold(0, WIDEST, 1).transpose(1, 2)
        logits: Tensor = self.score(gelu(first.unsqueeze(1) + last + self.widths))
        return logits.squeeze(-1)


def roles_of(mentioned: Tensor, turns: Tensor, speaks: Tensor) -> Tensor:
    """[arguments, tokens]: is it in this token's turn, the one before or the next, as a speaker?"""
    # There are fewer turns than tokens. An empty column stands on each side of them.
    counts = turns.new_zeros(len(mentioned), len(turns) + 2)
    in_turn = counts.index_add(1, turns + 1, mentioned.long()).clamp(max=1)
    before, here, after = (in_turn[:, turns + step] for step in range(3))
    return here + 2 * before + 4 * after + 8 * speaks.unsqueeze(-1)


def bands_of(mentioned: Tensor) -> Tensor:
    """[arguments, tokens]: how far each token is before or after the nearest mention."""
    size = mentioned.shape[1]
    positions = torch.arange(size, device=mentioned.device)
    since = positions - positions.where(mentioned, -size).cummax(1).values
    until = positions.where(mentioned, 2 * size).flip(1).cummin(1).values.flip(1) - positions
    return torch.bucketize(since.where(since <= until, -until), positions.new_tensor(_DISTANCES))


class PairVectors(nn.Module):
    """Joins two arguments' mentions, where they stand to each other, and the words about them."""

    HEADS = 8
    GAIN = 8.0
    """Lets the attention's biases reach their size in a few hundred steps."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.queries = nn.Linear(width, 2 * width)
        self.keys_and_values = nn.Linear(width, 2 * width)
        self.by_band = nn.Embedding(BANDS, 2 * self.HEADS)
        self.by_roles = nn.Embedding(ROLES * ROLES, self.HEADS)
        self.meaning = nn.Linear(4 * width, width)
        self.layout = nn.Linear(4 * (ROLES + BANDS) + 2 * ROLES * self.HEADS + 2, width)
        for biases in (self.by_band, self.by_roles):
            nn.init.normal_(biases.weight, std=0.5 / self.GAIN)

    def forward(
        self, tokens: Tensor, mentioned: Tensor, roles: Tensor, subjects: Tensor, objects: Tensor
    ) -> Tensor:
        """[tokens, width], two of [arguments, tokens] and two of [pairs], to [pairs, width]."""
        counts = mentioned.sum(1, keepdim=True)
        shares, bands = mentioned / counts, bands_of(mentioned)
        arguments = shares @ tokens
        x, y = arguments[subjects], arguments[objects]

        queries = self.queries(arguments).unflatten(-1, (2, self.HEADS, -1))
        keys, values = self.keys_and_values(tokens).unflatten(-1, (2, self.HEADS, -1)).unbind(1)
        own = torch.einsum("ashw,thw->atsh", queries, keys) / keys.shape[-1] ** 0.5
        as_subject, as_object = (own + self.GAIN * self.by_band(bands).view_as(own)).unbind(2)
        together = self.GAIN * self.by_roles(roles[subjects] * ROLES + roles[objects])
        weights = (as_subject[subjects] + as_object[objects] + together).softmax(1)
        context = torch.einsum("pth,thw->phw", weights, values).flatten(1)

        role = one_hot(roles, ROLES).float()
        # seen[a, b] is what a is to the tokens at which b appears.
        seen = torch.einsum("atf,bt->abf", torch.cat([role, one_hot(bands, BANDS)], dim=-1), shares)
        layout = []
        for one, other in ((subjects, objects), (objects, subjects)):
            attended = torch.einsum("pth,ptr->phr", weights, role[one]).flatten(1)
            layout += [seen[one, other], seen[one, other] > 0, attended, counts[one].log()]
        meaning = self.meaning(torch.cat([x, y, x * y, context], dim=-1))
        return gelu(meaning + self.layout(torch.cat(layout, dim=-1)))


class SceneNetwork(Network):
    label_layer = "gate.classifier"

    def __init__(self, encoder: Encoder, label_count: int, method: Method) -> None:
        super().__init__(encoder)
        width = encoder.width
        self.voices = nn.Embedding(VOICES + 1, width)
        self.spans = SpanHead(width)
        self.pairs = PairVectors(width)
        self.gate = RefinementGate(width, label_count, method.gate_confidence, method.gate_tries)
        nn.init.normal_(self.voices.weight, std=0.02)

    def forward(self, prompts: Sequence[ScenePrompt]) -> Tensor:
        """Each prompt's logits: for its spans, and then for each label of each pair."""
        voices = self.encoder.tensor([voice for prompt in prompts for voice in prompt.voices])
        tokens = self.encoder(prompts, self.voices(voices))
        scenes = tokens.split([len(prompt.token_ids) for prompt in prompts])
        logits = []
        for prompt, scene in zip(prompts, scenes, strict=True):
            # In training each head runs even on nothing, as DDP wants a gradient for every weight.
            if prompt.wants_spans or self.training:
                logits.append(self.spans(scene)[: len(scene) * prompt.wants_spans].flatten())
            if prompt.pairs or self.training:
                logits.append(self._pair_logits(prompt, scene).flatten())
        return torch.cat(logits)

    def _pair_logits(self, prompt: ScenePrompt, tokens: Tensor) -> Tensor:
        tensor = self.encoder.tensor
        places = [(n, at) for n, positions in enumerate(prompt.mentions) for at in positions]
        mentioned = tokens.new_zeros(len(prompt.mentions), len(tokens), dtype=torch.bool)
        mentioned[tensor(places).view(-1, 2).unbind(1)] = True
        roles = roles_of(mentioned, tensor(prompt.turns), tensor(prompt.speaks))
        pairs = self.pairs(tokens, mentioned, roles, *tensor(prompt.pairs).view(-1, 2).unbind(1))
        logits: Tensor = self.gate(tokens[0].expand_as(pairs), pairs)
        return logits
