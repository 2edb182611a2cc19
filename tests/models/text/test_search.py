import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.names.search import PhraseIndex, VerbatimFinder
from ecre_models.text.segments import Segment

PHRASES = st.lists(st.sampled_from(["a", "b", "ab", "A"]), min_size=1, max_size=3).map(" ".join)


def mentions(text, name):
    return [text[slice(*m.span)] for m in MentionFinder([Segment(text, 0)]).of_name(name)]


@pytest.mark.parametrize("name", ["Zoë Müller", "한국", "ガラス"])
@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
@pytest.mark.parametrize("name_form", ["NFC", "NFD"])
def test_the_unicode_form_does_not_matter(name, text_form, name_form):
    written = unicodedata.normalize(text_form, name)
    assert mentions(f"é, {written}!", unicodedata.normalize(name_form, name)) == [written]


@pytest.mark.parametrize(
    ("text", "name", "found"),
    [
        ("Zoë and Zoe", "Zoe", ["Zoe"]),
        ("teapot, tea, Tea", "tea", ["tea"]),
        ("O’CLOCK", "o'clock", ["O’CLOCK"]),
        ("Ivy\n> Marsh", "Ivy Marsh", ["Ivy\n> Marsh"]),
        ("<b>Pots &amp; Co</b>", "Pots & Co", ["Pots &amp; Co"]),
        ('<a href="Ivy">Tom</a>', "Ivy", []),
        ("哈哈哈", "哈哈", ["哈哈"]),
    ],
)
def test_a_name_is_found_in_the_plain_words(text, name, found):
    assert mentions(text, name) == found


@given(st.lists(PHRASES, max_size=30).map(" ".join), st.lists(PHRASES, max_size=5))
def test_the_index_finds_what_a_scan_finds(text, phrases):
    index = PhraseIndex(text)
    for phrase in phrases:
        scan = re.finditer(rf"(?i)(?=\b({phrase})\b)", text)
        assert index.find(phrase) == [match.span(1) for match in scan]


def test_a_quotation_is_found_far_ahead_but_only_verbatim_and_never_behind():
    text = "so cold. " + "tea " * 5000 + "So cold. so cold."
    finder = VerbatimFinder(text)
    assert finder.find("so cold.", 1) == len(text) - len("so cold.")
    assert finder.find("SO COLD.", 1) is None
