"""MM-R's settings, and its recipes."""

from typing import Any

from pydantic import Field, NonNegativeInt

from ecre_models.emotion_cause.queries import Queries
from ecre_models.settings import Settings
from ecre_models.text.clauses import Splitter


class Method(Settings):
    queries: Queries | None = None
    """By default Chinese for Chinese data, and English for any other."""

    rethink_penalty: float = Field(default=0.7, ge=0, le=1)
    """λ, the factor on the score of a pair that turn 3 does not confirm."""

    marked_distance: NonNegativeInt | None = None
    """If set, each clause carries a learned mark of its distance from the one that the query
    quotes. Clauses this far away or more, on one side, share a mark."""

    negatives: bool = False
    """Also train on passages with no emotion, and on wrong candidates in turns 2 and 3."""

    categories: bool = False
    """Learn each emotion's category, where the labels have one."""

    unread_marks: str | None = ""
    """Punctuation that the network does not see. If null, the quotes and brackets that the
    training data has next to none of."""

    splitter: Splitter = Splitter()


RECIPES: dict[str, dict[str, Any]] = {
    "default": {
        "method": {
            "marked_distance": 4,
            "negatives": True,
            "categories": True,
            "unread_marks": None,
        },
        "training": {"batch_size": 4},
    },
    "paper": {
        "encoder": {"attention_dropout": 0.1},
        "training": {
            "epochs": 20,
            "batch_size": 2,
            "learning_rate": 1e-5,
            "head_learning_rate": None,
        },
    },
}
