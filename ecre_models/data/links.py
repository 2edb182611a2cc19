"""A finding or a label in terms that every task shares, for pages and checks."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from ecre_models.data.records import Span


class End(NamedTuple):
    """Some words of a document, and the part that they play."""

    role: str
    words: str
    span: Span | None = None
    segment: int | None = None
    """The index of their clause or turn."""

    def offsets(self, role: str) -> dict[str, object]:
        """As the fields of a label."""
        return dict(zip((f"{role}_start", f"{role}_end"), self.span or (), strict=False))


class Link(NamedTuple):
    ends: tuple[End, ...]
    label: str | None
    key: Hashable
    """A finding is right if a label of its document has the same."""

    score: float | None = None
    probabilities: Mapping[str, float] = {}
    """What the score is made of."""


class LabelStudioRelation(NamedTuple):
    """What a labelling tool draws between two marked stretches. Their roles are their tags."""

    tail: End
    head: End
    labels: list[str]
