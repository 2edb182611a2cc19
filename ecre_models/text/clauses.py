"""Cut Chinese or English prose into clauses or sentences, at punctuation."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import regex
from pydantic import Field

from ecre_models.records import Span
from ecre_models.settings import Settings

_ABBREVIATION = r"""\b(?:
      Mrs?|Ms|Messrs|Dr|Prof|St|Mt|Jr|Sr|Gen|Sen|Rep|Rev|Gov|Hon|Capt|Col|Lt|Sgt
    | Inc|Ltd|Corp|vs|cf|e\.g|i\.e|[A-HJ-Z]
    | (?:[ap]\.m|etc|Co|approx) (?=\.[ ][a-z\d])
    | (?:No|Fig|[Vv]ol|pp?|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec) (?=\.[ ]\d)
)"""
_FACE = r"[\U0001f600-\U0001f64f\U0001f910-\U0001f92f\U0001f970-\U0001f97a]"
_URL = r"(?:https?://|www\.)[!-~]*[A-Za-z0-9/=_]"
_EDGE = r"""\s"“”„«»「」『』\p{Cf}"""
_TRIMMED = regex.compile(rf"[^{_EDGE}'‘’](?:.*[^{_EDGE}])?", regex.DOTALL)
_SAYS_SOMETHING = regex.compile(r"[^\p{P}\s]")
_END = regex.compile("[。！？.!?]")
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
    marks: str = Field(default="，。！？；：…", min_length=1)
    """These end a clause anywhere but in a number, a time or a 《title》."""

    ascii_marks: str = Field(default=",.!?;:", min_length=1)
    """These end one only at the end of a word, which spares `3.5`, `10:30` and URLs."""

    longest: int = Field(default=240, ge=20)
    """A wider clause is cut further. A Chinese character counts twice."""

    def split(self, text: str) -> list[Span]:
        """The span of each clause, without the punctuation, spaces and quotes around it."""
        marks = _boundary(self.marks, self.ascii_marks).finditer(text)
        cuts = sorted([*(mark.span() for mark in marks), *_line_ends(text)])
        spans = []
        for (_, start), (stop, _) in pairwise([(0, 0), *cuts, (len(text), len(text))]):
            for part in self._shortened(text, start, stop):
                clause = _TRIMMED.search(text, *part)
                if clause and _SAYS_SOMETHING.search(clause.group()):
                    spans.append(clause.span())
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
    """Each sentence, with its punctuation. They leave out nothing but the space between them."""
    marks = [
        mark.end() for mark in _boundary("。！？", ".!?").finditer(text) if _END.match(mark[0])
    ]
    cuts = sorted({0, *marks, *(end for end, _ in _line_ends(text)), len(text)})
    return [found.span() for part in pairwise(cuts) if (found := _STRIPPED.search(text, *part))]


@cache
def _boundary(marks: str, ascii_marks: str) -> regex.Pattern[str]:
    marks, ascii_marks = regex.escape(marks), regex.escape(ascii_marks)
    return regex.compile(
        rf"""
          (?: {_URL} | 《[^《》\n]{{1,40}}》 ) (*SKIP)(*FAIL)
        | (?!(?<=\d)：\d | (?<=(?<!\d)\d{{1,3}})，\d{{3}}(?!\d)) [{marks}]+ [）】)\]]*
        | (?<![{ascii_marks}]) (?!(?<={_ABBREVIATION})\.)
          [{ascii_marks}]++ (?:['’)\]*_]|\[\d+\])*+ (?=[\s"”—\p{{Han}}\p{{So}}]|$)
        | (?<=\p{{Han}}) [{ascii_marks}]+
        | (?<=\p{{L}}{{2}}) (?![.:]) [{ascii_marks}]+ (?=\p{{L}})    # a space left out
        | (?<=\p{{Ll}}{{3}}) (?<!{_ABBREVIATION}) \. (?=\p{{Lu}}\p{{Ll}})
        | (?<=\p{{L}}) \.{{3,}}
        | (?<=\p{{L}}) [ ]? {_FACE}++ \K (?=[ ]?\p{{L}})    # a face in place of a full stop
        | (?<=\S{{4}}\p{{Han}}) [ \u3000]+ (?=\p{{Han}}\S{{4}})    # Chinese phrases, not words
        """,
        regex.VERBOSE,
    )


def _line_ends(text: str) -> list[Span]:
    """The ends of the lines that the writer ended, and not those of hard wrapping.

    Wrapped text has lines of 40 to 120 columns, and a wrapped line is nearly as wide as the widest.
    """
    if "\n" not in text and "\r" not in text:
        return []
    lines = [(line.end(), _width(line.group().rstrip())) for line in _LINE.finditer(text)]
    widths = sorted(width for _, width in lines if width) or [0]
    usual = widths[len(widths) * 9 // 10]
    wrapped = 40 <= usual <= 120
    return [(end, end) for end, width in lines if not wrapped or width < 0.7 * usual]


def _width(text: str) -> int:
    return len(text) if text.isascii() else len(text) + len(_HAN.findall(text))
