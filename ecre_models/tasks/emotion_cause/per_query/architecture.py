"""The per-query architecture, as the task uses it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING

from ecre_models.data.records import Document
from ecre_models.manifest import Manifest
from ecre_models.tasks.base import Example
from ecre_models.tasks.emotion_cause.config import QUESTION_KINDS, Method
from ecre_models.tasks.emotion_cause.labels.gold import Pairs
from ecre_models.tasks.emotion_cause.per_query.inputs import QueryInputBuilder, Templates
from ecre_models.tasks.emotion_cause.queries import Kind, Queries
from ecre_models.tasks.emotion_cause.questions.architecture import (
    Architecture,
    InputBuilder,
    Question,
)
from ecre_models.tasks.emotion_cause.questions.examples import examples_of, excerpt, near_non_causes
from ecre_models.text.segments import Segment
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network


class PerQuery(Architecture):
    """MM-R as its paper has it, with all its variants: the encoder reads each query."""

    reuses_encodings = False

    def __init__(self, method: Method, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self.kinds = QUESTION_KINDS[method.variant]
        self.longest_piece = manifest.max_tokens // 4
        written = method.queries or Queries().written("en")
        self._queries: dict[Kind, str] = {kind: getattr(written, kind) for kind in self.kinds}
        self._templates = Templates(self._queries, tokenizer, manifest.max_tokens)
        self._method, self._category_count = method, len(manifest.labels)

    def tokenize(
        self, document: Document, clauses: Sequence[Segment], ids_of: Callable[[str], list[int]]
    ) -> list[list[int]]:
        return [ids_of(clause.model_text) for clause in clauses]

    def builder(self, pieces: Pieces) -> InputBuilder:
        return QueryInputBuilder(pieces, self._templates, self._category_count)

    def draw_negatives(self, builder: InputBuilder, gold: Pairs, rng: Random) -> list[Example]:
        """Draw questions whose answer is "none".

        One is the first query on the text with its emotions cut out. For each emotion, another is
        turn 2 on a clause that is no emotion, or turn 3 on a near clause that is no cause.
        """
        pieces, emotions = builder.pieces, {emotion for emotion, _ in gold}
        emotionless = [
            piece for piece, clause in enumerate(pieces.segments) if clause not in emotions
        ]
        examples = []
        if emotions and emotionless:
            examples += examples_of(
                self.builder(excerpt(pieces, emotionless)), Question(self.kinds[0])
            )
        wrong: dict[Kind, list[int]] = {
            "causes_of": emotionless,
            "emotions_of": near_non_causes(pieces, gold),
        }
        if kinds := [kind for kind in self.kinds if wrong.get(kind)]:
            for _ in range(max(len(emotions), 1)):
                kind = rng.choice(kinds)
                examples += examples_of(builder, Question(kind, rng.choice(wrong[kind])))
        return examples

    def query(self, kind: Kind) -> str:
        return self._queries[kind]

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.emotion_cause.per_query.network import PerQueryNetwork

        return PerQueryNetwork(encoder, self._method, self._category_count)
