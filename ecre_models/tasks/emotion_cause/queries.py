"""The words of the queries: the paper's three styles, in English and Chinese, or the user's."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from ecre_models.config import Settings
from ecre_models.text.languages import Language

CLAUSE = "{c}"
Kind = Literal["emotions", "causes_of", "emotions_of", "causes", "pairs"]
_Static = Annotated[str, Field(pattern=r"\S")]
_Template = Annotated[str, Field(pattern=r"\{c\}")]

_ENGLISH = {
    "natural": (
        "Is it an emotion clause?",
        "Is it a cause clause corresponding to {c}?",
        "Is it an emotion clause corresponding to {c}?",
        "Is it a cause clause?",
        "Is it an emotion-cause pair?",
    ),
    "pseudo": ("emotion?", "{c};cause?", "{c};emotion?", "cause?", "pair?"),
    "structured": (
        "emotion:_;cause:None",
        "emotion:{c};cause:_",
        "emotion:_;cause:{c}",
        "emotion:None;cause:_",
        "emotion:_;cause:_",
    ),
}
_CHINESE = {
    "natural": (
        "这是情感子句吗？",
        "这是{c}对应的原因子句吗？",
        "这是{c}对应的情感子句吗？",
        "这是原因子句吗？",
        "这是情感原因对吗？",
    ),
    "pseudo": ("情感？", "{c}；原因？", "{c}；情感？", "原因？", "配对？"),
    "structured": (
        "情感：_；原因：无",
        "情感：{c}；原因：_",
        "情感：_；原因：{c}",
        "情感：无；原因：_",
        "情感：_；原因：_",
    ),
}
"""Both have one query for each `Kind`, in its order."""


class Queries(Settings):
    """The `method.queries` settings: a style, and the user's own words for any of the queries."""

    style: Literal["natural", "pseudo", "structured"] | None = None
    emotions: _Static | None = None
    causes_of: _Template | None = None
    emotions_of: _Template | None = None
    causes: _Static | None = None
    pairs: _Static | None = None

    @model_validator(mode="after")
    def _style_is_used(self) -> Self:
        if self.style and self.emotions and self.causes_of and self.emotions_of:
            raise ValueError("the queries are given, or come from a trained model; drop `style`")
        return self

    def written(self, language: Language) -> Self:
        """Return the queries, with the style's words for each one that is not given."""
        usual = (_CHINESE if language == "zh" else _ENGLISH)[self.style or "natural"]
        kinds = zip(get_args(Kind), usual, strict=True)
        return self.model_validate({kind: getattr(self, kind) or query for kind, query in kinds})
