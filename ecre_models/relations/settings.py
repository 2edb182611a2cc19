"""SimpleRE's settings, and its recipes."""

from typing import Any

from pydantic import NonNegativeInt

from ecre_models.settings import Settings, Share


class Method(Settings):
    gate_confidence: Share = 0.6
    """τ: a pair whose best label is no likelier than this is refined."""

    gate_tries: NonNegativeInt = 3
    """B: how many times a pair can be refined."""

    pool_mentions: bool = False
    """Add both arguments' mentions in the text to the vector of the pair's `[CLS]`."""

    find_arguments: bool = False
    """Learn to find the arguments, and to judge every pair of them. The pairs are then not
    written after the text, and one that the labels leave out is a negative."""

    inverses: dict[str, str] = {}
    """With `find_arguments`, the label that holds the other way round, such as `spouse: spouse`.
    Those that the training data shows are added."""


RECIPES: dict[str, dict[str, Any]] = {
    "default": {"method": {"pool_mentions": True, "find_arguments": True}},
    "paper": {
        "encoder": {"attention_dropout": 0.1},
        "training": {
            "epochs": 20,
            "patience": 20,
            "learning_rate": 3e-5,
            "head_learning_rate": None,
        },
    },
}
