"""Encode each scene once, and put its spans and its pairs to their heads."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from torch import Tensor, arange, cat, nn
from torch.nn.utils.rnn import pad_sequence

from ecre_models.encoder import Encoder
from ecre_models.network import Network
from ecre_models.relations.gate import RefinementGate
from ecre_models.relations.scenes.arguments import WIDEST
from ecre_models.relations.scenes.heads import Pairs, PairVectors, SpanHead, roles_of
from ecre_models.relations.scenes.prompts import ScenePrompt
from ecre_models.relations.scenes.script import VOICES
from ecre_models.relations.settings import Method

_CPU_CELLS, _GPU_CELLS = 2**17, 2**20
"""Tokens times pairs, or times widths of span, in one call of a head. A CPU's fit its cache."""

_SPAN_WEIGHT, _SCREEN_WEIGHT = 0.1, 0.3
"""In the loss, with a screen. At full weight, the two crowd the labels out of the encoder."""


class SceneNetwork(Network):
    label_layer = "gate.classifier"

    def __init__(self, encoder: Encoder, label_count: int, method: Method) -> None:
        super().__init__(encoder)
        width = encoder.width
        self.voices = nn.Embedding(VOICES + 1, width)
        self.spans = SpanHead(width)
        self.pairs = PairVectors(width)
        self.gate = RefinementGate(width, label_count, method)
        nn.init.normal_(self.voices.weight, std=0.02)
        self.has_screen = method.has_screen
        if method.screen_pairs:
            # Sentence mode keeps the layer unused, so that it can start from a model that has it.
            self.screen = nn.Linear(width, 1).requires_grad_(self.has_screen)
            nn.init.constant_(self.screen.bias, -1.5)  # About one pair in five is labelled.

    def forward(self, prompts: Sequence[ScenePrompt]) -> Tensor:
        """Each prompt's logits: for its spans, and then for each pair's labels and its screen."""
        scenes = self._encoded(prompts)
        logits: list[list[Tensor]] = [[] for _ in prompts]
        # In training each head runs even on nothing, as DDP wants a gradient for every weight.
        for_spans, for_pairs = {}, {}
        for n, prompt in enumerate(prompts):
            if prompt.wants_spans or self.training:
                for_spans[n] = len(scenes[n]), WIDEST
            if prompt.pairs or self.training:
                for_pairs[n] = len(scenes[n]), max(len(prompt.pairs), len(prompt.mentions))
        cells = _CPU_CELLS if scenes[0].is_cpu else _GPU_CELLS
        for some in _alike(for_spans, cells):
            spans = self.spans(*self._padded([scenes[n] for n in some]))
            spans = _weighted(spans, _SPAN_WEIGHT) if self.has_screen else spans
            for n, own in zip(some, spans, strict=True):
                logits[n].append(own[: len(scenes[n]) * prompts[n].wants_spans].flatten())
        for some in _alike(for_pairs, cells):
            tokens, real = self._padded([scenes[n] for n in some])
            vectors = self.pairs(tokens, real, self._pairs([prompts[n] for n in some]))
            labels = self.gate(tokens[:, :1].expand_as(vectors), vectors)
            if self.has_screen:
                labels = cat([labels, _weighted(self.screen(vectors), _SCREEN_WEIGHT)], dim=-1)
            for n, own in zip(some, labels, strict=True):
                logits[n].append(own[: len(prompts[n].pairs)].flatten())
        return cat([part for parts in logits for part in parts])

    def _encoded(self, prompts: Sequence[ScenePrompt]) -> list[Tensor]:
        """Each prompt's token vectors. The encoder reads only the scenes that it has not read."""
        kept = [[] if p.kept is None or self.training else p.kept for p in prompts]
        unread = {id(own): (p, own) for p, own in zip(prompts, kept, strict=True) if not own}
        if new := [prompt for prompt, _ in unread.values()]:
            voices = self.encoder.tensor([voice for prompt in new for voice in prompt.voices])
            scenes = self.encoder(new, self.voices(voices)).split([len(p.voices) for p in new])
            for (_, own), scene in zip(unread.values(), scenes, strict=True):
                own.append(scene)
        return [own[0] for own in kept]

    def _padded(self, scenes: list[Tensor]) -> tuple[Tensor, Tensor]:
        tokens = pad_sequence(scenes, batch_first=True)
        lengths = self.encoder.tensor([len(scene) for scene in scenes])
        return tokens, arange(tokens.shape[1], device=tokens.device) < lengths.unsqueeze(-1)

    def _pairs(self, prompts: Sequence[ScenePrompt]) -> Pairs:
        """Padded with arguments that are never mentioned, and pairs of the first with itself."""
        arguments = max(1, *(len(prompt.mentions) for prompt in prompts))
        tokens = max(len(prompt.turns) for prompt in prompts)
        mentioned = np.zeros((len(prompts), arguments, tokens), int)
        speaks, turns = np.zeros_like(mentioned[:, :, 0]), np.zeros_like(mentioned[:, 0])
        pairs = np.zeros((len(prompts), max(len(prompt.pairs) for prompt in prompts), 2), int)
        for n, prompt in enumerate(prompts):
            for argument, positions in enumerate(prompt.mentions):
                mentioned[n, argument, positions] = 1
            speaks[n, : len(prompt.speaks)] = prompt.speaks
            turns[n, : len(prompt.turns)] = prompt.turns
            pairs[n, : len(prompt.pairs)] = np.reshape(prompt.pairs, (-1, 2))
        tensor = self.encoder.tensor
        where = tensor(mentioned).bool()
        roles = roles_of(where, tensor(turns), tensor(speaks))
        return Pairs(where, roles, *tensor(pairs).unbind(-1))


def _weighted(logits: Tensor, weight: float) -> Tensor:
    """The same values, with the gradient that they would have if their loss had this weight."""
    if logits.requires_grad:
        logits.register_hook(lambda gradient: weight * gradient)
    return logits


def _alike(sizes: dict[int, tuple[int, int]], cells: int) -> Iterator[list[int]]:
    """The keys, in groups within which padding at most doubles either size."""
    scales = sorted((a.bit_length(), b.bit_length(), n) for n, (a, b) in sizes.items())
    for scale, group in groupby(scales, lambda entry: entry[:2]):
        keys, most = [n for *_, n in group], max(1, cells >> sum(scale))
        yield from (keys[start : start + most] for start in range(0, len(keys), most))
