"""The relations task's settings, and its recipes."""

from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from ecre_models.config import Settings, Share
from ecre_models.text.names.joining import Rule

ANY_TYPE = "*"


class Method(Settings):
    """The `method` settings of the relations task."""

    layout: Literal["BRS", "BRS-v2", "BRS-v3", "SEP"] = "BRS"
    """Where a pair's `[CLS]` stands: between its arguments, before, after, or nowhere."""

    pairs_in_a_pass: PositiveInt | None = None
    """The most pairs that one sequence holds. By default it holds as many as fit."""

    vectors: Literal["both", "text", "pair"] = "both"
    """What is classified: the first `[CLS]`, the pair's own, or the two."""

    sentences: bool = False
    """Read each sentence alone, and give a pair one label or none, by a softmax. There is then no
    gate, and one pair in a pass."""

    one_way: bool | None = None
    """With `sentences`, keep only the likelier of a pair's two directions. If null, it is set where
    the training data lists pairs both ways, and never relates one both ways."""

    gate_confidence: Share = 0.6
    """τ: a pair whose best label is no likelier than this is refined."""

    gate_tries: NonNegativeInt = 3
    """B: how many times a pair can be refined."""

    pool_mentions: bool = False
    """Add both arguments' mentions in the text to the vector of the pair's `[CLS]`."""

    find_arguments: bool = False
    """Learn to find the arguments, and to judge every pair of them. The pairs are then not
    written after the text, and one that the labels leave out is a negative."""

    screen_pairs: bool = False
    """With `find_arguments`, one more output says whether `relations` would have the pair at all.
    The labels are then learned only from the pairs that it has. Not used with `sentences`."""

    inverses: dict[str, str] = {}
    """With `find_arguments`, the label that holds the other way round, such as `spouse: spouse`.
    Those that the training data shows are added."""

    whole_documents: bool = False
    """With `find_arguments`, judge a pair from its mentions in all windows, which then overlap
    little. Otherwise a pair is judged in each window that has both its arguments."""

    entity_types: list[str] | None = None
    """The types in the training data's `mentions`. It is null if the data has no `mentions`."""

    argument_types: dict[str, list[tuple[str, str]]] = {}
    """The types of the subjects and the objects that each label may have. Those that the training
    data shows are added, and a label that is not listed may have any."""

    name_rules: dict[str, list[Rule]] = {}
    """How the names of each type are shortened. The training data decides for the other types."""

    @property
    def finds_mentions(self) -> bool:
        """Whether the model learns from `mentions`, and joins those that it finds into entities."""
        return self.entity_types is not None

    @property
    def longest_span(self) -> int:
        """The most tokens that a found argument has."""
        return 24 if self.whole_documents else 8

    @property
    def has_relatedness_head(self) -> bool:
        """Whether the network has the extra output that `screen_pairs` asks for."""
        return self.screen_pairs and self.find_arguments and not self.sentences

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        is_varied = (self.layout, self.pairs_in_a_pass, self.vectors) != ("BRS", None, "both")
        if is_varied and self.find_arguments:
            raise ValueError(
                "`layout`, `pairs_in_a_pass` and `vectors` are for pairs that are written after "
                "the text; use the paper recipe, or set `find_arguments` to false"
            )
        if not self.sentences and (self.vectors != "both" or self.one_way):
            raise ValueError("`vectors` and `one_way` are for sentences; set `sentences` to true")
        if self.sentences and (self.pairs_in_a_pass or 1) > 1:
            raise ValueError("with `sentences`, a pass has one pair; leave out `pairs_in_a_pass`")
        return self


RECIPES: dict[str, dict[str, Any]] = {
    "default": {
        "method": {
            "pool_mentions": True,
            "find_arguments": True,
            "screen_pairs": True,
            "whole_documents": True,
        }
    },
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
