"""Tell the periods that end a sentence from those of abbreviations and list numbers."""

import re

import regex

from ecre_models.data.records import Span

# The name of each group says what may follow its abbreviations in the same sentence.
_ABBREVIATION = regex.compile(
    r"""
      (?P<anything> (?i:mrs?|messrs|prof|vs|cf|viz|e\.g|i\.e)
        | Ms|Mx|Mme|Mlle|Mt|Gen|Sen|Rep|Rev|Gov|Hon|Pres|Supt|Capt|Cmdr|Adm|Maj|Col|Lt|Sgt|Cpl|Pvt )
    | (?P<name> [^\P{Lu}I] | \p{Lu}(?:\.\p{L})+
        | v|[Dd]r|St|Ft|Fr|Jr|Sr|Inc|Ltd|Corp|Bros|Dept|Univ|Assn|Ph\.D )
    | (?P<lower_case> (?:\p{Ll}\.)+\p{Ll}
        | etc|al|approx|ca|esp|incl|excl|misc|dept|govt|est|inc|ltd|jr|[Cc]o
        | st|Rd|[Aa]ve|Blvd|[Aa]pt|ft|oz|lbs?|hrs?|mins?|yrs?|sq|tsp|tbsp
        | Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mon|Tues?|Wed|Thu(?:rs?)?|Fri|Sat|Sun )
    | (?P<number> (?i:n[°º]|figs?|vols?|pp?|ch|sec|eq|ref|tel|ext) | Nos?|Art|[bcd] )
    """,
    regex.VERBOSE,
)
_LAST_WORD = regex.compile(r"(?r)(?<![\p{Latin}\d]|\p{L}['’])\p{Latin}[\p{Latin}.°]{0,7}")
_SENTENCE_OPENER = regex.compile(
    r"""["”’)]*\s*["“‘(]?(?:
        I|You|He|She|It|We|They|My|Your|His|Her|Its|Our|Their|The|An?|This|That|These|Those|There
      | But|And|So|Yet|Then|Now|However|Still|Also|After|Before|When|While|If|As|In|On|At|For|Since
      | How|What|Why|Where|Who|Did|Does|Is|Are|Was|Were|Not?|Yes|All|Some|Many|Most|Both|Please
      | Everyone|Nobody|Nothing|Because|Although|Upon|Later|Meanwhile|Today|Yesterday|Last
    )(?![\w.-])""",
    regex.VERBOSE,
)
_CONTINUATION = regex.compile(r"\s*(?:[\p{Ll}\d($£€&]|[A-Z]{1,2}[SDM]?T\b|UTC|[A-Z][a-z]{2,5}day)")
_NUMBER = regex.compile(r"\s*\d")

_LIST_MARKER = re.compile(r"[.)](?<=[\da-z].)(?<![a-z]{2}.)\)?[ \t]")
_LIST_NUMBER = regex.compile(r"(?r)(?<!\S)(?:[•⁃][ ]?)?(?P<number>\d\d?|[a-z])")
_LINE_START = regex.compile(r"(?<=(?:\A|[\r\n])\h{0,12})")


def is_abbreviation(text: str, period: int) -> bool:
    """Return whether the period at an offset belongs to an abbreviation, and ends no sentence."""
    word = _LAST_WORD.match(text, 0, period)
    kind = word and _ABBREVIATION.fullmatch(word[0])
    if not kind:
        return False
    if kind["anything"]:
        return True
    if kind["name"]:
        return not _SENTENCE_OPENER.match(text, period + 1)
    return bool((_CONTINUATION if kind["lower_case"] else _NUMBER).match(text, period + 1))


def list_markers(text: str) -> list[Span]:
    """Return the spans of the markers of list items, such as `1.` and `b)`.

    A marker begins a line, or counts on from the one before it in a list that starts at 1 or `a`.
    """
    markers: set[Span] = set()
    expected, previous = None, (0, 0)
    for closer in _LIST_MARKER.finditer(text):
        if not (opener := _LIST_NUMBER.match(text, 0, closer.start())):
            continue
        span, number = (opener.start(), closer.end() - 1), opener["number"]
        begins_line = _LINE_START.match(text, opener.start())
        if number == expected:
            markers.update([previous, span])
        elif begins_line and number.isdigit():
            markers.add(span)
        elif number not in ("1", "a") or not _may_open_a_list(text, opener.start()):
            continue
        expected = str(int(number) + 1) if number.isdigit() else chr(ord(number) + 1)
        previous = span
    return sorted(markers)


def _may_open_a_list(text: str, start: int) -> bool:
    """Return whether a list may start here, as in `Faults: 1. The lid` but not `room 1. The`."""
    return start < 2 or not text[start - 2].isalnum() or text[start - 1] in "\r\n"
