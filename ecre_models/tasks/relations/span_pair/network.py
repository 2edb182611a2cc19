"""The span-pair network, which finds a window's arguments and judges their pairs."""

import torch
from torch import Tensor, nn

from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.network import Network
from ecre_models.tasks.relations.gate import RefinementGate
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.span_pair.collate import (
    PaddedWindows,
    PairGroup,
    SpeakerText,
    WindowCollator,
    WindowQuestions,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import SPEAKER_NUMBERS
from ecre_models.tasks.relations.span_pair.heads import Pairs, PairVectors, SpanHead, roles_of


class SpanPairNetwork(Network):
    """Gives a logit for each span of a window, and then a row of logits for each pair.

    Stored models have the speaker embeddings as `voices`, and the relatedness head as `screen`.
    """

    label_layer = "gate.classifier"

    def __init__(self, encoder: Encoder, label_count: int, mode: DocumentMode) -> None:
        method = mode.method
        collator = WindowCollator(label_count, has_relatedness_head=method.has_relatedness_head)
        super().__init__(encoder, collator)
        width = encoder.width
        self.voices = nn.Embedding(SPEAKER_NUMBERS + 1, width)
        self.spans = SpanHead(width)
        self.pairs = PairVectors(width)
        self.gate = RefinementGate(width, label_count, mode)
        nn.init.normal_(self.voices.weight, std=0.02)
        self.has_relatedness_head = method.has_relatedness_head
        if method.screen_pairs:
            # Sentence mode keeps the layer unused, so that it can start from a model that has it.
            self.screen = nn.Linear(width, 1).requires_grad_(self.has_relatedness_head)
            nn.init.constant_(self.screen.bias, -1.5)  # About one pair in five is labelled.

    def encode(self, text: SpeakerText) -> Tensor:
        vectors: Tensor = self.encoder(text.tokens, self.voices(text.speakers))
        return vectors

    def score(self, vectors: Tensor, questions: WindowQuestions) -> Tensor:
        logits = [self._span_logits(vectors, group) for group in questions.span_groups]
        logits += [self._pair_logits(vectors, group) for group in questions.pair_groups]
        return torch.cat([part.flatten() for part in logits])[questions.outputs]

    def _span_logits(self, vectors: Tensor, windows: PaddedWindows) -> Tensor:
        """Return the logits as [windows, first tokens, widths]."""
        logits: Tensor = self.spans(
            nn.functional.embedding(windows.rows, vectors), windows.is_token
        )
        return logits

    def _pair_logits(self, vectors: Tensor, group: PairGroup) -> Tensor:
        """Return the logits as [windows, pairs, labels], with the relatedness as a last label."""
        tokens = nn.functional.embedding(group.windows.rows, vectors)
        roles = roles_of(group.mentioned, group.turns, group.speaks)
        subjects, objects = group.pairs.unbind(-1)
        pairs = Pairs(group.mentioned, roles, subjects, objects)
        pair_vectors = self.pairs(tokens, group.windows.is_token, pairs)
        logits: Tensor = self.gate(tokens[:, :1].expand_as(pair_vectors), pair_vectors)
        if self.has_relatedness_head:
            logits = torch.cat([logits, self.screen(pair_vectors)], dim=-1)
        return logits
