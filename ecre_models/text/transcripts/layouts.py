"""The table of transcript layouts. To read one more, add an entry to `LAYOUTS`."""

from typing import NamedTuple

import regex

from ecre_models.text.transcripts.evidence import Evidence
from ecre_models.text.transcripts.timestamps import DATE, STAMP, TIME


class Layout(NamedTuple):
    """One way to write down who speaks. Its patterns are matched at the start of a line."""

    name: str
    label: regex.Pattern[str]
    """Everything before a turn's words. The group `name` is the speaker."""

    evidence: Evidence
    clue: str = ""
    """Something that every such transcript holds. Other texts are spared the patterns."""

    notice: regex.Pattern[str] | None = None
    """A line that the chat program wrote. It belongs to no turn."""

    scene_heading: regex.Pattern[str] | None = None
    """If it is set, the text must have such a line, and a blank line ends a turn."""

    name_is_any_words: bool = False
    """Whether the pattern also matches headings and the beginnings of sentences."""

    name_is_alone: bool = False
    """Whether nothing but its place tells a name from a short line of speech."""

    follows_cue: bool = False
    """Whether a label has to be the first line of a subtitle."""

    @property
    def may_match_headings(self) -> bool:
        """Whether each label has to be checked for being a name."""
        return self.name_is_any_words or self.evidence is Evidence.CONVERSATION


def _pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.VERBOSE)


_END = r"\h*+(?=[\r\n]|\Z)"
_BULLET = r"[\h\p{Cf}>*•–-]*+"
_WORD = r"""[^\s*:："“”!?;，。！？；]{1,24}?"""
_USUAL_NAME = r"\p{L}{1,24}+(?:[ ]\p{L}{1,24}+){0,3}+(?=[:：])"  # It is tried first, for speed.
_NAME = rf"(?P<name>{_USUAL_NAME}|{_WORD}(?:\p{{Zs}}{_WORD}){{0,11}}?)"
_SHORT_NAME = rf"(?P<name>{_WORD}(?:\p{{Zs}}{_WORD}){{0,5}}?)"
_CAPITALIZED = r"\p{Lu}[\p{L}\p{M}'’-]*+(?:(?<=\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|Jr|MRS?|MS|DR))\.)?"
_PROPER_NAME = rf"{_CAPITALIZED}(?:,?[ ](?:(?:de|van|von)[ ])?{_CAPITALIZED}){{0,3}}(?:[ ]\d\d?)?"
_CAPITALS = r"(?:Ma?c)?\p{Lu}[\p{Lu}'’-]++"
_NAME_IN_CAPITALS = rf"{_CAPITALS}(?:\.?[ ]{_CAPITALS}){{0,3}}(?:[ ]\#?\d\d?)?"
_ASIDES = r"(?:[ ]?\([^()\r\n]{1,60}\))*"
_HONORIFIC = r"(?:(?:Mrs?|Ms|Dr)\.|Miss|Senator|Chair(?:man|woman)?|Secretary|General|Judge)"
_JOB = r"""
    (?=\p{Lu}) (?![^\r\n]*[.?!]\h*(?:[\r\n]|\Z)) [^\r\n]{0,60}?
    \b(?:Officer|President|Director|Analyst|Chair\w*|Head[ ]of|Relations|C[EFOT]O|[SE]?VP)\b
    [^\r\n]{0,60}
"""

