"""The regions of a Label Studio annotation, and where each one lies in its text."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ecre_models.data.links import End
from ecre_models.data.records import Span
from ecre_models.errors import Rejected

_ANSWER_TYPES = {"choices", "datetime", "number", "rating", "taxonomy", "textarea"}
"""Results that answer a question about the document or about a region, and mark no words."""


class _OffsetUnit(NamedTuple):
    """What an offset counts. That differs between releases of Label Studio, and between tools."""

    is_utf16: bool
    """Whether an emoji counts as two, as it does in JavaScript."""

    joins_crlf: bool
    """Whether CR LF counts as one, as it does in a browser's page."""


_UNITS = [_OffsetUnit(utf16, crlf) for crlf in (False, True) for utf16 in (False, True)]
"""The first is code points, which is what Label Studio documents."""


class Region(NamedTuple):
    """A stretch of text that was marked, as the export states it."""

    id: str
    start: int
    end: int
    tags: list[str]
    quote: str
    """Its words as the browser showed them. Many exports leave this empty."""

    text_tag: str | None
    """The name of the `Text` tag that it was marked in."""

    def span_in(self, text: str, unit: _OffsetUnit) -> Span | None:
        """Return its span in code points, or None if the text has other words there."""
        offsets = _offsets(text, unit)
        if not 0 <= self.start < self.end <= offsets[-1]:
            return None
        start, end = bisect_left(offsets, self.start), bisect_left(offsets, self.end)
        words = text[start:end]
        if not words.strip() or _visible(self.quote) not in ("", _visible(words)):
            return None
        return end - len(words.lstrip()), start + len(words.rstrip())

    def is_quoted_from(self, text: str) -> bool:
        """Return whether it quotes words, and the text has those words at its offsets."""
        return bool(_visible(self.quote)) and any(self.span_in(text, unit) for unit in _UNITS)


def regions_in(results: Sequence[Any]) -> list[Region]:
    """Return an annotation's regions, and reject it if one is not a stretch of plain text."""
    labelled = {result["id"] for result in results if result["type"] == "labels"}
    regions = []
    for result in results:
        kind, value = result["type"], result.get("value") or {}
        is_answer = kind in _ANSWER_TYPES and ("start" not in value or result["id"] in labelled)
        if kind == "relation" or is_answer:
            continue
        if kind not in ("labels", "taxonomy"):
            raise Rejected(f"it has a region of the type `{kind}`; use Labels on a Text tag")
        if "startOffset" in value:
            raise Rejected("it has a region in HyperText or Paragraphs; use Labels on a Text tag")
        start, end = int(value["start"]), int(value["end"])
        tags = value["labels"] if kind == "labels" else [path[-1] for path in value["taxonomy"]]
        if not isinstance(tags, list) or not tags or not all(isinstance(t, str) for t in tags):
            raise Rejected(f"the region at {start, end} has no tag; give it one")
        quote = str(value.get("text") or "")
        regions.append(Region(str(result["id"]), start, end, tags, quote, result.get("to_name")))
    if len({region.text_tag for region in regions} - {None}) > 1:
        raise Rejected("its regions are in more than one text; use one Text tag")
    return regions


class RegionLocator:
    """An object that finds regions in their texts, whichever unit their offsets count.

    A region that quotes its words shows the unit. One that does not is read in the unit that the
    other regions of its task show, or else in the one that fits most regions of the export.
    """

    def __init__(self, export: Iterable[tuple[str, Sequence[Region]]]) -> None:
        self._fits: Counter[_OffsetUnit] = Counter()
        for text, regions in export:
            self._fits.update(_count_fits(text, regions))

    def locate(self, text: str, regions: Sequence[Region]) -> dict[str, list[End]]:
        """Return the words of each region, by its id, once for each tag that it has."""
        fits = _count_fits(text, regions)
        units = sorted(_UNITS, key=lambda unit: (-fits[unit], -self._fits[unit]))
        ends: dict[str, list[End]] = {}
        for region in regions:
            span = next(filter(None, (region.span_in(text, unit) for unit in units)), None)
            if span is None:
                raise Rejected(
                    f"the text does not hold a region's words at {region.start, region.end}; "
                    "mark it again"
                )
            words = text[slice(*span)]
            ends.setdefault(region.id, []).extend(End(tag, words, span) for tag in region.tags)
        return ends


def _count_fits(text: str, regions: Sequence[Region]) -> Counter[_OffsetUnit]:
    """Count the regions that fit in each unit. One with no quote fits if it cuts no word."""
    return Counter(
        unit
        for unit in _UNITS
        for region in regions
        if (span := region.span_in(text, unit))
        and (_visible(region.quote) or not any(_cuts_a_word(text, offset) for offset in span))
    )


def _cuts_a_word(text: str, offset: int) -> bool:
    """Return whether an offset is inside an ASCII word. Chinese words have no visible edges."""
    return bool(re.fullmatch("[A-Za-z0-9]{2}", text[offset - 1 : offset + 1]))


@lru_cache(maxsize=len(_UNITS))
def _offsets(text: str, unit: _OffsetUnit) -> list[int]:
    """Return the offset, in this unit, of each character and of the text's end."""
    offsets = [0]
    for index, character in enumerate(text):
        width = 1
        if unit.is_utf16 and character > "\uffff":
            width = 2
        elif unit.joins_crlf and character == "\n" and text[index - 1 : index] == "\r":
            width = 0
        offsets.append(offsets[-1] + width)
    return offsets


def _visible(words: str) -> str:
    r"""Drop white space, since a browser collapses it, and the export writes a newline as \n."""
    return re.sub(r"\s|\\[nr]", "", unicodedata.normalize("NFC", words))
