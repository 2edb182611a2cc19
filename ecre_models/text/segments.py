"""A document as a list of turns or clauses, each with its place in the row's text."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from ecre_models.records import Document, Span, Turn
from ecre_models.text.clauses import Splitter
from ecre_models.text.transcripts import label_of, read_transcript

# What follows the name in `Host:` or `Host (laughing):`.
_PLAIN_LABEL_END = regex.compile(r"\s*(?:[(（\[][^:]*[)）\]])?[:：]")


class Segment(NamedTuple):
    """A clause, or a turn with its `Name: ` in front. `start` is an offset into the row's text."""

    text: str
    start: int | None = None
    speaker: str | None = None
    label_length: int = 0

    @property
    def end(self) -> int | None:
        return None if self.start is None else self.start + len(self.text)

    @property
    def model_text(self) -> str:
        """The text to tokenize. A turn reads `Name: words`, whatever layout its transcript has."""
        if not (self.speaker and self.label_length):
            return self.text
        if _PLAIN_LABEL_END.fullmatch(self.text, len(self.speaker), self.label_length):
            return self.text
        return f"{self.speaker}: {self.text[self.label_length :].lstrip()}"

    def words(self) -> "Segment":
        """What follows the name and its colon."""
        start = None if self.start is None else self.start + self.label_length
        return Segment(self.text[self.label_length :], start)

    def overlap(self, span: Span) -> int:
        if self.start is None:
            return 0
        return max(0, min(self.start + len(self.text), span[1]) - max(self.start, span[0]))


def turns_of(document: Document) -> list[Segment]:
    """The document's turns, or none if it is not a dialogue."""
    if document.turns:
        return _locate(map(_line, document.turns), document.text)
    if document.clauses or not (text := document.text):
        return []
    return [
        Segment(text[start:end], start, name, length)
        for start, end, name, length in read_transcript(text)
    ]


def given_clauses(document: Document) -> list[Segment]:
    return _locate(map(Segment, document.clauses or []), document.text)


def parts_of(document: Document, turns: list[Segment]) -> list[Segment]:
    """Its turns or its given clauses, or else its whole text."""
    return turns or given_clauses(document) or [Segment(document.text or "", 0)]


def clauses_of(document: Document, splitter: Splitter) -> list[Segment]:
    """The document's clauses. In a dialogue, one turn is one clause."""
    text = document.text or ""
    return (
        turns_of(document)
        or given_clauses(document)
        or [Segment(text[start:end], start) for start, end in splitter.split(text)]
    )


def _line(turn: Turn) -> Segment:
    if turn.speaker:
        name = turn.speaker.strip() or None
        return Segment(f"{turn.speaker}: {turn.text}", None, name, len(turn.speaker) + 1)
    return Segment(turn.text, None, *label_of(turn.text))


def _locate(parts: Iterable[Segment], text: str | None) -> list[Segment]:
    """Give each part its offset, where the row also has a text that holds the parts in order."""
    segments, position = [], 0
    for part in parts:
        start = text.find(part.text, position) if text else -1
        segments.append(part._replace(start=start) if start >= 0 else part)
        if start >= 0:
            position = start + len(part.text)
    return segments
