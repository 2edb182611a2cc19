"""The read-once architecture, as the task uses it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING

import regex

from ecre_models.data.records import Document
from ecre_models.manifest import Manifest
from ecre_models.tasks.base import Example
from ecre_models.tasks.emotion_cause.config import QUESTION_KINDS, Method
from ecre_models.tasks.emotion_cause.labels.gold import Pairs
from ecre_models.tasks.emotion_cause.queries import Kind, Queries
from ecre_models.tasks.emotion_cause.questions.architecture import (
    Architecture,
    InputBuilder,
    Question,
)
from ecre_models.tasks.emotion_cause.questions.examples import examples_of, excerpt, near_non_causes
from ecre_models.tasks.emotion_cause.read_once.inputs import REACH, TurnInputBuilder
from ecre_models.text.markup import plain_words
from ecre_models.text.segments import Segment
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network

_EXCERPT_CHANCE = 0.4
"""A document gives an excerpt in this share of its epochs, since each one has to be encoded."""

_EMOTIONLESS_CHANCE = 0.7
"""This share of the excerpts have their emotions cut out."""

_WRONG_CAUSES = 2
"""Turn 3 is asked about this many clauses that are no cause, for each emotion."""

_ENDS_IN_PUNCTUATION = regex.compile(r"(?r)\p{Terminal_Punctuation}[\p{P}\s]*$")
_HAN = regex.compile(r"\p{Han}")


class ReadOnce(Architecture):
    """MM-R's three turns on one encoding of the document."""

    kinds = QUESTION_KINDS["MM-R"]
    reuses_encodings = True

    def __init__(self, method: Method, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self.longest_piece = manifest.max_tokens // 4
        self._method, self._category_count = method, len(manifest.labels)
        self._max_tokens = manifest.max_tokens
        self._special_tokens = tokenizer.cls, tokenizer.sep
        self._commas = {comma: tokenizer.ids(comma) for comma in ",，"}
        marks = regex.escape(method.splitter.marks + method.splitter.ascii_marks)
        self._ending = regex.compile(rf"""[ "'\p{{Pf}}\p{{Pe}}]{{0,3}}([{marks}]{{1,3}})""")

    def tokenize(
        self, document: Document, clauses: Sequence[Segment], ids_of: Callable[[str], list[int]]
    ) -> list[list[int]]:
        """Give each clause the punctuation that ends it in the text, or else a comma."""
        tokens = []
        for clause in clauses:
            ids = ids_of(clause.model_text)
            if ids and not _ENDS_IN_PUNCTUATION.match(clause.model_text):
                comma = "，" if _HAN.search(clause.model_text) else ","
                ids = ids + (ids_of(self._punctuation(document, clause)) or self._commas[comma])
            tokens.append(ids)
        return tokens

    def builder(self, pieces: Pieces) -> InputBuilder:
        return TurnInputBuilder(
            pieces, self._special_tokens, self._max_tokens, self._category_count
        )

    def draw_negatives(self, builder: InputBuilder, gold: Pairs, rng: Random) -> list[Example]:
        """Draw turn 3 on near clauses that are no cause, and sometimes turn 1 on an excerpt."""
        emotions = {emotion for emotion, _ in gold}
        wrong = near_non_causes(builder.pieces, gold)
        examples = []
        for piece in sorted(rng.sample(wrong, min(len(wrong), _WRONG_CAUSES * len(emotions)))):
            examples += examples_of(builder, Question("emotions_of", piece))
        if emotions and rng.random() < _EXCERPT_CHANCE:
            examples += self._draw_excerpt(builder.pieces, emotions, rng)
        return examples

    def query(self, kind: Kind) -> str:
        query: str = getattr(Queries().written("en"), kind)
        return query

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.emotion_cause.read_once.network import ReadOnceNetwork

        return ReadOnceNetwork(encoder, self._method, self._category_count)

    def _punctuation(self, document: Document, clause: Segment) -> str:
        if document.text is None or clause.end is None:
            return ""
        ending = self._ending.match(plain_words(document.text[clause.end : clause.end + 40]))
        return ending[1] if ending else ""

    def _draw_excerpt(self, pieces: Pieces, emotions: set[int], rng: Random) -> list[Example]:
        """Draw a run of clauses, most often with its emotions cut out.

        Some excerpts keep theirs. Otherwise the model would learn that a short text has none.
        """
        length = rng.randint(1, min(len(pieces), 2 * REACH + 1))
        start = rng.randint(0, len(pieces) - length)
        chosen: Sequence[int] = range(start, start + length)
        if rng.random() < _EMOTIONLESS_CHANCE:
            chosen = [piece for piece in chosen if pieces.segments[piece] not in emotions]
        yes = {n for n, piece in enumerate(chosen) if pieces.segments[piece] in emotions}
        return examples_of(self.builder(excerpt(pieces, chosen)), Question("emotions"), yes)
