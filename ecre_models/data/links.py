"""The form of a finding or a label that every task shares, for reports and checks."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from ecre_models.data.records import Span


class End(NamedTuple):
    """One end of a link: some words of a document, and their role, such as `subject`."""

    role: str
    words: str
    span: Span | None = None
    segment: int | None = None
    """The index of their clause or turn."""

    def offsets(self, role: str) -> dict[str, object]:
        """Return the span as a label's `ROLE_start` and `ROLE_end` fields, if there is a span."""
        if self.span is None:
            return {}
        return {f"{role}_start": self.span[0], f"{role}_end": self.span[1]}


class Link(NamedTuple):
    """A finding or a gold label, as a labelled connection between some words of a document."""

    ends: tuple[End, ...]
    label: str | None
    key: Hashable
    """A finding is right if a gold label of its document has the same key."""

    score: float | None = None
    probabilities: Mapping[str, float] = {}
    """The probabilities that the score is made of, by name."""

    evidence: Span | None = None
    """The sentence or turn that supports the link, if that is not just its ends."""


class LabelStudioRelation(NamedTuple):
    """A relation drawn between two regions in Label Studio. Each end's role is its tag."""

    tail: End
    head: End
    labels: list[str]
