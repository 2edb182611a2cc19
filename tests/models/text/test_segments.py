import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import Rejected
from ecre_models.text.markup import plain_words
from ecre_models.text.prose.clauses import Splitter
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
        "Note: one.\nTip: two.\nNote: three.",
        "Pros: cheap\nCons: it broke, and I was furious",
        "Flour: one cup.\nMilk: two.\nStir it.\nBake it.\nEat it.",
        "He said: go.\nShe said: no.\nHe said: please.",
        "Background: she was glad, as she won.\nResults: he was sad.",
        "记者了解到：他走了。\n警方提醒：小心。",
        "We met at 10:30\nand left at 11:45",
        "他说：走吧。\n她说：不。\n他说：好。",
    ],
)
def test_prose_is_no_transcript(text):
    assert turns(text=text) == []


@pytest.mark.parametrize(
    "line",
    [
        "[00:01] {}: hello",
        "00:01:02.500 {}：hello",
        "{} (1:02:03): hello",
        "{} 10:30: hello",
        "[31/12/26, 10:03 AM] {}: hello",
        "31.12.26, 10:03 - {}: hello",
        "00:01 --> 00:04 {}: 10:30 suits me",
        "\u200e[2026-03-12T10:15:32Z] {}: hello",
        "2026年3月12日 10:15 {}：hello",
        "{} (Mar 12, 10:15 AM): hello",
        "{} 2026-03-12 10:15:32\r\nhello",
        "{}  0:03\nhello",
        "**{}:** hello",
        "- **{}**: hello",
        ">> {}: hello",
    ],
)
def test_timestamps_are_no_part_of_a_name(line):
    names = ["Speaker 1", "Head of\u00a0Sales", "主持人", "user_7"]
    found = turns(text="\n".join(line.format(name) for name in names))
    assert [speaker for speaker, _ in found] == names
    assert all(turn.startswith(speaker) for speaker, turn in found)


def test_turns_may_run_over_many_lines():
    written = [
        ("Host", "Host:\nthe list is\nas follows: tea\nand milk"),
        ("Guest", "Guest: thanks\nfor that\nNote: no sugar"),
        ("Host", "Host: that\nis\nall"),
    ]
    assert turns(text="\n\n".join(turn for _, turn in written)) == written


def test_a_subtitles_timing_is_nobodys_words():
    cue = "{}\r\n00:00:01,000 --> 00:00:02,500\r\n{}\r\n\r\n"
    text = cue.format(1, "Host: tea") + cue.format(2, "Guest: no")
    assert turns(text=text) == [("Host", "Host: tea"), ("Guest", "Guest: no")]


def test_an_aside_or_a_sentence_with_a_colon_is_no_new_speaker():
    text = "Host: tea\nSaid: no\nThere was only one problem: milk\nHost (laughing): oh\nQ (2): hm"
    assert [speaker for speaker, _ in turns(text=text)] == ["Host", "Said", "Host", "Q (2)"]


def test_both_forms_of_turns_read_the_same():
    expected = [("Host", "Host: hello: there")]
    assert turns(turns=["Host: hello: there"]) == expected
    assert turns(turns=[{"speaker": "Host", "text": "hello: there"}]) == expected


@pytest.mark.parametrize(
    "turn",
    [
        {"role": "Host", "content": "tea"},
        {"name": "Host", "role": "user", "text": "tea"},
        {"from": "Host", "value": "tea"},
        {"Speaker_Name": "Host", "Utterance": "tea"},
        {"speaker": None, "text": None, "role": "Host", "content": "tea"},
        {"author": {"id": 7, "name": "Host"}, "content": [{"type": "text", "text": "tea"}]},
    ],
)
def test_turns_may_have_other_keys(turn):
    assert turns(turns=[turn]) == [("Host", "Host: tea")]


@pytest.mark.parametrize("line", ["<b>Host:</b> tea", "[10:00] <Host> tea", "<v Host>tea"])
def test_a_turn_that_is_a_line_may_have_another_layout(line):
    [turn] = turns_of(Document(turns=[line]))
    assert (turn.speaker, plain_words(turn.words().text).strip()) == ("Host", "tea")


def test_a_speaker_may_be_a_number_but_a_turn_needs_words():
    assert turns(turns=[{"speaker": 0, "text": "tea"}]) == [("Speaker 0", "Speaker 0: tea")]
    with pytest.raises(Rejected, match=r"turns\.0\.text"):
        turns(turns=[{"speaker": "Host", "said": "tea"}])


TRANSCRIPT = "Host: Look: tea, at last\nGuest: no\nHost: yes"


@pytest.mark.parametrize(
    "beside",
    [
        {"turns": ["Look: tea, at last", "no", "yes"]},
        {"turns": [{"text": "Look: tea, at last"}, {"text": "no"}, {"speaker": "", "text": "yes"}]},
        {"turns": ["something else"]},
        {"turns": ["look: tea, at last", "nope"]},
        {"clauses": ["tea", "at last", "no"]},
    ],
)
def test_a_transcript_keeps_its_speakers_beside_other_columns(beside):
    assert turns_of(Document(text=TRANSCRIPT, **beside)) == turns_of(Document(text=TRANSCRIPT))


@pytest.mark.parametrize("column", ["turns", "clauses"])
def test_given_parts_keep_their_indexes_and_get_their_speakers(column):
    document = Document(text=TRANSCRIPT, **{column: ["tea", "at last", "no", "absent"]})
    assert [
        (part.speaker, part.words().text.strip()) for part in clauses_of(document, Splitter())
    ] == [
        ("Host", "tea"),
        ("Host", "at last"),
        ("Guest", "no"),
        (None, "absent"),
    ]


def test_reworded_turns_get_their_speakers_by_position():
    assert turns(text=TRANSCRIPT, turns=["Tea!", "No.", "Yes."]) == [
        ("Host", "Host: Tea!"),
        ("Guest", "Guest: No."),
        ("Host", "Host: Yes."),
    ]


def test_only_a_speaker_of_the_transcript_is_a_name_in_a_reworded_turn():
    assert turns(text=TRANSCRIPT, turns=["look: tea", "guest: No.", "Yes."]) == [
        ("Host", "Host: look: tea"),
        ("guest", "guest: No."),
        ("Host", "Host: Yes."),
    ]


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
    assert list(filter(str.isalpha, kept)) == list(filter(str.isalpha, text))
