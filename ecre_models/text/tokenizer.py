"""An encoder's tokenizer, set up for users' text."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import tokenizers

_WORD = re.compile(r"[\u4e00-\u9fff]|[^ \u4e00-\u9fff]+")
"""No token of BERT's crosses a space, or the edge of a common Chinese character."""

_ALL = re.compile(".+", re.DOTALL)
_LONGEST_REMEMBERED = 20


class Tokens(NamedTuple):
    """A text's, with no special tokens."""

    ids: list[int]
    offsets: list[tuple[int, int]]
    begins_word: list[bool]


class Tokenizer:
    """Never pads or truncates, and reads a typed `[SEP]` as the five characters that it is.

    It remembers the tokens of recent words, which is several times faster than the library.
    """

    def __init__(self, definition: str) -> None:
        self.definition = definition
        self._tokenizer = tokenizers.Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self.cls: int
        self.sep: int
        self.cls, self.sep = self._tokenizer.encode("").ids
        self.unknown = self._tokenizer.token_to_id(getattr(self._tokenizer.model, "unk_token", ""))
        by_words = _goes_by_words(self._tokenizer)
        self._words = _WORD if by_words else _ALL
        self._remembered = lru_cache(2**16)(self._encode)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.definition,)

    def ids(self, text: str) -> list[int]:
        return [token for word in self._words.findall(text) for token in self._word(word).ids]

    def encode(self, text: str) -> Tokens:
        ids, offsets, begins_word = tokens = Tokens([], [], [])
        for match in self._words.finditer(text):
            word, at = self._word(match.group()), match.start()
            ids += word.ids
            begins_word += word.begins_word
            for start, end in word.offsets:
                offsets.append((at + start, at + end))
        return tokens

    def _word(self, word: str) -> Tokens:
        return self._remembered(word) if len(word) <= _LONGEST_REMEMBERED else self._encode(word)

    def _encode(self, text: str) -> Tokens:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        begins_word = [a != b for a, b in pairwise([None, *encoding.word_ids])]
        return Tokens(encoding.ids, encoding.offsets, begins_word)


def _goes_by_words(tokenizer: tokenizers.Tokenizer) -> bool:
    return (
        isinstance(tokenizer.normalizer, tokenizers.normalizers.BertNormalizer)
        and tokenizer.normalizer.handle_chinese_chars
        and isinstance(tokenizer.pre_tokenizer, tokenizers.pre_tokenizers.BertPreTokenizer)
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )
