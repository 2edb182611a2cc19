"""Cut Chinese or English prose into clauses or sentences, at punctuation."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import regex
from pydantic import Field

from ecre_models.config import Settings
from ecre_models.data.records import Span
from ecre_models.text.markup import PlainText
from ecre_models.text.prose.periods import is_abbreviation, list_markers

_FACE = r"[\U0001f600-\U0001f64f\U0001f910-\U0001f92f\U0001f970-\U0001f97a]"
_URL = r"(?:https?://|www\.)[!-~]*[A-Za-z0-9/=_]"
_IN_AN_ADDRESS = r"[\w.+-]{1,64}@ | (?<=@[\w.-]{1,64}) | (?:Com|Net|Org)\b"
_EDGE = r"""\s"“”„«»「」『』\p{Cf}"""
_TRIMMED = regex.compile(rf"[^{_EDGE}'‘’](?:.*[^{_EDGE}])?", regex.DOTALL)
_SAYS_SOMETHING = regex.compile(r"[^\p{P}\s]")
_ENDS_AFTER_ABBREVIATION = regex.compile(r"(?<!e\.g\.|i\.e\.)[,;:!?]")
_CLOSING_QUOTES = regex.compile(r"""(?:[”」』]|"(?!\w))*""")
# A sentence goes on after `"Stop!" she said`, `well... maybe`, `Yahoo! is` and within `. . .`.
_GOES_ON = regex.compile(
    r"""
      (?<=["”'’)\]] | \p{Lu}\p{Ll}+!) [ ]+ \p{Ll}
    | (?<=(?<![. ])[ ]?(?:\.\.\.|\.[ ]\.[ ]\.)) [ ]* (?:\p{Ll}|I\b)
    | (?<=\[\.\.\.\]["”]?)
    | (?<=\.) [ ]\.
    """,
    regex.VERBOSE,
)
_MAY_HAVE_STAND_INS = re.compile("[．～〜~｡﹐﹔﹗﹖]")
_NUMERAL = "[0-9０-９〇零一二两兩三四五六七八九十百千万萬]"
_UNIT = "[年月日号號点點时時分天岁歲元块塊度]"
# A tilde ends a Chinese clause, but not in a range such as 三～五天 or 周一～周五.
_TILDE = regex.compile(
    rf"""
    (?=[～〜~]) (?<![～〜~])
    (?! (?<={_NUMERAL}{_UNIT}?) . (?:[周週]|星期|[上下]午|晚上)? {_NUMERAL} )
    (?: (?<=\p{{Han}}) [～〜~]++ | [～〜~]++ (?=\p{{Han}}) )
    """,
    regex.VERBOSE,
)
# A full-width period ends a sentence, but not in ３．５, Ｕ．Ｓ． or the number of a list item.
_WIDE_PERIOD = regex.compile(r"．(?!(?<=\d．)\d | (?<=(?:^|\s)\d\d?．|\p{Lu}．))", regex.VERBOSE)
_SMALL_MARKS = str.maketrans("｡﹐﹔﹗﹖", "。，；！？")
_STRIPPED = regex.compile(r"[^\s\p{Cf}](?:.*[^\s\p{Cf}])?", regex.DOTALL)
_HAN = regex.compile(r"\p{Han}")
_LINE = regex.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
# Where to cut a stretch with no punctuation, best first.
_WEAK_BOUNDARIES = [
    regex.compile(pattern)
    for pattern in (
        r"\n",
        r"[ ](?=(?:because|but|so|and|when|which|then)[ ])|(?=因为|但是|所以|然后)",
        r"[\s、]",
        r"(?<=[^\u200d])(?=\p{L})",
    )
]


class Splitter(Settings):
    """The settings that cut prose into clauses."""

    marks: str = Field(default="，。！？；：…", min_length=1)
    """These end a clause anywhere but in a number, a time or a 《title》."""

    ascii_marks: str = Field(default=",.!?;:", min_length=1)
    """These end a clause only at the end of a word, which spares `3.5`, `10:30` and URLs."""

    longest: int = Field(default=240, ge=20)
    """A wider clause is cut further. A Chinese character counts twice."""

    def split(self, text: str) -> list[Span]:
        """Return the span of each clause, without the punctuation, spaces and quotes around it."""
        plain = PlainText(text)
        words, markers = _with_usual_marks(plain.text), list_markers(plain.text)
        marks = _marks(words, _boundary(self.marks, self.ascii_marks), markers)
        cuts = sorted([*marks, *((at, at) for at in _breaks(plain, markers))])
        spans = []
        for (_, start), (stop, _) in pairwise([(0, 0), *cuts, (len(words), len(words))]):
            for part in self._shortened(words, start, stop):
                clause = _TRIMMED.search(words, *part)
                if clause and _SAYS_SOMETHING.search(clause.group()):
                    spans.append(plain.source_span(*clause.span()))
        return spans

    def _shortened(self, text: str, start: int, stop: int) -> Iterator[Span]:
        """Halve a long stretch at the best boundary near its middle, until it is short."""
        if 2 * (stop - start) > self.longest and _width(text[start:stop]) > self.longest:
            middle, reach = (start + stop) // 2, (stop - start) // 4
            for boundary in _WEAK_BOUNDARIES:
                places = [m.end() for m in boundary.finditer(text, middle - reach, middle + reach)]
                if places:
                    cut = min(places, key=lambda place: abs(place - middle))
                    yield from self._shortened(text, start, cut)
                    yield from self._shortened(text, cut, stop)
                    return
        yield start, stop


