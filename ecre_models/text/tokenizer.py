"""An encoder's tokenizer, set up for users' text."""

import json
import re
from array import array
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise, repeat
from struct import Struct
from typing import NamedTuple, Self

import numpy as np
import regex
import tokenizers
from tokenizers import normalizers, pre_tokenizers

from ecre_models.text.markup import PlainText, plain_words

SPACED_LETTER = r"[^\W_\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]"
"""A letter or digit of a script that puts spaces between words."""

INSIDE_WORD = regex.compile(rf"(?<={SPACED_LETTER}){SPACED_LETTER}")

_WORD = re.compile(r"[\u4e00-\u9fff]|[^ \u4e00-\u9fff]+ *| +")
"""No token of BERT's crosses a space, or the edge of a common Chinese character."""

_ALL = re.compile(".+", re.DOTALL)

_CHUNK = re.compile(r".{1,10000}\Z|.{1,10000}(?=\s)|.{1,10000}(?=\W)|.{1,10000}", re.DOTALL)
"""The library needs up to a kilobyte for each token of a call, so it gets a long stretch in chunks.
A chunk ends before a space if it can, or else before punctuation."""

_ROW = Struct("4i")
"""A token's id, how far it starts after the row before, its length, and whether it begins a word.
No row depends on where its word stands, so a text's rows are those of its words, joined."""

_END_OF_WORD, _END_OF_TEXT = -1, -2
"""These stand in place of an id, in a row that is no token and only moves the offset ahead."""

_LAST_ROW = _ROW.pack(_END_OF_TEXT, 1, 0, False)
_LONGEST_CACHED_WORD, _MOST_CACHED_WORDS = 20, 2**16

_Word = tuple[list[int], bytes]
"""A word's token ids and its `_ROW`s. The rows are empty until its offsets have been asked for."""

_UNSEEN: _Word = [], b""


class Tokens(NamedTuple):
    """The tokens of several texts, without special tokens."""

    ids: list[list[int]]
    """The ids of each text's tokens. The other fields are flat, and run through all the texts."""

    starts: Sequence[int]
    ends: Sequence[int]
    """Starts and ends are offsets into the texts, joined with one character between each two."""

    begins_word: bytes


