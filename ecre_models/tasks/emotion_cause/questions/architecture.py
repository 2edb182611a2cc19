"""What the task needs from either architecture: the per-query one, or the read-once one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from ecre_models.data.records import Document
from ecre_models.nn.inputs import ModelInput
from ecre_models.tasks.base import Example
from ecre_models.tasks.emotion_cause.labels.gold import Pairs
from ecre_models.tasks.emotion_cause.queries import Kind
from ecre_models.text.segments import Segment
from ecre_models.text.windows import Pieces, Window

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network


class Question(NamedTuple):
    """One of MM-R's questions about a document."""

    kind: Kind
    about: int | None = None
    """The piece that turns 2 and 3 quote."""


class InputBuilder(ABC):
    """Builds the model inputs for the questions about one document."""

    def __init__(self, pieces: Pieces) -> None:
        self.pieces = pieces

    @abstractmethod
    def inputs(self, question: Question) -> list[tuple[ModelInput, Window]]:
        """Return the inputs that answer a question, each with the pieces that it has outputs for.

        In turn 2, one output for each category follows those of the pieces. The pair query has one
        output for each emotion and cause instead, row by row.
        """


class Architecture(ABC):
    """One way to put MM-R's questions to a network. It is pickled with each training document."""

    kinds: Sequence[Kind]
    """The kinds of question that it asks, in the order of the turns."""

    longest_piece: int
    """A clause with more tokens than this is cut into pieces."""

    reuses_encodings: bool
    """Whether later turns work on the sequences that the first turn encoded."""

    @abstractmethod
    def tokenize(
        self, document: Document, clauses: Sequence[Segment], ids_of: Callable[[str], list[int]]
    ) -> list[list[int]]:
        """Return the token ids that the network reads for each clause."""

    @abstractmethod
    def builder(self, pieces: Pieces) -> InputBuilder:
        """Return the builder of one document's inputs."""

    @abstractmethod
    def draw_negatives(self, builder: InputBuilder, gold: Pairs, rng: Random) -> list[Example]:
        """Draw examples of a kind that a benchmark lacks, such as a text with no emotion."""

    @abstractmethod
    def query(self, kind: Kind) -> str:
        """Return a question's words, with `{c}` in place of the quoted clause."""

    @abstractmethod
    def network(self, encoder: Encoder) -> Network:
        """Return a network with a new head on the encoder."""
