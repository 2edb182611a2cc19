"""A document as a list of turns or clauses, each with its place in the row's text."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import regex

from ecre_models.data.records import Document, Span, Turn
from ecre_models.text.names.search import VerbatimFinder
from ecre_models.text.prose.clauses import Splitter
from ecre_models.text.transcripts.turns import label_of, read_transcript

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
        """The offset at which the segment ends in the row's text, if its place is known."""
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
        """Return the part of the segment that follows the speaker's name and its colon."""
        start = None if self.start is None else self.start + self.label_length
        return Segment(self.text[self.label_length :], start)

    def overlap(self, span: Span) -> int:
        """Return the number of characters that the segment shares with a span of the row's text."""
        if self.start is None:
            return 0
        return max(0, min(self.start + len(self.text), span[1]) - max(self.start, span[0]))


class ProseDocument(Document):
    """A document whose text is never read as a transcript, such as one sentence of another."""


def turns_of(document: Document) -> list[Segment]:
    """Return a document's turns, or none if it is not a dialogue.

    They are its `turns`, unless those name nobody and its `text` is a transcript.
    """
    turns = _given_turns(document)
    if any(turn.speaker for turn in turns):
        return turns
    return _transcript_turns(document) or turns


def given_clauses(document: Document) -> list[Segment]:
    """Return a document's `clauses`. If its `text` is a transcript, they have their speakers."""
    if not document.clauses:
        return []
    clauses = _locate(map(Segment, document.clauses), document.text)
    transcript = _transcript_turns(document)
    return [_spoken_in(_turn_at(clause, transcript), clause) for clause in clauses]


def parts_of(document: Document, turns: list[Segment]) -> list[Segment]:
    """Return a document's turns or its given clauses, or else its whole text as one segment."""
    return turns or given_clauses(document) or [Segment(document.text or "", 0)]


def clauses_of(document: Document, splitter: Splitter) -> list[Segment]:
    """Return a document's clauses. In a dialogue, one turn is one clause."""
    text = document.text or ""
    return (
        _given_turns(document)
        or given_clauses(document)
        or _transcript_turns(document)
        or [Segment(text[start:end], start) for start, end in splitter.split(text)]
    )


def _transcript_turns(document: Document) -> list[Segment]:
    if isinstance(document, ProseDocument) or not (text := document.text):
        return []
    return [
        Segment(text[start:end], start, name, length)
        for start, end, name, length in read_transcript(text)
    ]


def _given_turns(document: Document) -> list[Segment]:
    """Return the `turns`. One with no `speaker` gets its speaker from a transcript in `text`."""
    given = document.turns or []
    turns = _locate(map(_line, given), document.text)
    if all(turn.speaker for turn in given) or not (transcript := _transcript_turns(document)):
        return turns
    speakers = {turn.speaker.casefold() for turn in transcript if turn.speaker}
    for index, turn in enumerate(turns):
        if given[index].speaker:
            continue
        if turn.speaker and turn.speaker.casefold() not in speakers:
            turns[index] = turn = Segment(turn.text, turn.start)  # Its colon is part of its words.
        if written := _turn_at(turn, transcript):
            turns[index] = _with_label(written, turn)
        elif not turn.speaker and len(turns) == len(transcript):
            turns[index] = _line(Turn(speaker=transcript[index].speaker, text=turn.text))
    return turns


def _line(turn: Turn) -> Segment:
    if turn.speaker:
        name = turn.speaker.strip() or None
        return Segment(f"{turn.speaker}: {turn.text}", None, name, len(turn.speaker) + 1)
    speaker, label_length = label_of(turn.text)
    return Segment(turn.text, None, speaker, label_length)


def _turn_at(part: Segment, transcript: list[Segment]) -> Segment | None:
    """Return the first turn of a transcript that a located part overlaps."""
    if part.start is None or part.end is None:
        return None
    index = bisect_right(transcript, part.start, key=lambda turn: turn.end or 0)
    if index < len(transcript) and transcript[index].overlap((part.start, part.end)):
        return transcript[index]
    return None


def _spoken_in(turn: Segment | None, part: Segment) -> Segment:
    """Give a part the speaker of its turn, and the turn's label if the part holds more than it."""
    if turn is None or turn.start is None or part.start is None:
        return part
    label_length = turn.start + turn.label_length - part.start
    holds_label = part.start <= turn.start and label_length < len(part.text)
    return part._replace(speaker=turn.speaker, label_length=label_length if holds_label else 0)


def _with_label(turn: Segment, part: Segment) -> Segment:
    """Return the whole turn if a part has exactly its words, or else the part with its speaker."""
    return turn if turn.words().text.strip() == part.text.strip() else _spoken_in(turn, part)


def _locate(parts: Iterable[Segment], text: str | None) -> list[Segment]:
    """Give each part its offset, where the row also has a text that holds the parts in order."""
    if not text:
        return list(parts)
    finder, segments, position = VerbatimFinder(text), [], 0
    for part in parts:
        start = finder.find(part.text, position)
        segments.append(part._replace(start=start))
        if start is not None:
            position = start + len(part.text)
    return segments
