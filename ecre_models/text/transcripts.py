"""Read a text of `Name: words` lines as a dialogue."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import regex

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE = rf"(?:\d{{1,4}}[./年-]\d\d?[./月-]\d{{1,4}}日?|{_MONTH}[ ]\d\d?(?:,[ ]\d{{4}})?)"
_TIME = rf"(?:{_DATE},?[\sT])?\d\d?(?::\d\d){{1,2}}(?:[.,]\d+)?(?:Z|\s?[AaPp][Mm]\b)?"
_STAMP = rf"[\[(（【]?{_TIME}(?:[ ]?(?:-->|-|–)[ ]?{_TIME})?[\])）】]?"
_WORD = r"""[^\s*:："“”!?;，。！？；]{1,24}?"""
_LABEL = regex.compile(
    rf"""
    [\s\p{{Cf}}>*•–-]*+ (?:{_STAMP}\s*(?:[-–]\s+)?)?+ \**+
    (?P<name>{_WORD}(?:\p{{Zs}}{_WORD}){{0,5}}?) \**+
    (?: (?<!\s\p{{Ll}}+) \p{{Zs}}+{_STAMP}$    # the words are on the next line
      | (?:\p{{Zs}}*{_STAMP})?\p{{Zs}}?[:：] (?!//) (?!(?<=\d.)\d\d)    # no URL, no clock time
    )
    """,
    regex.VERBOSE,
)
_LINE = regex.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")
_SUBTITLE_TIMING = regex.compile(rf"(?m)^(?:\d+\r?\n)?{_TIME}[ ]-->[ ]{_TIME}[ \r]*$")
_ASIDE = regex.compile(r"\s*[(（\[].*[)）\]]$")
# Headings, and prose that introduces a quotation.
_NOT_A_NAME = regex.compile(
    r"""
      note|n\.?b\.?|p\.?s\.?|tip|hint|warning|caution|update|edit|example|summary|verdict|overall
    | pros|cons|rating|title|subject|topic|date|time|place|location|source|from|to|cc|by
    | attendees|present|agenda|(?:step|chapter|part|figure|table)[ ]\w+
    | abstract|background|methods?|results?|conclusions?|description|author|category|tags|status
    | name|age|address|e-?mail|phone|price|product|review
    | .+[ ](?-i:said|says|asked|replied|wrote|added)
    | 注意?|备注|提示|标题|主题|日期|时间|地点|来源|作者|(?:责任)?编辑|摘要|优点|缺点|总结|价格
    | 姓名|年龄|地址|电话|背景|结果|结论|原标题|关键词
    | .+(?:说|说道|问道|答道|表示|认为|如下|了解到|提醒|指出|介绍|强调|透露|回应|称)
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
    if "-->" in text:
        text = _SUBTITLE_TIMING.sub(lambda timing: " " * len(timing.group()), text)
    lines = [_read_line(text, *match.span()) for match in _LINE.finditer(text)]
    uses = Counter(line.speaker for line in lines)
    people = {name: name and _person(name, uses) for name in uses}
    lines = [Turn(start, end, people[name], length) for start, end, name, length in lines]
    if not _is_dialogue([line.speaker for line in lines]):
        return []
    turns: list[Turn] = []
    for line in lines:
        if turns and not line.speaker:
            turns[-1] = turns[-1]._replace(end=line.end)
        else:
            turns.append(line if line.speaker else line._replace(label_length=0))
    return turns


def _read_line(text: str, start: int, end: int) -> Turn:
    label = _LABEL.match(text, start, end)
    if label and _can_be_a_name(name := label["name"]):
        start = label.start("name")
        return Turn(start, end, name, label.end() - start)
    return Turn(start, end, None)


@lru_cache(1024)
def _can_be_a_name(label: str) -> bool:
    return not _NOT_A_NAME.fullmatch(label)


def _person(label: str, uses: Counter[str | None]) -> str | None:
    """`Host (laughing)` is Host, if Host speaks. A lone `as follows` is part of a sentence."""
    if (bare := _ASIDE.sub("", label)) != label and uses[bare]:
        return bare
    words = label.split()
    wrapped = uses[None] and label[0].islower() and "".join(words).isalpha()
    is_prose = wrapped or (len(words) > 3 and words[-1].islower())
    return None if is_prose and uses[label] == 1 else label


def _is_dialogue(speakers: Sequence[str | None]) -> bool:
    """Two names on half of the lines, or on a tenth of them if someone speaks again."""
    names = [name for name in speakers if name]
    voices = len(set(names))
    someone_returns = len(list(groupby(names))) > voices
    return voices >= 2 and len(names) * (10 if someone_returns else 2) >= len(speakers)
