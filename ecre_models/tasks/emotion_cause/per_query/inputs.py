"""The per-query architecture's model inputs."""

from collections.abc import Mapping
from dataclasses import dataclass

from ecre_models.errors import InputError
from ecre_models.nn.inputs import ModelInput, SequenceInput
from ecre_models.tasks.emotion_cause.queries import CLAUSE, Kind
from ecre_models.tasks.emotion_cause.questions.architecture import InputBuilder, Question
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces, Window


@dataclass(frozen=True, slots=True)
class QueryInput(SequenceInput):
    """The sequence `[CLS] query [SEP] clause 1 ... clause n`."""

    clause_lengths: list[int]
    about: int | None
    """The index of the clause that the query quotes, among these clauses."""


class Templates:
    """The queries as token ids, so that a document is tokenized once for all its turns."""

    def __init__(self, queries: Mapping[Kind, str], tokenizer: Tokenizer, max_tokens: int) -> None:
        self._parts: dict[Kind, tuple[list[int], list[int]]] = {}
        for kind, query in queries.items():
            before, _, after = query.partition(CLAUSE)
            self._parts[kind] = (
                [tokenizer.cls, *tokenizer.ids(before)],
                [*tokenizer.ids(after), tokenizer.sep],
            )
        longest = max(len(before) + len(after) for before, after in self._parts.values())
        if longest - 2 > max_tokens // 5:
            raise InputError(f"`method.queries`: keep each query under {max_tokens // 5} tokens")
        self.room = max_tokens - longest
        """The number of tokens that are left for the quote and the clauses."""

    def fill(self, kind: Kind, quote: list[int]) -> list[int]:
        """Return `[CLS] query [SEP]`, with the quoted clause's tokens in the query."""
        before, after = self._parts[kind]
        return [*before, *quote, *after]


class QueryInputBuilder(InputBuilder):
    """Writes each question in front of one or more windows of a document."""

    def __init__(self, pieces: Pieces, templates: Templates, category_count: int) -> None:
        super().__init__(pieces)
        self._templates, self._category_count = templates, category_count

    def inputs(self, question: Question) -> list[tuple[ModelInput, Window]]:
        pieces, room = self.pieces, self._templates.room
        if question.about is None:
            windows = pieces.tile(room, margin=room // 8)
        else:
            # Leaving room for the longest quote gives every question one budget, so that turn 3
            # sees each emotion whose turn 2 saw the cause.
            near = pieces.around(question.about, room - pieces.longest)
            windows = [Window(near, near)]
        return [(self._input(question, window.pieces), window) for window in windows]

    def _input(self, question: Question, window: range) -> QueryInput:
        kind, about = question
        quote = [] if about is None else self.pieces.tokens(range(about, about + 1))
        query = self._templates.fill(kind, quote)
        outputs = len(window) ** 2 if kind == "pairs" else len(window)
        if kind == "causes_of":
            outputs += self._category_count
        return QueryInput(
            token_ids=query + self.pieces.tokens(window),
            first_part=len(query),
            outputs=outputs,
            clause_lengths=self.pieces.lengths(window),
            about=None if about is None else about - window.start,
            turn=kind,
        )
