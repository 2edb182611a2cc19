"""The span-pair model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ecre_models.tasks.relations.span_pair.features.arguments import WIDEST, Argument
from ecre_models.tasks.relations.span_pair.features.dialogue import Scene


@dataclass(frozen=True, slots=True)
class WindowInput:
    """A question about one window. Its arguments are not written out, so none affects another.

    Its outputs are the spans' logits, if they are wanted, and then a row for each pair.
    """

    scene: Scene
    wants_spans: bool
    mentions: list[list[int]]
    """The positions at which each argument appears."""

    speaks: list[bool]
    pairs: Sequence[tuple[int, int]]
    row_width: int
    """The number of outputs for each pair."""

    @property
    def sequences(self) -> Sequence[Scene]:
        return (self.scene,)

    @property
    def head_size(self) -> int:
        return len(self.scene.token_ids)

    @property
    def span_count(self) -> int:
        return len(self.scene.token_ids) * WIDEST if self.wants_spans else 0

    @property
    def outputs(self) -> int:
        return self.span_count + len(self.pairs) * self.row_width

    @property
    def turn(self) -> str:
        return "arguments" if self.wants_spans else "pairs"


def input_for(
    scene: Scene,
    arguments: Sequence[Argument] = (),
    pairs: Sequence[tuple[int, int]] = (),
    row_width: int = 0,
    *,
    wants_spans: bool,
) -> WindowInput:
    """Return the input that asks about a window's spans, or about some pairs of its arguments."""
    position_of = {token: n for n, token in enumerate(scene.tokens)} if arguments else {}
    mentions = [
        [position_of[token] for m in a.mentions for token in range(m.first_token, m.last_token)]
        for a in arguments
    ]
    speaks = [argument.speaks for argument in arguments]
    return WindowInput(scene, wants_spans, mentions, speaks, pairs, row_width)
