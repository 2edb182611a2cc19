"""Read the plain words of a text that holds HTML, subtitle timings or e-mail quote marks."""

import html
import re
from bisect import bisect_right
from html.entities import html5

import regex

from ecre_models.data.records import Span
from ecre_models.text.transcripts.timestamps import TIME

_MARKUP_CHARACTER = re.compile(r"[>&{\\]")

# Only HTML's own names count, so `<ada>` and `x<y` stay text. So does `</s>`, a sign of sarcasm.
_BLOCK_TAGS = """
    br|p|div|hr|h[1-6]|ul|ol|li|dl|dt|dd|blockquote|pre|table|thead|tbody|tfoot|tr|td|th|caption
    |html|head|body|title|meta|section|article|header|footer|nav|aside|main|figure|figcaption|center
"""
_INLINE_TAGS = """
    a|b|i|u|em|strong|span|font|small|big|sub|sup|code|tt|mark|abbr|cite|del|ins|strike|img|link
    |wbr|o:p|ruby|c(?:\\.[\\w.-]+)?
"""
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]*+|\s*/?)"
_ENTITY_NAME = r"[A-Za-z][A-Za-z0-9]{1,31}|\#[0-9]{1,7}|\#[xX][0-9A-Fa-f]{1,6}"
_LINE_START = r"(?<![^\r\n\ufeff])"
_NEWLINE = r"(?:\r\n|\r(?!\n)|\n)"
# What a careless export leaves of a line end. Before a small letter it may be a path: C:\new.
_ESCAPED_NEWLINE = r"(?:(?:\\{1,2}r)?\\{1,2}n)"
_TIMING = rf"\[?{TIME}\h-->\h{TIME}\]?(?:\h+(?:[a-z]+|[XY][12]):\S+(?=\s|\Z))*?"
_TIMING_LINE = rf"{_TIMING}\h*(?=[\r\n]|\Z)"

# The name of each group says what becomes of its match.
_MARKUP = rf"""
      (?=[<&{{\\]) (?:
          (?P<line_break> (?i: </?(?:{_BLOCK_TAGS}){_ATTRIBUTES}> | &lt;/?(?:br|p)[ ]?/?&gt;) )
        | (?<={_LINE_START}|\d\]?[ ]) <\w+> (?=[ ](?![^\r\n<]*</)) (*SKIP)(*FAIL)  # an IRC nick
        | (?P<line_break> </v> | {_ESCAPED_NEWLINE}{{2,}}+ | {_ESCAPED_NEWLINE}(?![a-z]) )
        | (?P<hidden>
              (?i: </?(?:{_INLINE_TAGS}){_ATTRIBUTES}> | <!doctype[^<>]*> )
            | <!-- (?:(?!<!--|-->).)*+ -->
            | (?i: <(?P<code>script|style)\b (?:(?!</?(?P=code)).)*+ </(?P=code)> )
            | <{TIME}> | \{{\\an\d\}}    # the timing of a word, and the position of a subtitle
          )
      )
    | {_LINE_START} (?:
          (?P<cue> \h*+ (?:\d+\h*{_NEWLINE}\h*+)? (?:{_TIMING_LINE} | {_TIMING}(?=\h)) )
        | (?P<hidden> (?:\h*(?:>|&gt;))++ (?:\h | (?=[\r\n"“*\p{{L}}]|\Z)) )    # quote marks
      )
    | &(?:amp;){{0,3}} (?P<entity>{_ENTITY_NAME});
"""
# A cue's identifier may be any line, and there are blocks that hold no speech.
_WEBVTT_BLOCKS = rf"""
    (?=\S) (?<=\A\ufeff?\s* | (?:\n|\r(?!\n))\h*{_NEWLINE}\h*) (?:
          (?P<hidden> (?:WEBVTT|NOTE|STYLE|REGION)\b [^\r\n]*
                      (?:{_NEWLINE} (?![^\r\n]*-->) \h*+[^\r\n]+)*+ )
        | (?P<cue> [^\r\n]++ {_NEWLINE} \h*+ {_TIMING_LINE} )
    )
"""
# Each voice gets a line of its own, without the dash that subtitles put before a new speaker.
_BEFORE_A_VOICE = rf"(?P<line_break> (?: [-–—]\h*+ | (?!{_LINE_START}) ) (?=<v[. \t]) )"
_WEBVTT_HEADER = re.compile(r"\ufeff?\s*WEBVTT\b")
_VOICE_LINE = re.compile(rf"{_LINE_START}[ \t–—-]*<v[. \t]")
_IN_ANY_TEXT = regex.compile(_MARKUP, regex.VERBOSE | regex.DOTALL)
_IN_WEBVTT = regex.compile(
    f"{_WEBVTT_BLOCKS} | {_MARKUP} | {_BEFORE_A_VOICE}", regex.VERBOSE | regex.DOTALL
)
_REPLACEMENTS = {"line_break": "\n\n", "cue": "\n\n", "hidden": ""}