class Tokenizer:
    """A Hugging Face tokenizer that never pads or truncates, and reads a typed `[SEP]` as text.

    It reads a text's plain words, without any markup, and gives offsets into the text as it is.
    It caches the tokens of recent words, which is several times faster than the library.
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
        self._is_bert_tokenizer = _is_bert_tokenizer(self._tokenizer)
        self._words = _WORD if _goes_by_words(self._tokenizer) else _ALL
        self._cache: dict[str, _Word] = {}

    @classmethod
    def adapted(cls, definition: str) -> Self:
        """Return a pretrained tokenizer, changed to read a word the same wherever it stands.

        Texts are tokenized in parts, and neither their line ends nor their spacing may matter.
        """
        source = tokenizers.Tokenizer.from_str(definition)
        if _is_bert_tokenizer(source):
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
        for token in stored["added_tokens"]:  # Users' text may match none, even a run of spaces.
            token.update(special=True, normalized=False)
        if "trim_offsets" in stored["post_processor"]:  # It would cut off the first letter.
            stored["post_processor"]["trim_offsets"] = False
        return cls(json.dumps(stored))

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.definition,)

    def ids(self, text: str, replacements: Mapping[int, str] | None = None) -> list[int]:
        """Return a text's tokens. `replacements` are made in its plain words, by `translate`."""
        text = plain_words(text)
        if replacements:
            text = text.translate(replacements)
        ids: list[int] = []
        cache = self._cache
        for word in self._words.findall(text):
            ids += (cache.get(word) or self._tokenize(word, with_rows=False))[0]
        return ids

    def encode(self, texts: Sequence[str], prefixes: Sequence[Sequence[int]] = ()) -> Tokens:
        """Return the tokens of several texts, with their offsets.

        Each text may have a prefix: token ids to put before it, which stand for none of its
        characters.
        """
        plains = list(map(PlainText, texts))
        tokens = self._encode([plain.text for plain in plains], prefixes)
        if any(plain.has_markup for plain in plains):
            return _with_source_offsets(tokens, texts, plains)
        return tokens

    def _encode(self, texts: Sequence[str], prefixes: Sequence[Sequence[int]]) -> Tokens:
        parts: list[bytes] = []
        cache = self._cache
        for text, prefix in zip(texts, prefixes or repeat(()), strict=False):
            for token in prefix:
                parts.append(_ROW.pack(token, 0, 0, True))
            for word in self._words.findall(text):
                _, rows = cache.get(word, _UNSEEN)
                parts.append(rows or self._tokenize(word, with_rows=True)[1])
            parts.append(_LAST_ROW)
        ids, steps, lengths, begins_word = np.frombuffer(b"".join(parts), np.intc).reshape(-1, 4).T
        is_token = ids >= 0
        flat, stops = ids[is_token].tolist(), is_token.cumsum()[ids == _END_OF_TEXT].tolist()
        starts = steps.cumsum()[is_token]
        return Tokens(
            [flat[start:stop] for start, stop in pairwise([0, *stops])],
            array("q", starts.tobytes()),
            array("q", (starts + lengths[is_token]).tobytes()),
            begins_word[is_token].astype(bool).tobytes(),
        )

    def _tokenize(self, word: str, *, with_rows: bool) -> _Word:
        """Tokenize a word with the library, and cache the result unless the word is long."""
        ids: list[int] = []
        chunk_rows: list[bytes] = []
        for chunk in _CHUNK.findall(word):
            encoding = self._tokenizer.encode(chunk, add_special_tokens=False)
            ids += encoding.ids
            if with_rows:
                chunk_rows.append(self._rows(chunk, encoding))
        rows = b"".join(chunk_rows)
        if len(word) <= _LONGEST_CACHED_WORD:
            if len(self._cache) >= _MOST_CACHED_WORDS:
                self._cache.clear()
            self._cache[word] = ids, rows
        return ids, rows

    def _rows(self, word: str, encoding: tokenizers.Encoding) -> bytes:
        """Return a `_ROW` for each of a word's tokens, and one that steps to the word's end."""
        offsets = encoding.offsets
        if self._is_bert_tokenizer:
            begins_word = [a != b for a, b in pairwise([None, *encoding.word_ids])]
        else:  # Here a token can be a space, hold the one before it, or be part of a character.
            offsets = [(end - len(word[start:end].lstrip()), end) for start, end in offsets]
            offsets = [(start, max(end, start + 1)) for start, end in offsets]
            begins_word = [
                before[1] <= start and not INSIDE_WORD.match(word, start)
                for before, (start, _) in pairwise([(0, 0), *offsets])
            ]
        steps = [b - a for a, b in pairwise([0, *(start for start, _ in offsets), len(word)])]
        lengths = [end - start for start, end in offsets]
        rows = map(_ROW.pack, encoding.ids, steps, lengths, begins_word)
        return b"".join([*rows, _ROW.pack(_END_OF_WORD, steps[-1], 0, False)])


def _with_source_offsets(tokens: Tokens, texts: Sequence[str], plains: list[PlainText]) -> Tokens:
    """Turn the tokens' offsets into the plain texts into offsets into the texts as they are."""
    starts, ends = array("q"), array("q")
    plain_spans = zip(tokens.starts, tokens.ends, strict=True)
    origin = plain_origin = 0
    for text, plain, ids in zip(texts, plains, tokens.ids, strict=True):
        for start, end in islice(plain_spans, len(ids)):
            is_prefix = start == end
            span = (
                (0, 0) if is_prefix else plain.source_span(start - plain_origin, end - plain_origin)
            )
            starts.append(origin + span[0])
            ends.append(origin + span[1])
        origin += len(text) + 1
        plain_origin += len(plain.text) + 1
    return tokens._replace(starts=starts, ends=ends)


def _is_bert_tokenizer(tokenizer: tokenizers.Tokenizer) -> bool:
    return isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)


def _goes_by_words(tokenizer: tokenizers.Tokenizer) -> bool:
    """Return whether tokenizing a text word by word gives the same tokens as in one call."""
    return (
        isinstance(tokenizer.normalizer, normalizers.BertNormalizer)
        and tokenizer.normalizer.handle_chinese_chars
        and _is_bert_tokenizer(tokenizer)
        and all(token.special for token in tokenizer.get_added_tokens_decoder().values())
    )
