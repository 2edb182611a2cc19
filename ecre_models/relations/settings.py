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
    """Add both arguments' mentions in the text to the pair's vector."""


RECIPES: dict[str, dict[str, Any]] = {
    "default": {"method": {"pool_mentions": True}},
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
