"""The span-pair model's features of one document."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from ecre_models.tasks.relations.reading.sentences import Sentences
from ecre_models.tasks.relations.span_pair.features.arguments import (
    Argument,
    ArgumentKey,
    KnownNames,
)
from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow, TokenAlignment

T = TypeVar("T")
ListedPairs = dict[ArgumentKey, set[ArgumentKey]]
"""Maps each subject of a row's `entity_pairs` to its objects."""


class WindowArguments(NamedTuple):
    """One window, with the arguments that appear in it."""

    window: DialogueWindow
    arguments: list[Argument]


@dataclass(frozen=True, slots=True)
class WindowFeatures:
    """A document's windows, and the arguments that the row names in each.

    Features pass between processes, so they hold no more of the dialogue than inference needs.
    """

    text: str
    alignment: TokenAlignment
    sentences: Sentences
    known_names: KnownNames
    is_dialogue: bool
    windows: list[WindowArguments]
    listed: ListedPairs | None
    is_complete: bool
    """Whether the row names all its arguments, so that the model looks for no others."""

    def speaker_prefix_at(self, token: int, within: range) -> range:
        """Return the tokens of the `Speaker 1:` that opens a token's turn, if they are `within`."""
        segment = bisect_right(self.alignment.starts, token) - 1
        start = self.alignment.starts[segment]
        length = self.alignment.prefix_lengths[segment] if start in within else 0
        return range(start, start + length)


def in_groups(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield lists of `size` items, of which the last may be shorter."""
    rest = iter(items)
    while group := list(islice(rest, size)):
        yield group