# Of the layouts that fit a text, the one that finds most labels is used, and the first on a tie.
LAYOUTS = (
    Layout(
        "WebVTT voices: <v Ada>words",
        _pattern(r"<v(?:\.[\w.-]+)?\h+(?P<name>[^<>\r\n]{0,120}[^<>\s])\h*>"),
        Evidence.NONE,
        clue="<v",
    ),
    Layout(
        "Zoom's chat: 09:00:00 From Ada to Everyone: words",
        _pattern(rf"""{STAMP}\h+From\h+(?P<name>[^\r\n:]{{1,120}}?)
                      (?:\h+[Tt]o\h+[^\r\n:]{{1,120}})?\h*:"""),
        Evidence.TWO_SPEAKERS,
        clue="From",
    ),
    Layout(
        "IRC: [10:00] <ada> words",
        _pattern(rf"""(?:{STAMP}\h+)?+ (?:
                        <[ @+%~&]?(?P<name>[^\s<>/]{{1,32}})>(?=\h)(?![^\r\n<]*</)
                      | (?<=\d\]?\h+)\*[ ](?P<name>[^\s<>]{{1,32}})(?=\h) )"""),
        Evidence.MANY_LABELS,
        clue="<",
        notice=_pattern(rf"""---[ ](?:Log|Day)[ ] | (?:{STAMP}\h+)?+
                             (?: (?:\*\*\*|-!-|===|<--)\h
                               | (?!<)[^\r\n]{{1,120}}\b(?:has[ ](?:joined|left|quit)
                                                          |is[ ]now[ ]known[ ]as)\b )"""),
    ),
    Layout(
        "Zoom's captions, Telegram, Discord: [Ada] 10:00:00, above the words",
        _pattern(rf"""(?=[^\r\n:]{{1,160}}+:\d)
                      (?: \[(?P<name>[^\[\]\r\n]{{1,120}})\] | {_SHORT_NAME}(?:,|[ ][—–-]) )
                      \h+{STAMP}{_END}"""),
        Evidence.MANY_LABELS,
        clue=":",
    ),
    Layout(
        "Ada: words, with or without timestamps",
        _pattern(rf"""(?=[^\r\n:：]{{1,160}}+[:：]) {_BULLET} (?:{STAMP}\h*(?:[-–]\h+)?)?+ \**+
                      {_NAME} \**+
                      (?: (?<!\s\p{{Ll}}+) \p{{Zs}}+{STAMP}{_END}    # the words are below
                        | (?:\p{{Zs}}*{STAMP})?\p{{Zs}}?[:：] (?:\*\*(?=\s))?
                          (?!//) (?!(?<=\d.)\d\d)    # no URL, no clock time
                      )"""),
        Evidence.MANY_LABELS,
        name_is_any_words=True,
        # WhatsApp dates its notices. They have no colon, or a left-to-right mark after it.
        notice=_pattern(rf"""\p{{Cf}}?(?=[\[\d])(?=\[?{DATE}){STAMP}(?:(?<=\])|\h[-–])\h
                             (?: [^\r\n:："“]*+(?![:：]) | [^\r\n:]++:[ ]\u200e )"""),
    ),
    Layout(
        "QQ: 2022-05-04 10:00:00 Ada(12345), above the words",
        _pattern(rf"""(?=[^\r\n:]{{1,30}}:\d\d:\d\d){TIME}\h+(?:【[^【】\r\n]*】)?{_SHORT_NAME}
                      (?<![.]|\s\p{{Ll}}+) (?:\(\d+\)|<\S+@\S+>)?{_END}"""),
        Evidence.MANY_LABELS,
        clue=":",
    ),
    Layout(
        "Teams' transcripts: a name as the first line of each subtitle",
        _pattern(rf"(?P<name>(?:{_PROPER_NAME}|\p{{Han}}{{2,4}}){_ASIDES}){_END}"),
        Evidence.MANY_LABELS,
        name_is_alone=True,
        follows_cue=True,
    ),
    Layout(
        "Parliaments: Mr. STONE. words",
        _pattern(rf"""(?P<name>(?:{_HONORIFIC}|The(?:[ ]Acting)?)[ ]{_NAME_IN_CAPITALS}
                               (?:[ ]pro[ ]tempore|[ ]of(?:[ ]\p{{Lu}}\p{{Ll}}+){{1,2}})?)
                      {_ASIDES}(?:[ ]\[\w+\])?\.(?=\h+\S)"""),
        Evidence.TWO_SPEAKERS,
    ),
    Layout(
        "Screenplays: ADA (V.O.), above the words",
        _pattern(rf"(?!INT\b|EXT\b)(?P<name>{_NAME_IN_CAPITALS}){_ASIDES}{_END}"),
        Evidence.TWO_SPEAKERS,
        clue="T.",
        scene_heading=_pattern(r"(?:\d+\h+)?(?:INT|EXT|INT/EXT)\."),
        name_is_alone=True,
    ),
    Layout(
        "Earnings calls and interviews: Ada Stone - Finance Director, above the words",
        _pattern(rf"""(?P<name>{_PROPER_NAME}|\p{{Han}}{{2,4}}){_ASIDES}
                      (?:[ ](?:--?|[–—])[ ]\p{{Lu}}[^\r\n]{{1,100}}(?<![.?!]))?{_END}
                      (?:(?:\r\n?|\n)\h*{_JOB}{_END})?"""),
        Evidence.CONVERSATION,
        name_is_alone=True,
    ),
    Layout(
        "Plays, hearings and depositions: ADA. words, Mr. Stone. words, Q. words",
        _pattern(rf"""(?P<name>{_HONORIFIC}[ ](?:{_CAPITALS}|\p{{Lu}}[\p{{L}}'’-]+)|The[ ]Chair\w*
                               |(?!MRS?\.|[IVX]+\.){_NAME_IN_CAPITALS}|[QA])\.(?=\s)"""),
        Evidence.CONVERSATION,
    ),
    Layout(
        "Names in brackets: [Ada] words, 【小甲】words",
        _pattern(rf"(?:{STAMP}\h*)?+[\[【](?!\d){_SHORT_NAME}[\]】](?![(:：])"),
        Evidence.CONVERSATION,
    ),
)
