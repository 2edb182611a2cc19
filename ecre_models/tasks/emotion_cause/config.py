"""MM-R's settings, and its recipes."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from ecre_models.config import Settings, Share
from ecre_models.tasks.emotion_cause.queries import Kind, Queries
from ecre_models.text.prose.clauses import Splitter

Variant = Literal["MM-R", "MM-D", "MM", "MRC-E2E"]
QUESTION_KINDS: dict[Variant, tuple[Kind, ...]] = {
    "MM-R": ("emotions", "causes_of", "emotions_of"),
    "MM-D": ("emotions", "causes_of", "causes", "emotions_of"),
    "MM": ("emotions", "causes_of"),
    "MRC-E2E": ("pairs",),
}


class Method(Settings):
    """The `method` settings of the emotion-cause task."""

    read_once: bool = False
    """Encode a document once, and run the turns on its clause vectors. Otherwise the encoder reads
    each query with the document. If null, it is true unless `variant` or `queries` is set."""

    variant: Variant = "MM-R"
    queries: Queries | None = None

    threshold: Share | None = 0.5
    """δ, which a pair's score has to be above. If null, the validation rows choose it."""

    rethink_penalty: float = Field(default=0.7, ge=0, le=1)
    """λ, the factor on the score of a pair that turn 3 does not confirm."""

    marked_distance: NonNegativeInt | None = None
    """If set, each clause gets an embedding of its distance from the one that the query quotes.

    Clauses this far away or more, on one side, share an embedding.
    """

    negatives: bool = False
    """Also train on texts with no emotion, and on wrong candidates in turns 2 and 3."""

    categories: bool = False
    """Learn each emotion's category, where the labels have one."""

    unread_marks: str | None = ""
    """Punctuation that the network does not see. If null, the quotes and brackets that the
    training data has next to none of, and with `read_once` also such marks that end a clause."""

    splitter: Splitter = Splitter()

    @model_validator(mode="before")
    @classmethod
    def _choose_architecture(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("read_once", False) is None:
            needs_queries = "variant" in values or values.get("queries") is not None
            return values | {"read_once": not needs_queries}
        return values

    @model_validator(mode="after")
    def _fits_the_architecture(self) -> Self:
        if self.read_once and (self.variant != "MM-R" or self.queries):
            raise ValueError(
                "a model with `read_once` has no queries and no variants; leave out `queries` and "
                "`variant`, or train a new model with `read_once` set to false"
            )
        return self

    @model_validator(mode="after")
    def _has_the_turns(self) -> Self:
        if self.variant == "MRC-E2E" and (self.categories or self.marked_distance is not None):
            raise ValueError(
                "MRC-E2E quotes no clause, so it can have no `categories` and no "
                "`marked_distance`; use the paper recipe"
            )
        return self


RECIPES: dict[str, dict[str, Any]] = {
    "default": {
        "method": {
            "read_once": None,
            "threshold": None,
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
