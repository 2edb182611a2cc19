import textwrap
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.text.prose.clauses import Splitter, sentence_spans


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
        ("A heading\r\na short line\r\n\r\nthe end", ["A heading", "a short line", "the end"]),
        ("so good,really...I mean it!😀", ["so good", "really", "I mean it", "😀"]),
        ("At 9 a.m. we met the U.S. team", ["At 9 a.m. we met the U.S. team"]),
        ("见www.example.org/a,b;cd，10：30开会", ["见www.example.org/a,b;cd", "10：30开会"]),
        ("球队赢得比赛 球迷非常高兴", ["球队赢得比赛", "球迷非常高兴"]),
        ("球队 赢得 比赛", ["球队 赢得 比赛"]),
        ("\ufeff😀, ... !", ["😀"]),
        ("Gen. Grant came on Jan. 5. No. 9 left", ["Gen. Grant came on Jan. 5", "No. 9 left"]),
        ("No. I was sad.My dog died", ["No", "I was sad", "My dog died"]),
        ("so sad 😢😢 my dog died, I ❤ it", ["so sad 😢😢", "my dog died", "I ❤ it"]),
        ("我很开心😀因为通过了", ["我很开心😀", "因为通过了"]),
        ("共１，０００元，3：2，2008，2009年", ["共１，０００元", "3：2", "2008", "2009年"]),
        ("（他走了。）《你好，世界》上映", ["（他走了", "《你好，世界》上映"]),
        ("It ended.[1] Then one.—And two", ["It ended", "Then one", "—And two"]),
        ("It broke.<br /><br />I wept<br>Never again", ["It broke", "I wept", "Never again"]),
        ("<p>Tea &amp; jam came <b>cold</b>, sadly</p>", ["Tea &amp; jam came <b>cold", "sadly"]),
        ("He said &quot;go.&quot; I went", ["He said &quot;go", "I went"]),
        ("Good.\n\n> It was found.\n>\n> > It ships", ["Good", "It was found", "It ships"]),
        (
            "1\n0:01,000 --> 0:03,000\nThe bus\nleft\n\n2\n0:03,000 --> 0:05,000\nWe ran",
            ["The bus\nleft", "We ran"],
        ),
        ("菜很快就来了～我很开心~~下次再来～", ["菜很快就来了", "我很开心", "下次再来"]),
        ("等了三～五天，周一～周五，10~20元", ["等了三～五天", "周一～周五", "10~20元"]),
        ("灯坏了．花了３．５元．我很生气", ["灯坏了", "花了３．５元", "我很生气"]),
        ("瑪麗．居禮來了。", ["瑪麗．居禮來了"]),
        ("Ask Ivy.Marsh@example.org by Sat. night.", ["Ask Ivy.Marsh@example.org by Sat. night"]),
        ("He left the U.S. His son wept", ["He left the U.S", "His son wept"]),
        ("The U.K. Treasury paid J. A. Reed", ["The U.K. Treasury paid J. A. Reed"]),
        ("In the U.S., tea (e.g., green) sold", ["In the U.S.", "tea (e.g., green) sold"]),
        ("I sat. then i left Pots Inc. It hurt", ["I sat", "then i left Pots Inc", "It hurt"]),
        ("Come at 9 a.m. Monday, it's 5 ft. tall", ["Come at 9 a.m. Monday", "it's 5 ft. tall"]),
        ("Faults: 1. The lid 2. The spout", ["Faults", "1. The lid", "2. The spout"]),
        ("I had room 1. Ivy had 2. We slept", ["I had room 1", "Ivy had 2", "We slept"]),
        ("", []),
    ],
)
def test_examples(text, clauses):
    assert [text[start:end] for start, end in Splitter().split(text)] == clauses


@pytest.mark.parametrize(
    "sentences",
    [
        ['"Stop!" she cried.', '"It is hot."', "He stopped."],
        ["It was... well, odd . . . I think.", "We left."],
        ["so good!", "we went twice."],
        ["It came (late!) in a box.", "Fine."],
        ["他说：“别怕！”", "她笑了～", "好．"],
    ],
)
def test_sentences_keep_their_quotations_whole(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@pytest.mark.parametrize(
    ("sentence", "width"),
    [
        ("The bus left the station at noon, and nobody waved it off. ", 70),
        ("车在中午离开了车站，没有人送行。", 35),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_hard_wrapping_changes_no_clause(sentence, width, newline):
    def clauses(text):
        return ["".join(text[start:end].split()) for start, end in Splitter().split(text)]

    wrapped = newline.join(["Notice", *textwrap.wrap(sentence * 12, width)])
    assert clauses(wrapped) == ["Notice", *clauses(sentence * 12)]


def test_text_with_no_punctuation_is_cut_at_conjunctions_or_else_evenly():
    text = "she was glad that the bus had come at last because she was cold " * 9
    clauses = [text[start:end] for start, end in Splitter().split(text)]
    assert len(clauses) > 2
    assert all(len(clause) <= 240 for clause in clauses)
    assert all(clause.startswith("because") for clause in clauses[1:])
    assert {end - start for start, end in Splitter().split("好" * 800)} == {100}


@given(st.text() | st.text("ab汉 \n\r,.，。\"'”1:…"))
def test_clauses_are_ordered_and_lose_no_letter_or_digit(text):
    spans = Splitter(longest=20).split(text)
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
    kept = "".join(text[start:end] for start, end in spans)
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))
