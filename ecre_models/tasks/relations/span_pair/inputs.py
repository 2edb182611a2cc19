"""The span-pair model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ecre_models.tasks.relations.span_pair.features.arguments import MAX_SPAN_WIDTH, WindowArgument
from ecre_models.tasks.relations.span_pair.features.dialogue import DialogueWindow


@dataclass(frozen=True, slots=True)
class WindowInput:
    """A question about one window. Its arguments are not written out, so none affects another.

    Its outputs are the spans' logits, if they are wanted, and then a row for each pair.
    """

    window: DialogueWindow
    wants_spans: bool
    mentions: list[list[int]]
    """The positions at which each argument appears."""

    speaks: list[bool]
    pairs: Sequence[tuple[int, int]]
    row_width: int
    """The number of outputs for each pair."""

    @property
    def sequences(self) -> Sequence[DialogueWindow]:
        return (self.window,)

    @property
    def head_size(self) -> int:
        return len(self.window.token_ids)

    @property
    def span_count(self) -> int:
        """The number of outputs for spans."""
        return len(self.window.token_ids) * MAX_SPAN_WIDTH if self.wants_spans else 0

    @property
    def outputs(self) -> int:
        return self.span_count + len(self.pairs) * self.row_width

    @property
    def turn(self) -> str:
        return "arguments" if self.wants_spans else "pairs"


def input_for(
    window: DialogueWindow,
    arguments: Sequence[WindowArgument] = (),
    pairs: Sequence[tuple[int, int]] = (),
    row_width: int = 0,
    *,
    wants_spans: bool,
) -> WindowInput:
    """Return the input that asks about a window's spans, or about some pairs of its arguments."""
    position_of = {token: n for n, token in enumerate(window.tokens)} if arguments else {}
    mentions = [
        [position_of[token] for m in a.mentions for token in range(m.first_token, m.last_token)]
        for a in arguments
    ]
    speaks = [argument.speaks for argument in arguments]
    return WindowInput(window, wants_spans, mentions, speaks, pairs, row_width)
