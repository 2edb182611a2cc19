import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.text.markup import PlainText, plain_words


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("Cold.<br /><BR>Wet.&lt;br /&gt;Dark.", "Cold. Wet. Dark."),
        ('<p class="a">I <i>hate</i>d <a href="/x?a=1&b=2">it</a></p>', "I hated it"),
        ("a<!-- no -->b<style>p > i {}</style>c<script>if (a<b) go()</script>", "abc"),
        ("tea &amp; jam &amp;amp; I&#39;m&nbsp;in &#x1F622; &lt;3", "tea & jam & I'm in 😢 <3"),
        ("WEBVTT\nKind: captions\n\nNOTE no speech", ""),
        ("&lt;b&gt; is bold", "<b> is bold"),
        ("> one\n>> two\n>\n&gt; three", "one two three"),
        ("one\\\\n\\\\ntwo\\nThree", "one two Three"),
        ("7\n00:00:01,000 --> 00:00:02,000\n{\\an8}<00:00:01.500><c>go</c>", "go"),
    ],
)
def test_markup_is_left_out(source, words):
    assert " ".join(plain_words(source).split()) == words


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d",
        "R&D; AT&T",
        "great idea </s>",
        ">50% left\n>:(",
        "C:\\new",
        "<ivy> hi",
        "a --> b",
    ],
)
def test_text_that_only_looks_like_markup_stays(text):
    assert plain_words(text) == text


@given(st.lists(st.sampled_from(["x", "y ", "好", "&amp;", "<i>", "<br>", "\n> "])).map("".join))
def test_each_character_leads_back_to_its_source(source):
    plain = PlainText(source)
    for offset, character in enumerate(plain.text):
        quoted = source[slice(*plain.source_span(offset, offset + 1))]
        assert quoted in {"&": ["&amp;"], "\n": ["\n", "<br>"]}.get(character, [character])