class PlainText:
    """A text without its markup, and the way back from offsets in it to offsets in the source."""

    __slots__ = ("_replaced", "_replacement_ends", "_replacement_starts", "cues", "text")

    def __init__(self, source: str) -> None:
        self.text = source
        self.cues: list[int] = []
        """The offsets in `text` at which the subtitle cues begin."""

        self._replaced: list[Span] = []
        self._replacement_starts: list[int] = []
        self._replacement_ends: list[int] = []
        if _may_have_markup(source):
            self._replace_markup(source)

    @property
    def has_markup(self) -> bool:
        """Whether `text` differs from the source."""
        return bool(self._replaced)

    def source_span(self, start: int, end: int) -> Span:
        """Return the shortest span of the source that holds the characters `text[start:end]`."""
        if not self._replaced:
            return start, end
        return self._source_of(start)[0], self._source_of(end - 1)[1]

    def _source_of(self, offset: int) -> Span:
        """Return the span of the source that became the character at an offset."""
        index = bisect_right(self._replacement_starts, offset) - 1
        if index >= 0:
            if offset < self._replacement_ends[index]:
                return self._replaced[index]
            offset += self._replaced[index][1] - self._replacement_ends[index]
        return offset, offset + 1

    def _replace_markup(self, source: str) -> None:
        parts: list[str] = []
        copied = length = 0
        for match in (_IN_WEBVTT if _is_webvtt(source) else _IN_ANY_TEXT).finditer(source):
            if (replacement := _replacement(match)) is None:
                continue
            parts += [source[copied : match.start()], replacement]
            length += match.start() - copied
            self._replaced.append(match.span())
            self._replacement_starts.append(length)
            length += len(replacement)
            self._replacement_ends.append(length)
            copied = match.end()
            if match["cue"]:
                self.cues.append(length)
        self.text = "".join([*parts, source[copied:]])


def plain_words(source: str) -> str:
    """Return a text without its markup."""
    return PlainText(source).text if _may_have_markup(source) else source


def _may_have_markup(source: str) -> bool:
    return bool(_MARKUP_CHARACTER.search(source) or _WEBVTT_HEADER.match(source))


def _is_webvtt(source: str) -> bool:
    """Return whether a text has WebVTT's header, or a line that begins with one of its voices."""
    return bool(_WEBVTT_HEADER.match(source) or ("<v" in source and _VOICE_LINE.search(source)))


def _replacement(match: regex.Match[str]) -> str | None:
    """Return what some markup stands for, or None if it only looks like an entity."""
    if not (name := match["entity"]):
        return next(text for group, text in _REPLACEMENTS.items() if match[group] is not None)
    if name.startswith("#") or f"{name};" in html5:
        return html.unescape(f"&{name};").replace("\xa0", " ")
    return None
