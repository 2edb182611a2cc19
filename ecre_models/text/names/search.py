"""Find many phrases in one text, without a pass over the text for each."""

import unicodedata
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

import regex

from ecre_models.data.records import Span
from ecre_models.text.markup import plain_words
from ecre_models.text.tokenizer import SPACED_LETTER

# Any other character is a word of its own, with the jamo or kana marks that NFC would join to it.
_WORD = regex.compile(rf"{SPACED_LETTER}+|\S[\u1160-\u11ff\u3099\u309a]*")
_FEW_POSITIONS = 4
_NEARBY = 4000


def canonical(name: str) -> str:
    """Return a name with no markup, with single spaces, and with its accents composed (NFC)."""
    return unicodedata.normalize("NFC", " ".join(plain_words(name).split()))


def is_same_name(one: str, other: str) -> bool:
    """Return whether two names differ at most in markup, white space and Unicode form."""
    return one == other or canonical(one) == canonical(other)


class PhraseIndex:
    """An index of a text's words: a trie that grows only along the phrases that are sought."""

    def __init__(self, text: str) -> None:
        self._words: list[str] = []
        self._starts, self._ends = array("i"), array("i")
        for word in _WORD.finditer(text):
            self._words.append(_folded(word[0]))
            self._starts.append(word.start())
            self._ends.append(word.end())
        self._root = _Node(range(len(self._words)))

    def find(self, phrase: str) -> list[Span]:
        """Return every span with the phrase's words, in any case, spacing or Unicode form."""
        wanted = list(map(_folded, _WORD.findall(phrase)))
        if not wanted:
            return []
        node = self._root
        for depth, word in enumerate(wanted):
            if len(node.positions) <= _FEW_POSITIONS:
                break
            node = self._children(node, depth).get(word, _NOWHERE)
        return [
            (self._starts[first], self._ends[first + len(wanted) - 1])
            for first in node.positions
            if self._words[first : first + len(wanted)] == wanted
        ]

    def _children(self, node: "_Node", depth: int) -> dict[str, "_Node"]:
        """Group the positions of a phrase of `depth` words by the word that follows it."""
        if node.children is None:
            groups: dict[str, array[int]] = defaultdict(lambda: array("i"))
            for first in node.positions:
                if first + depth < len(self._words):
                    groups[self._words[first + depth]].append(first)
            node.children = {word: _Node(positions) for word, positions in groups.items()}
        return node.children


class VerbatimFinder:
    """Finds exact quotations in a text, without a pass over the text for each that it lacks."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts: dict[str, list[int]] = {}

    def find(self, quotation: str, position: int) -> int | None:
        """Return where a quotation next begins. One that is not nearby has to be whole words."""
        nearby = position + len(quotation) + _NEARBY
        if (start := self._text.find(quotation, position, nearby)) >= 0:
            return start
        if nearby >= len(self._text):
            return None
        if quotation not in self._starts:
            indent = len(quotation) - len(quotation.lstrip())
            alike = (start - indent for start, _ in self._index.find(quotation))
            self._starts[quotation] = [at for at in alike if self._text.startswith(quotation, at)]
        starts = self._starts[quotation]
        index = bisect_left(starts, position)
        return starts[index] if index < len(starts) else None

    @cached_property
    def _index(self) -> PhraseIndex:
        return PhraseIndex(self._text)


class _Node:
    """The positions, counted in words, at which one phrase begins."""

    __slots__ = ("children", "positions")

    def __init__(self, positions: Sequence[int]) -> None:
        self.positions = positions
        self.children: dict[str, _Node] | None = None


_NOWHERE = _Node(())


@lru_cache(2**14)
def _folded(word: str) -> str:
    return "'" if word == "’" else unicodedata.normalize("NFC", word.casefold())
