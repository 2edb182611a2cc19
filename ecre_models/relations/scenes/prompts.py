"""One scene, as the network takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ecre_models.packing import Prompt
from ecre_models.relations.scenes.arguments import WIDEST, Argument
from ecre_models.relations.scenes.script import Scene


@dataclass(frozen=True, slots=True)
class ScenePrompt(Prompt):
    """`[CLS] text [SEP]`. The arguments are not written out, so they never affect each other.

    Its outputs are the spans' logits, if they are wanted, and then a row for each pair.
    """

    turns: list[int]
    voices: list[int]
    wants_spans: bool
    mentions: list[list[int]]
    """The positions at which each argument appears."""

    speaks: list[bool]
    pairs: Sequence[tuple[int, int]]
    kept: list[Any] | None
    """Where the network leaves the scene's vectors, for the other prompts that share this list."""


def prompt_for(
    scene: Scene,
    arguments: Sequence[Argument] = (),
    pairs: Sequence[tuple[int, int]] = (),
    row_width: int = 0,
    *,
    wants_spans: bool,
    kept: list[Any] | None = None,
) -> ScenePrompt:
    size = len(scene.token_ids)
    position_of = dict(zip(scene.tokens, range(size), strict=True)) if arguments else {}
    return ScenePrompt(
        token_ids=scene.token_ids,
        first_part=size,
        outputs=wants_spans * size * WIDEST + len(pairs) * row_width,
        turns=scene.turns,
        voices=scene.voices,
        wants_spans=wants_spans,
        mentions=[
            [position_of[token] for m in a.mentions for token in range(m.first_token, m.last_token)]
            for a in arguments
        ],
        speaks=[argument.speaks for argument in arguments],
        pairs=pairs,
        kept=kept,
        turn="arguments" if wants_spans else "pairs",
    )
