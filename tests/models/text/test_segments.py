import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.records import Document
from ecre_models.text.clauses import Splitter
from ecre_models.text.segments import Segment, clauses_of, turns_of


def turns(**row):
    return [(turn.speaker, turn.text) for turn in turns_of(Document.from_row(row))]


def test_a_transcript_is_read_as_turns():
    text = "Monday\r\nSpeaker 1: Hello,\r\nare you there?\r\n\r\n店员：在。\r\nSpeaker 1:Good"
    assert turns(text=text) == [
        (None, "Monday"),
        ("Speaker 1", "Speaker 1: Hello,\r\nare you there?"),
        ("店员", "店员：在。"),
        ("Speaker 1", "Speaker 1:Good"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "It rained.\nNote: bring a coat.",
        "Note: one.\nNote: two.",
        "At 10:30 it rained.\nBy 11:45 it stopped.",
        "See https://example.org\nOr http://example.com",
        "Note: one.\nTip: two.\nIt rained.\nIt stopped.\nWe left.",
    ],
)
def test_prose_is_no_transcript(text):
    assert turns(text=text) == []


def test_both_forms_of_turns_read_the_same():
    expected = [("Host", "Host: hello: there")]
    assert turns(turns=["Host: hello: there"]) == expected
    assert turns(turns=[{"speaker": "Host", "text": "hello: there"}]) == expected


def test_given_clauses_have_offsets_only_in_a_text():
    assert clauses_of(Document(clauses=["a, b"]), Splitter()) == [Segment("a, b")]
    both = Document(text="no, no, yes", clauses=["no", "no", "maybe", "yes"])
    assert [clause.start for clause in clauses_of(both, Splitter())] == [0, 4, None, 8]


@given(st.lists(st.sampled_from(["A: ", "B：", "\n", "\r\n", " ", "，"]) | st.text(max_size=4)))
def test_offsets_quote_the_text(parts):
    text = "".join(parts)
    clauses = clauses_of(Document(text=text), Splitter())
    assert [text[clause.start : clause.end] for clause in clauses] == [c.text for c in clauses]
    kept = "".join(clause.text for clause in clauses)
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))
