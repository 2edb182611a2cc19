"""The questions, and how one is put to the network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ecre_models.emotion_cause.wording import CLAUSE, Kind
from ecre_models.errors import InputError
from ecre_models.packing import Prompt
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces, Window


class Question(NamedTuple):
    kind: Kind
    about: int | None = None


@dataclass(frozen=True, slots=True)
class ClausePrompt(Prompt):
    """`[CLS] query [SEP] clause 1 ... clause n`, with one output for each clause.

    In turn 2, one output for each category follows, for the quoted emotion. The pair query has
    one output for each emotion and cause instead, row by row.
    """

    clause_lengths: list[int]
    first_piece: int
    about: int | None
    """Which of these clauses the query quotes."""


class Prompter:
    """Builds prompts from token ids, so that a document is tokenized once for all its turns."""

    def __init__(
        self,
        queries: Mapping[Kind, str],
        tokenizer: Tokenizer,
        max_tokens: int,
        category_count: int,
    ) -> None:
        self._tokenizer = tokenizer
        self._category_count = category_count
        self.kinds = list(queries)
        self._templates: dict[str, tuple[list[int], list[int]]] = {}
        for kind, template in queries.items():
            before, _, after = template.partition(CLAUSE)
            self._templates[kind] = tokenizer.ids(before), tokenizer.ids(after)
        wording = max(len(before) + len(after) for before, after in self._templates.values())
        if wording > max_tokens // 5:
            raise InputError(f"`method.queries`: keep each query under {max_tokens // 5} tokens")
        self._room = max_tokens - 2 - wording
        self.longest_piece = max_tokens // 4

    def windows(self, pieces: Pieces, question: Question) -> list[Window]:
        if question.about is None:
            return pieces.tile(self._room, margin=self._room // 8)
        # Leaving room for the longest quote gives every question one budget, so that turn 3 sees
        # each emotion whose turn 2 saw the cause.
        near = pieces.around(question.about, self._room - pieces.longest)
        return [Window(near, near)]

    def prompt(self, pieces: Pieces, question: Question, window: range) -> ClausePrompt:
        before, after = self._templates[question.kind]
        about = question.about
        quote = [] if about is None else pieces.tokens(range(about, about + 1))
        query = [self._tokenizer.cls, *before, *quote, *after, self._tokenizer.sep]
        outputs = len(window) ** 2 if question.kind == "pairs" else len(window)
        return ClausePrompt(
            token_ids=query + pieces.tokens(window),
            first_part=len(query),
            outputs=outputs + self._category_count * (question.kind == "causes_of"),
            clause_lengths=pieces.lengths(window),
            first_piece=window.start,
            about=None if about is None else about - window.start,
            turn=question.kind,
        )