def sentence_spans(text: str) -> list[Span]:
    """Return each sentence's span, with its punctuation. Only space and markup lie between."""
    plain = PlainText(text)
    words, markers = _with_usual_marks(plain.text), list_markers(plain.text)
    cuts = {0, *_breaks(plain, markers), len(words)}
    for start, end in _marks(words, _boundary("。！？", ".!?"), markers):
        if words[start] in "。！？.!?":
            end = _CLOSING_QUOTES.match(words, end).end()  # type: ignore[union-attr]
            if not _GOES_ON.match(words, end):
                cuts.add(end)
    sentences = (_STRIPPED.search(words, *part) for part in pairwise(sorted(cuts)))
    return [plain.source_span(*sentence.span()) for sentence in sentences if sentence]


def _with_usual_marks(text: str) -> str:
    """Replace variants of Chinese punctuation with the usual marks. Offsets stay the same."""
    if not _MAY_HAVE_STAND_INS.search(text):
        return text
    if "。" not in text:  # A writer who uses 。 as the full stop keeps ． for names.
        text = _WIDE_PERIOD.sub("。", text)
    return _TILDE.sub(lambda tildes: "。" * len(tildes[0]), text).translate(_SMALL_MARKS)


def _marks(text: str, boundary: regex.Pattern[str], markers: list[Span]) -> Iterator[Span]:
    """Yield the spans of the punctuation that ends a clause."""
    marker_ends = {end for _, end in markers}
    for mark in boundary.finditer(text):
        start, end = mark.span()
        if text[start] == "." and not text.startswith("..", start):
            if end in marker_ends:
                continue
            if is_abbreviation(text, start):
                start += 1  # The clause keeps the period, but may end at a mark after it.
                if not _ENDS_AFTER_ABBREVIATION.match(text, start):
                    continue
        yield start, end


def _breaks(plain: PlainText, markers: list[Span]) -> list[int]:
    """Return the offsets at which a line or a list item begins a new clause."""
    return [*_line_ends(plain.text, is_subtitles=bool(plain.cues)), *(at for at, _ in markers)]


@cache
def _boundary(marks: str, ascii_marks: str) -> regex.Pattern[str]:
    marks, ascii_marks = regex.escape(marks), regex.escape(ascii_marks)
    return regex.compile(
        rf"""
        (?=[{marks}{ascii_marks}hw《 \u3000]|{_FACE}) (?:    # a quick test of the first character
          (?: {_URL} | 《[^《》\n]{{1,40}}》 ) (*SKIP)(*FAIL)
        | (?!(?<=\d)：\d | (?<=(?<!\d)\d{{1,3}})，\d{{3}}(?!\d)) [{marks}]+ [）】)\]]*
        | (?<![{ascii_marks}])
          [{ascii_marks}]++ (?:['’)\]*_]|\[\d+\])*+ (?=[\s"”—\p{{Han}}\p{{So}}]|$)
        | (?<=\p{{Han}}) [{ascii_marks}]+
        | (?<=\p{{L}}{{2}}) (?![.:]) [{ascii_marks}]+ (?=\p{{L}})    # a space left out
        | (?<=\p{{Ll}}{{3}}) \. (?=\p{{Lu}}\p{{Ll}}) (?!{_IN_AN_ADDRESS})
        | (?<=\p{{L}}) \.{{3,}}
        | (?<=\p{{L}}) [ ]? {_FACE}++ \K (?=[ ]?\p{{L}})    # a face in place of a full stop
        | (?<=\S{{4}}\p{{Han}}) [ \u3000]+ (?=\p{{Han}}\S{{4}})    # Chinese phrases, not words
        )""",
        regex.VERBOSE,
    )


def _line_ends(text: str, *, is_subtitles: bool) -> list[int]:
    """Return the ends of the lines that the writer ended, and not those of hard wrapping.

    Wrapped text has lines of 40 to 120 columns, and a wrapped line is nearly as wide as the widest.
    The lines of one subtitle are always wrapped.
    """
    if "\n" not in text and "\r" not in text:
        return []
    lines = [(line.end(), _width(line.group().rstrip())) for line in _LINE.finditer(text)]
    if is_subtitles:
        return [end for end, width in lines if not width]
    widths = sorted(width for _, width in lines if width) or [0]
    usual = widths[len(widths) * 9 // 10]
    wrapped = 40 <= usual <= 120
    return [end for end, width in lines if not wrapped or width < 0.7 * usual]


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_HAN.findall(text))
