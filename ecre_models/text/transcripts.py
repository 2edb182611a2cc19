"""Read a text of `Name: words` lines as a dialogue."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import regex

_TIME = r"(?:\d{1,4}[./-]\d\d?[./-]\d{1,4},?\s)?\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?:\s?[AaPp][Mm]\b)?"
_STAMP = rf"[\[(（【]?{_TIME}(?:[ ]?(?:-->|-|–)[ ]?{_TIME})?[\])）】]?"
_WORD = r"""[^\s:："“”!?;，。！？；]{1,24}?"""
_LABEL = regex.compile(
    rf"""
    \s*+ (?:{_STAMP}\s*(?:[-–]\s+)?)?+
    (?P<name>{_WORD}(?:\p{{Zs}}{_WORD}){{0,5}}?)
    (?:\p{{Zs}}*{_STAMP})?\p{{Zs}}?[:：]
    (?!//) (?!(?<=\d.)\d\d)    # no URL, and no clock time
    """,
    regex.VERBOSE,
)
_LINE = regex.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")
# Headings, and prose that introduces a quotation.
_NOT_A_NAME = regex.compile(
    r"""
      note|n\.?b\.?|p\.?s\.?|tip|hint|warning|caution|update|edit|example|summary|verdict|overall
    | pros|cons|rating|title|subject|topic|date|time|place|location|source|from|to|cc|by
    | attendees|present|agenda|(?:step|chapter|part|figure|table)[ ]\w+
    | .*\b(?:said|says|asked|replied|wrote)
    | 注意?|备注|提示|标题|主题|日期|时间|地点|来源|作者|(?:责任)?编辑|摘要|优点|缺点|总结|价格
    | .+(?:说|说道|问道|答道|表示|认为|如下)
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


class Turn(NamedTuple):
    start: int
    end: int
    speaker: str | None
    label_length: int = 0


def label_of(line: str) -> tuple[str | None, int]:
    """The speaker, and where their words begin."""
    label = _LABEL.match(line)
    return (label["name"], label.end()) if label else (None, 0)


def read_transcript(text: str) -> list[Turn]:
    """The turns, each from its name on, or nothing if the text is prose.

    A line with no name continues the turn before it. Lines before the first name are nobody's.
    """
    lines = [_read_line(text, *match.span()) for match in _LINE.finditer(text)]
    uses = Counter(line.speaker for line in lines)
    if uses[None]:
        # Among wrapped lines, a lone `as follows:` is the middle of a sentence.
        strays = {name for name, count in uses.items() if name and name[0].islower() and count == 1}
        lines = [line._replace(speaker=None) if line.speaker in strays else line for line in lines]
    if not _is_dialogue([line.speaker for line in lines]):
        return []
    turns: list[Turn] = []
    for line in lines:
        if turns and not line.speaker:
            turns[-1] = turns[-1]._replace(end=line.end)
        else:
            turns.append(line)
    return turns


def _read_line(text: str, start: int, end: int) -> Turn:
    label = _LABEL.match(text, start, end)
    if label and not _NOT_A_NAME.fullmatch(label["name"]):
        return Turn(label.start("name"), end, label["name"], label.end() - label.start("name"))
    return Turn(start, end, None)


def _is_dialogue(speakers: Sequence[str | None]) -> bool:
    """Two names on half of the lines, or on a tenth of them if someone speaks again."""
    names = [name for name in speakers if name]
    voices = len(set(names))
    someone_returns = len(list(groupby(names))) > voices
    return voices >= 2 and len(names) * (10 if someone_returns else 2) >= len(speakers)
