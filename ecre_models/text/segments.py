"""A document as a list of turns or clauses, each with its place in the row's text."""

from collections.abc import Iterable
from dataclasses import dataclass

from ecre_models.records import Document, Span
from ecre_models.text.clauses import Splitter
from ecre_models.text.transcripts import read_transcript, speaker_of


@dataclass(frozen=True, slots=True)
class Segment:
    """A clause, or a turn with its `Name: ` in front. `start` is an offset into the row's text."""

    text: str
    start: int | None = None
    speaker: str | None = None

    @property
    def end(self) -> int | None:
        return None if self.start is None else self.start + len(self.text)

    def overlap(self, span: Span) -> int:
        if self.start is None:
            return 0
        return max(0, min(self.start + len(self.text), span[1]) - max(self.start, span[0]))


def turns_of(document: Document) -> list[Segment]:
    """The document's turns, or none if it is not a dialogue."""
    if document.turns:
        lines = [
            (f"{turn.speaker}: {turn.text}", turn.speaker.strip())
            if turn.speaker
            else (turn.text, speaker_of(turn.text))
            for turn in document.turns
        ]
        return _locate(lines, document.text)
    if document.clauses or not (text := document.text):
        return []
    return [Segment(text[start:end], start, name) for start, end, name in read_transcript(text)]


def given_clauses(document: Document) -> list[Segment]:
    return _locate(((clause, None) for clause in document.clauses or []), document.text)


def clauses_of(document: Document, splitter: Splitter) -> list[Segment]:
    """The document's clauses. In a dialogue, one turn is one clause."""
    text = document.text or ""
    return (
        turns_of(document)
        or given_clauses(document)
        or [Segment(text[start:end], start) for start, end in splitter.split(text)]
    )


def _locate(parts: Iterable[tuple[str, str | None]], text: str | None) -> list[Segment]:
    """Give each part its offset, where the row also has a text that holds the parts in order."""
    segments, position = [], 0
    for part, speaker in parts:
        start = text.find(part, position) if text else -1
        segments.append(Segment(part, start if start >= 0 else None, speaker or None))
        if start >= 0:
            position = start + len(part)
    return segments
