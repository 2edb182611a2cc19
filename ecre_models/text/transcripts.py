"""Read a text of `Name: words` lines as a dialogue."""

import regex

_WORD = r"""[^\s:："“”!?;，。！？；]{1,24}"""
# A name is up to six words. The lookaheads keep out URLs and clock times.
_LABEL = regex.compile(rf"({_WORD}(?: {_WORD}){{0,5}}) ?[:：](?!//)(?!(?<=\d.)\d\d)")
_LINE = regex.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")


def speaker_of(line: str) -> str | None:
    label = _LABEL.match(line.lstrip())
    return label.group(1) if label else None


def read_transcript(text: str) -> list[tuple[int, int, str | None]]:
    """(start, end, speaker) of each turn, or nothing if the text is prose.

    A transcript has two speakers or more, and a name on at least half of its lines. A line with
    no name continues the turn before it, and lines before the first name are a turn of nobody's.
    """
    lines = [(*line.span(), speaker_of(line.group())) for line in _LINE.finditer(text)]
    names = [speaker for _, _, speaker in lines if speaker]
    if len(set(names)) < 2 or 2 * len(names) < len(lines):
        return []
    turns: list[tuple[int, int, str | None]] = []
    for start, end, speaker in lines:
        if turns and not speaker:
            start, _, speaker = turns.pop()
        turns.append((start, end, speaker))
    return turns
