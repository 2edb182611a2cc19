"""The span-pair network, which finds a window's arguments and judges their pairs."""

import torch
from torch import Tensor, nn

from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.network import Network
from ecre_models.tasks.relations.gate import RefinementGate
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.span_pair.collate import (
    PaddedRows,
    PairGroup,
    SpeakerText,
    WindowCollator,
    WindowQuestions,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import SPEAKER_NUMBERS
from ecre_models.tasks.relations.span_pair.heads import Pairs, PairVectors, SpanHead, roles_of


class SpanPairNetwork(Network):
    """Gives a row of logits for each token of a window, and then a row for each pair.

    Stored models have the speaker embeddings as `voices`, and the relatedness head as `screen`.
    """

    label_layer = "gate.classifier"
    growing_layers = ("spans.widths", "types")

    def __init__(self, encoder: Encoder, label_count: int, mode: DocumentMode) -> None:
        method = mode.method
        super().__init__(encoder, WindowCollator(label_count, method))
        width = encoder.width
        self.voices = nn.Embedding(SPEAKER_NUMBERS + 1, width)
        self.spans = SpanHead(width, method.longest_span, reads_inside=method.whole_documents)
        self.pairs = PairVectors(width)
        self.gate = RefinementGate(width, label_count, mode)
        nn.init.normal_(self.voices.weight, std=0.02)
        self.has_relatedness_head = method.has_relatedness_head
        if method.screen_pairs:
            # Sentence mode keeps the layer unused, so that it can start from a model that has it.
            self.screen = nn.Linear(width, 1).requires_grad_(self.has_relatedness_head)
            nn.init.constant_(self.screen.bias, -1.5)  # About one pair in five is labelled.
        # An uncased encoder cannot see capitals, which are the best sign of a name.
        self.capital = nn.Parameter(torch.zeros(width)) if method.finds_mentions else None
        self.types = nn.Linear(width, len(method.entity_types)) if method.entity_types else None

    def encode(self, text: SpeakerText) -> Tensor:
        extra_embeddings = self.voices(text.speakers)
        if self.capital is not None:
            extra_embeddings = extra_embeddings + text.capitals.unsqueeze(-1) * self.capital
        vectors: Tensor = self.encoder(text.tokens, extra_embeddings)
        return vectors

    def score(self, vectors: Tensor, questions: WindowQuestions) -> Tensor:
        logits = [self._span_logits(vectors, group) for group in questions.span_groups]
        logits += [self._pair_logits(vectors, group) for group in questions.pair_groups]
        return torch.cat([part.flatten() for part in logits])[questions.outputs]

    def _span_logits(self, vectors: Tensor, windows: PaddedRows) -> Tensor:
        """Return the logits as [windows, tokens, span widths and then types]."""
        tokens = nn.functional.embedding(windows.rows, vectors)
        logits: Tensor = self.spans(tokens, windows.is_token)
        return logits if self.types is None else torch.cat([logits, self.types(tokens)], dim=-1)

    def _pair_logits(self, vectors: Tensor, group: PairGroup) -> Tensor:
        """Return the logits as [passages, pairs, labels], with the relatedness as a last label."""
        tokens = nn.functional.embedding(group.passages.rows, vectors)
        roles = roles_of(group.mentioned, group.turns, group.speaks)
        subjects, objects = group.pairs.unbind(-1)
        pairs = Pairs(group.mentioned, roles, subjects, objects)
        pair_vectors = self.pairs(tokens, group.passages.is_token, pairs)
        logits: Tensor = self.gate(tokens[:, :1].expand_as(pair_vectors), pair_vectors)
        if self.has_relatedness_head:
            logits = torch.cat([logits, self.screen(pair_vectors)], dim=-1)
        return logits
