"""Tell a transcript from prose whose headings or list items look like speakers' labels."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

import regex

from ecre_models.text.transcripts.speakers import (
    is_heading,
    looks_like_a_person,
    looks_like_a_topic,
)

_BULLET = regex.compile(r"[*•–-]\h")
_CLOCK_TIME = regex.compile(r"\d:\d\d")
_ENDS_A_SENTENCE = regex.compile(r"""(?r)(?:[.?!。？！…—]|--)["”')）]?""")
_QUESTION_MARKS = ("?", "？")
_PERSONAL = regex.compile(r"\b(?:I|(?i:me|my|we|us|our|you|your|thee|thou|thy))\b|[?？我你您]")


class Evidence(Enum):
    """What a text must show, besides the labels of a layout, to count as a transcript."""

    NONE = auto()
    """The labels are enough, because no prose has such labels."""

    TWO_SPEAKERS = auto()
    MANY_LABELS = auto()
    """There are two speakers, and labels on a good share of the lines."""

    CONVERSATION = auto()
    """Speakers come back and address each other. Less would let headings pass for labels."""


class TurnSpan(NamedTuple):
    """A span of a transcript, which begins with a label of `label_length` characters."""

    start: int
    end: int
    speaker: str | None = None
    label_length: int = 0

    @property
    def has_words(self) -> bool:
        """Whether anything follows the label."""
        return self.start + self.label_length < self.end


def count_labels(turns: Sequence[TurnSpan]) -> int:
    """Return how many of the turns begin with a label."""
    return len([turn for turn in turns if turn.label_length])


def is_transcript(
    evidence: Evidence,
    text: str,
    labels: Sequence[regex.Match[str]],
    turns: Sequence[TurnSpan],
    line_count: int,
) -> bool:
    """Return whether a text shows the evidence that a layout needs.

    `labels` are all the matches of the layout's pattern, including those that name no speaker.
    """
    if evidence is Evidence.NONE:
        return True
    spoken = [turn for turn in turns if turn.label_length]
    names = _names(spoken)
    if len(set(names)) < 2 or not any(turn.has_words for turn in spoken):
        return False
    if evidence is Evidence.TWO_SPEAKERS:
        return True
    if evidence is Evidence.CONVERSATION:
        return _is_conversation(names, _words(text, spoken), _count_headings(labels))
    uses = Counter(names)
    someone_returns = len(names) > len(uses)
    if len(spoken) * (10 if someone_returns else 2) < line_count:
        return False
    if all(_CLOCK_TIME.search(label[0]) for label in labels):
        return True
    if 2 * sum(uses[name] for name in uses if looks_like_a_topic(name)) > len(names):
        return False
    if someone_returns:
        return True
    has_other_lines = len(spoken) < line_count
    return not _is_list(names, _words(text, spoken), labels, has_other_lines=has_other_lines)


def speaking_headings(text: str, turns: Sequence[TurnSpan]) -> set[str]:
    """Return the turns' speakers that are named like a heading, and take part in a conversation.

    A third of such a speaker's turns answer a question, ask one, or have a word such as `I`.
    """
    spoken = [turn for turn in turns if turn.label_length]
    names, words = _names(spoken), _words(text, spoken)
    headings = set(filter(is_heading, names))
    others = len(set(names) - headings)
    # Reviews say `I` too, under headings such as `Food` and `Service`, but they ask no questions.
    needed_others = 1 if _has_question(words) else 2
    if others < needed_others or not _is_conversation(names, words, headings=0):
        return set()
    uses = Counter(turn.speaker for turn in spoken)
    engaged = Counter(
        turn.speaker
        for turn, before, said in zip(spoken, ["", *words], words, strict=False)
        if before.endswith(_QUESTION_MARKS) or _PERSONAL.search(said)
    )
    return {name for name in headings if 3 * engaged[name] >= uses[name]}


def _is_list(
    names: list[str], words: list[str], labels: Sequence[regex.Match[str]], *, has_other_lines: bool
) -> bool:
    """Return whether labels that each appear once are the items of a list, such as dishes."""
    if 2 * _count_headings(labels) > len(names):
        return True
    has_bullets = sum(bool(_BULLET.match(label[0])) for label in labels) >= len(names)
    return (
        has_other_lines
        and (has_bullets or len(names) > 2)
        and 2 * sum(map(looks_like_a_person, names)) <= len(names)
        and 4 * _count_personal(words) < 3 * len(words)
    )


def _is_conversation(names: list[str], words: list[str], headings: int) -> bool:
    """Return whether turns read as a conversation.

    In one, most turns are sentences by speakers who return, and many have `I`, `you` or a question.
    """
    uses = Counter(names)
    sentences = sum(
        bool(_ENDS_A_SENTENCE.match(said)) and not _BULLET.match(said) for said in words
    )
    return (
        2 * sum(uses[name] > 1 for name in names) >= len(names)
        and 3 * headings < len(words)
        and 3 * sentences >= 2 * len(words)
        and 3 * _count_personal(words) >= len(words)
        and (
            _has_question(words)
            or any(name.isupper() or looks_like_a_person(name) for name in uses)
        )
    )


def _has_question(words: Sequence[str]) -> bool:
    """Return whether a turn ends in a question, and another turn follows it."""
    return any(said.endswith(_QUESTION_MARKS) for said in words[:-1])


def _names(spoken: Sequence[TurnSpan]) -> list[str]:
    """Return one name for each time that another speaker takes over."""
    return [name for name, _ in groupby(turn.speaker or "" for turn in spoken)]


def _words(text: str, turns: Sequence[TurnSpan]) -> list[str]:
    return [text[turn.start + turn.label_length : turn.end].strip() for turn in turns]


def _count_headings(labels: Sequence[regex.Match[str]]) -> int:
    return sum(is_heading(label["name"]) for label in labels)


def _count_personal(words: Sequence[str]) -> int:
    return sum(bool(_PERSONAL.search(said)) for said in words)
