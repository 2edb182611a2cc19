"""An encoder's tokenizer, set up for users' text."""

import json
import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import regex
import tokenizers
from tokenizers import normalizers, pre_tokenizers

# A letter or digit of a script that puts spaces between words.
_SPACED = r"[^\W_\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]"
INSIDE_WORD = regex.compile(rf"(?<={_SPACED}){_SPACED}")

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
        unknown = getattr(self._tokenizer.model, "unk_token", None) or "<unk>"
        self.unknown = self._tokenizer.token_to_id(unknown)
        self._is_berts = _is_berts(self._tokenizer)
        self._words = _WORD if _goes_by_words(self._tokenizer) else _ALL
        self._remembered = lru_cache(2**16)(self._encode)

    @classmethod
    def adapted(cls, definition: str) -> Self:
        """A pretrained one, made to read as BERT's does: a word is the same wherever it stands.

        Texts are tokenized in parts, and neither their line ends nor their spacing may matter.
        """
        source = tokenizers.Tokenizer.from_str(definition)
        if _is_berts(source):
            return cls(definition)
        visible = normalizers.BertNormalizer(
            handle_chinese_chars=False, strip_accents=False, lowercase=False
        )
        one_space = normalizers.Replace(tokenizers.Regex(" +"), " ")
        steps = [visible, source.normalizer or normalizers.NFC(), one_space, normalizers.Strip()]
        source.normalizer = normalizers.Sequence(steps)
        if isinstance(source.pre_tokenizer, pre_tokenizers.ByteLevel):
            source.pre_tokenizer.add_prefix_space = True
        else:  # SentencePiece has `</s>` among its ordinary pieces.
            apart = pre_tokenizers.Split("<", "isolated")
            source.pre_tokenizer = pre_tokenizers.Sequence([source.pre_tokenizer, apart])
        stored = json.loads(source.to_str())
        for token in stored["added_tokens"]:  # Such as runs of spaces. None may be typed.
            token.update(special=True, normalized=False)
        if "trim_offsets" in stored["post_processor"]:  # It would cut off the first letter.
            stored["post_processor"]["trim_offsets"] = False
        return cls(json.dumps(stored))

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
        if self._is_berts:
            begins_word = [a != b for a, b in pairwise([None, *encoding.word_ids])]
            return Tokens(encoding.ids, encoding.offsets, begins_word)
        # Here a token can be a space, hold the one before it, or be part of a character.
        offsets = [(end - len(text[start:end].lstrip()), end) for start, end in encoding.offsets]
        offsets = [(start, max(end, start + 1)) for start, end in offsets]
        begins_word = [
            before[1] <= start and not INSIDE_WORD.match(text, start)
            for before, (start, _) in pairwise([(0, 0), *offsets])
        ]
        return Tokens(encoding.ids, offsets, begins_word)


def _is_berts(tokenizer: tokenizers.Tokenizer) -> bool:
    return isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)


def _goes_by_words(tokenizer: tokenizers.Tokenizer) -> bool:
    return (
        isinstance(tokenizer.normalizer, normalizers.BertNormalizer)
        and tokenizer.normalizer.handle_chinese_chars
        and _is_berts(tokenizer)
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )
