from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.text.clauses import Splitter


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("下雨了，她很难过。他说：“别怕！”", ["下雨了", "她很难过", "他说", "别怕"]),
        ("下雨了,她很难过\n走吧……好", ["下雨了", "她很难过", "走吧", "好"]),
        ("茶、咖啡都有", ["茶、咖啡都有"]),
        ('It rained; she said, "Go!" Why?', ["It rained", "she said", "Go", "Why"]),
        ("It cost 1,200.50 at 10:30. Fine", ["It cost 1,200.50 at 10:30", "Fine"]),
        ("See https://example.org/a?b=1, then go.", ["See https://example.org/a?b=1", "then go"]),
        ("The Dr. came... So did I. Good", ["The Dr. came", "So did I", "Good"]),
        ("a wrapped\r\nline\r\n\r\nnew one", ["a wrapped\r\nline", "new one"]),
        ("\ufeff😀, ... !", ["😀"]),
        ("", []),
    ],
)
def test_examples(text, clauses):
    assert [text[start:end] for start, end in Splitter().split(text)] == clauses


@given(st.text() | st.text("ab汉 \n\r,.，。\"'”1:…"))
def test_clauses_are_ordered_and_lose_no_letter_or_digit(text):
    spans = Splitter().split(text)
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
    kept = "".join(text[start:end] for start, end in spans)
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))
