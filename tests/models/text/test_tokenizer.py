from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertTokenizer

from ecre_models.text.tokenizer import Tokenizer

PARTS = ["tea", "Tea", "tea 高兴", *"s高兴㐀,éeΣ \n\0\u0301\u200b\u3000"]
NO_MARKUP = st.characters(codec="utf-8", exclude_characters=">&\\")
TEXTS = st.lists(st.sampled_from(PARTS) | NO_MARKUP, max_size=12).map("".join)


def test_a_typed_special_token_stays_text(encoder):
    tokenizer = Tokenizer((encoder / "tokenizer.json").read_text())
    assert tokenizer.ids("[SEP] [CLS]") == tokenizer.ids("[ sep ] [ cls ]")


def test_stored_truncation_and_padding_are_ignored(encoder):
    source = tokenizers.Tokenizer.from_file(str(encoder / "tokenizer.json"))
    source.enable_truncation(8)
    source.enable_padding(length=8)
    tokenizer = Tokenizer(source.to_str())
    assert [len(tokenizer.ids("tea " * count)) for count in (1, 20)] == [1, 20]


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("added", [[], ["tea 高兴"]])
@given(st.lists(st.tuples(TEXTS, st.lists(st.integers(0, 9), max_size=2)), max_size=3))
def test_word_by_word_gives_the_librarys_tokens(lowercase, added, texts_and_prefixes):
    source, ours = both_tokenizers(lowercase, *added)
    ids, places, at = [], [], 0
    for text, prefix in texts_and_prefixes:
        theirs = source.encode(text, add_special_tokens=False)
        assert ours.ids(text) == theirs.ids
        ids.append(prefix + theirs.ids)
        words = zip(theirs.offsets, pairwise([None, *theirs.word_ids]), strict=True)
        places += [(at, at, True)] * len(prefix)
        places += [(at + start, at + end, a != b) for (start, end), (a, b) in words]
        at += len(text) + 1
    tokens = ours.encode(
        [t for t, _ in texts_and_prefixes], [prefix for _, prefix in texts_and_prefixes]
    )
    assert (tokens.ids, list(zip(*tokens[1:], strict=True))) == (ids, places)


def test_more_words_than_are_cached_get_the_same_tokens():
    source, ours = both_tokenizers(True)
    text = " ".join(f"{n},tea" for n in range(70_000))
    assert ours.ids(text) == source.encode(text, add_special_tokens=False).ids


def test_markup_has_no_tokens_and_offsets_are_the_sources():
    _, ours = both_tokenizers(True)
    texts = ["<b>tea</b>&#44;<br />高", "tea", "> te&#97;s"]
    tokens, joined = ours.encode(texts, [[], [], [3]]), " ".join(texts)
    assert tokens.ids == [ours.ids("tea, 高"), ours.ids("tea"), [3, *ours.ids("teas")]]
    assert ours.ids(texts[0]) == tokens.ids[0]
    quoted = [joined[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    assert quoted == ["tea", "&#44;", "高", "tea", "", "te&#97;", "s"]


def test_a_long_stretch_with_no_space_reaches_the_library_in_chunks():
    source, _ = both_tokenizers(True)
    ours, text, lengths = Tokenizer(source.to_str()), "teas," * 9000, []

    def encode(chunk, **options):
        lengths.append(len(chunk))
        return source.encode(chunk, **options)

    ours._tokenizer = SimpleNamespace(encode=encode)
    whole, tokens = source.encode(text, add_special_tokens=False), ours.encode([text])
    assert ours.ids(text) == tokens.ids[0] == whole.ids
    assert list(zip(tokens.starts, tokens.ends, strict=True)) == whole.offsets
    assert max(lengths) <= 10_000


@cache
def both_tokenizers(lowercase, *added):
    words = ["[UNK]", "[CLS]", "[SEP]", "tea", "Tea", "##s", "e", "é", "高", "兴", "高兴", ",", "σ"]
    vocabulary = {word: n for n, word in enumerate(words)}
    source = BertTokenizer(vocab=vocabulary, do_lower_case=lowercase).backend_tokenizer
    source.add_tokens(list(added))
    return source, Tokenizer(source.to_str())
