"""Group sequences into batches by their number of tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Prompt:
    """One sequence for the encoder. A task adds the positions that its network reads."""

    token_ids: list[int]
    first_part: int
    """How many tokens have token type 0. The others have type 1."""

    outputs: int
    """How many logits the network gives for it."""

    turn: str = field(default="pairs", kw_only=True)
    """Which of its task's questions it asks. Time is counted under this name."""


def pack(prompts: Sequence[Prompt], budget: int) -> list[list[int]]:
    """Indexes into `prompts`, in batches of at most `budget` tokens. A longer prompt goes alone.

    Longest first, so that running out of memory happens early, and so that the prompts of a
    batch have about as many clauses each.
    """
    batches: list[list[int]] = []
    room = 0
    for index in sorted(range(len(prompts)), key=lambda i: -len(prompts[i].token_ids)):
        size = len(prompts[index].token_ids)
        if size > room:
            batches.append([])
            room = budget
        batches[-1].append(index)
        room -= size
    return batches


def places(lengths: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For the items of sequences laid end to end: which sequence each is in, and where in it."""
    sizes = np.array(lengths)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
