"""The read-once architecture's model inputs: a document's windows, and the turns over them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from ecre_models.nn.inputs import ModelInput
from ecre_models.tasks.emotion_cause.queries import Kind
from ecre_models.tasks.emotion_cause.questions.architecture import InputBuilder, Question
from ecre_models.text.windows import Pieces, Window

REACH = 16
"""Turns 2 and 3 look at this many clauses on each side of the quoted one."""

_OVERLAP = 0.05
"""A window reads up to this share of its tokens on each side only as context."""


@dataclass(frozen=True, slots=True)
class ClauseWindow:
    """The sequence `[CLS] text [SEP]`. The encoder gives one vector for each clause of its core."""

    token_ids: list[int]
    core_start: int
    """The position of the core's first token."""

    clause_lengths: list[int]
    """The number of tokens in each of the core's clauses."""


@dataclass(frozen=True, slots=True)
class TurnInput:
    """One turn over a stretch of consecutive clauses, which may lie in several windows."""

    sequences: Sequence[ClauseWindow]
    first_clause: int
    """The index of the stretch's first clause, in the core of the first window."""

    clause_count: int
    about: int | None
    """The index of the quoted clause, in the stretch."""

    outputs: int
    turn: Kind

    @property
    def head_size(self) -> int:
        return self.clause_count


class TurnInputBuilder(InputBuilder):
    """Cuts a document into windows once. All its questions then refer to the same windows."""

    def __init__(
        self, pieces: Pieces, special_tokens: tuple[int, int], max_tokens: int, category_count: int
    ) -> None:
        super().__init__(pieces)
        self._category_count = category_count
        (cls, sep), room = special_tokens, max_tokens - 2
        windows = pieces.tile(room, margin=int(_OVERLAP * room))
        self._core_starts = [window.core.start for window in windows]
        self._windows = [
            ClauseWindow(
                token_ids=[cls, *pieces.tokens(read), sep],
                core_start=1 + pieces.bounds[core.start] - pieces.bounds[read.start],
                clause_lengths=pieces.lengths(core),
            )
            for read, core in windows
        ]

    def inputs(self, question: Question) -> list[tuple[ModelInput, Window]]:
        everything, about = range(len(self.pieces)), question.about
        if about is None:
            size = 2 * REACH + 1
            stretches = [everything[start : start + size] for start in everything[::size]]
        else:
            stretches = [everything[max(about - REACH, 0) : about + REACH + 1]]
        return [(self._input(question, own), Window(own, own)) for own in stretches]

    def _input(self, question: Question, stretch: range) -> TurnInput:
        first = bisect_right(self._core_starts, stretch[0]) - 1
        stop = bisect_right(self._core_starts, stretch[-1])
        categories = self._category_count if question.kind == "causes_of" else 0
        return TurnInput(
            sequences=self._windows[first:stop],
            first_clause=stretch.start - self._core_starts[first],
            clause_count=len(stretch),
            about=None if question.about is None else question.about - stretch.start,
            outputs=len(stretch) + categories,
            turn=question.kind,
        )
