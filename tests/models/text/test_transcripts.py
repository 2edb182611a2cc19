import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.text.prose.clauses import Splitter
from ecre_models.text.segments import clauses_of, turns_of

ENGLISH = [
    ("Ivy Marsh", "Is the kiln still warm?"),
    ("Tom Reed", "Yes, and that worries me."),
    ("Ivy Marsh", "I will open the vents."),
]
CHINESE = [("小丙", "窑还热吗？"), ("小丁", "我有点担心。"), ("小丙", "我去开窗。")]
CUE = "00:00:0{n}.000 --> 00:00:0{n}.900"


def read(text):
    turns = turns_of(Document(text=text))
    assert [text[turn.start : turn.end] for turn in turns] == [turn.text for turn in turns]
    return [(turn.speaker, " ".join(turn.words().text.split())) for turn in turns]


def written(layout, turns):
    return "".join(layout.format(n=n, name=a, words=b) for n, (a, b) in enumerate(turns, 1))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n  "])
@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("WEBVTT\n\n", "5f2c-9e/{n}-0\n" + CUE + "\n<v {name}>{words}</v>\n\n"),
        ("\ufeffWEBVTT - kiln\nKind: captions\n\n", CUE + "\n<v.loud {name}><i>{words}</i>\n\n"),
        ("WEBVTT\n\nNOTE by: nobody\n\n", CUE + " position:50% align:middle\n{name}: {words}\n\n"),
        ("WEBVTT\n\n", "opening part\n" + CUE + " line:0\n{name}: {words}\n\n"),
        ("", "{n}\n00:00:0{n},000 --> 00:00:0{n},900\n- {name}: {words}\n\n"),
        ("", "0:0:{n}.0 --> 0:0:{n}.250\n{name}\n{words}\n"),
        ("", "[00:0{n}.000 --> 00:0{n}.900]  {name}: {words}\n"),
        ("", "09:00:0{n}\t From {name} : {words}\n"),
        ("", "09:00:0{n} From  {name}  to  Everyone:\n\t{words}\n"),
        ("", "[{name}] 10:00:0{n}\n{words}\n\n"),
        ("", "{name}, [04.05.21 10:0{n}]\n{words}\n\n"),
        ("", "{name} — Today at 10:0{n} AM\n{words}\n"),
        ("", "{name}  [10:0{n} AM]\n{words}\n"),
        ("", "4/5/21, 11:5{n} a.m. - {name}: {words}\n"),
        ("", "4/5/21, 1:5{n}\u202fp.\u00a0m. - {name}: {words}\n"),
        ("", "[4/5/21, 1:50:0{n}\u202fPM] {name}: {words}\n"),
        ("", "2022-05-04 10:00:0{n} {name}(10{n})\n{words}\n\n"),
        ("", "{name}\n{words}\n"),
        ("", "{name} -- Head of Glazing\n\n{words}\n\n"),
        ("", "{name}\nChief Financial Officer\n{words}\n"),
        ("", "[{name}] {words}\n"),
        ("", "<p><b>{name}:</b> {words}</p>"),
        ("", "> {name}: {words}\n"),
    ],
)
def test_each_layout_gives_the_same_turns(header, layout, newline):
    text = (header + written(layout, ENGLISH)).replace("\n", newline)
    assert read(text) == ENGLISH


@pytest.mark.parametrize(
    "layout",
    [
        "[2022/5/4 下午12:0{n}:01] {name}: {words}\n",
        "2022-05-04 10:0{n}:00 {name}\n{words}\n\n",
        "2022/5/4 上午 9:0{n}:00 【管理员】{name}<a@example.org>\n{words}\n\n",
        "【{name}】{words}\n",
    ],
)
def test_chinese_layouts(layout):
    assert read(written(layout, CHINESE)) == CHINESE


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("{name}\n{words}\n\n", ["IVY MARSH", "TOM"]),
        ("  {name}. {words}\n", ["Mr. McREED of Ohio", "The SPEAKER pro tempore"]),
        ("{name}. {words}\n", ["Ms. Marsh", "The Chairman"]),
        ("{name}.\n{words}\n\n", ["IVY", "FIRST POTTER"]),
        ("{name}. {words}\n", ["Q", "A"]),
        ("[10:0{n}] <{name}> {words}\n", ["ivy", "mark"]),
        ("<{name}> {words}\n", ["ivy_", "b"]),
        ("09:00:0{n} {name}: {words}\n", ["Ivy", "Tom Reed (he/him) East Works / Night Shift"]),
        ("{name}: {words}\n", ["Support agent", "Male caller"]),
    ],
)
def test_layouts_with_their_own_kind_of_name(layout, names):
    turns = [(names[n % 2], words) for n, (_, words) in enumerate(ENGLISH)]
    assert read(written(layout, turns)) == turns


def test_the_model_reads_every_layout_alike():
    for layout in ("{name}\n{words}\n", "<v {name}>{words}\n", "{name} (0:0{n}): {words}\n"):
        turns = turns_of(Document(text=written(layout, ENGLISH)))
        assert [turn.model_text for turn in turns] == [f"{a}: {b}" for a, b in ENGLISH]


def test_irc_has_addressees_actions_and_notices():
    text = textwrap.dedent("""\
        --- Log opened Tue May 04
        10:00 <@ivy> tom: the kiln is cold
        10:01 -!- kim [kim@example.org] has joined #pots
        10:02 < tom> ivy: oh no
        10:03  * ivy sighs""")
    assert read(text) == [("ivy", "tom: the kiln is cold"), ("tom", "ivy: oh no"), ("ivy", "sighs")]


def test_a_chats_notices_are_nobodys_words():
    text = textwrap.dedent("""\
        04.05.2021, 10:00 - Messages and calls are end-to-end encrypted.
        04.05.2021, 10:00 - Ivy: The kiln is cold
        and so am I
        04.05.2021, 10:01 - Kim left
        04.05.2021, 10:01 - Tom changed the subject to "Plan: B"
        [04.05.2021, 10:01:30] Pots: \u200eTom added Kim
        04.05.2021, 10:02 - Tom: Oh no""")
    assert read(text) == [("Ivy", "The kiln is cold and so am I"), ("Tom", "Oh no")]


def test_a_timed_line_with_no_name_is_speech_and_no_notice():
    text = "00:01 Ivy: It is cold\n00:05 and dark\n00:09 Tom: Yes"
    assert read(text) == [("Ivy", "It is cold 00:05 and dark"), ("Tom", "Yes")]


def test_a_speaker_goes_on_through_subtitles_with_no_name():
    cues = [("", "<v Ivy>It is cold"), ("", "and dark.")]
    assert read(written(CUE + "\n{words}\n\n", cues)) == [
        ("Ivy", w) for w in ("It is cold", "and dark.")
    ]


@pytest.mark.parametrize("header", ["", "WEBVTT\n\n00:01.000 --> 00:02.000\n"])
@pytest.mark.parametrize(
    "cue",
    [
        "- <v Ada>Hi Bob.</v>\n- <v Bob>Hi Mum.</v>",
        "<v Ada>Hi Bob.\n-<v.loud Bob>Hi Mum.",
        "<v Ada>Hi Bob. <v Bob>Hi Mum.",
        "<v Ada>Hi Bob.<v Bob>Hi Mum.",
        "- <v Ada>Hi Bob.</v> - <v Bob>Hi Mum.</v>",
    ],
)
def test_a_voice_may_follow_a_dash_or_another_voice(header, cue):
    assert read(header + cue) == [("Ada", "Hi Bob."), ("Bob", "Hi Mum.")]


def test_a_screenplays_action_is_nobodys_words():
    text = "INT. SHED - DAY\n\nIVY\n(tired)\nIt is cold.\n\nTom comes in.\n\nTOM (O.S.)\nNO"
    assert read(text) == [
        (None, "INT. SHED - DAY"),
        ("IVY", "(tired) It is cold."),
        (None, "Tom comes in."),
        ("TOM", "NO"),
    ]


@pytest.mark.parametrize("layout", ["{name}: {words}\n", "{name}\n{words}\n", "[{name}] {words}\n"])
@pytest.mark.parametrize(
    "names",
    [
        ["Jones", "Price", "Smith", "Price"],
        ["Interviewer", "Subject"] * 2,
        ["Editor", "Author"] * 2,
    ],
)
def test_a_speaker_may_be_named_like_a_heading(layout, names):
    words = ["Who is he?", "He is my brother.", "Really?", "Yes he is.", "I see.", "Good."]
    turns = list(zip([*names, *names[:2]], words, strict=True))
    assert read(written(layout, turns)) == turns


def test_a_heading_that_recurs_in_a_conversation_is_no_speaker():
    note = ("Note", "The tape stops.")
    text = written("{name}: {words}\n", [*ENGLISH, note, *ENGLISH, note])
    assert {speaker for speaker, _ in read(text)} == {"Ivy Marsh", "Tom Reed"}


def test_a_one_word_answer_is_no_name():
    turns = [*ENGLISH, ("Tom Reed", "Thanks"), ("Ivy Marsh", "You are welcome.")]
    assert read(written("{name}\n{words}\n", turns)) == turns


@pytest.mark.parametrize(
    "text",
    [
        "優點：房間很大。\n缺點：太吵了。",
        "環境：很安靜。\n服務：太慢了。\n口味：不錯。",
        "点了三个菜。\n白切鸡：很嫩。\n炒河粉：太油。\n双皮奶：好吃。",
        "The pot: a jug\nFiring time: a day\nThe pot: a bowl\nFiring time: two days",
        "What we took:\n- Tent: leaked at once\n- Stove: fine",
        "Pros: light\nCons: loud\nScreen: bright\nCamera: poor",
        "Use it so:\n.. code:: python\ndef fire():\n    pass\n.. code:: python\nelse:",
        "Food: I loved it.\nService: We waited.\nFood: My soup was cold.\nService: I left.",
        "Pros: I love it.\nCons: Why so loud?\nPros: My son likes it.\nCons: You pay a lot.",
        "Problem: Why is it dark?\nSolution: You plug it in.\nProblem: Is it hot?\nSolution: Wait.",
        "Take x <v and y> 0.\nThen stop.",
        "1. Speed: good\n2. Noise: bad",
        "# Kiln: a guide\nIt is hot.\n## Safety: first steps\nWear gloves.",
        "Early Life\nI grew up by the sea.\nLater Years\nWe moved inland.\nLast Days\nI rested.",
        "Ingredients\nUse my eggs.\nMethod\nBeat.\nIngredients\nYou need milk.\nMethod\nStir.",
        "North Wing\nIt has six rooms.\nSouth Wing\nIt has two.\nNorth Wing\nIt was rebuilt.",
        "Done Today\n- I fired it.\nStill Open\n- We need clay.\nDone Today\n- I glazed it.",
        "CHAPTER ONE\nI woke early.\n\nTHE STORM\nWe ran.\n\nCHAPTER TWO\nI slept.",
        "[INFO] It started.\n[WARN] It is slow.\n[INFO] It stopped.",
        "<file> is the input\nIt must exist.\nIt is read once.\nSo it goes.\n<dir> is the output",
        "Opening 10:00\nLunch 12:30\nClosing 16:00",
        "10:00 Opening\nThe mayor speaks.\n12:30 Lunch\nSoup is served.",
        "From: Ivy\nSent: Monday\nTo: Tom\nSubject: kiln\n\nIt is cold.",
        "1\n00:00:01,000 --> 00:00:02,000\nGood Morning\nto you all\n\n"
        "2\n00:00:02,000 --> 00:00:03,000\nIt is cold.\n",
    ],
)
def test_prose_with_headings_and_lists_stays_prose(text):
    assert read(text) == []


PARTS = [
    *(
        "Ivy",
        "TOM",
        "小丙",
        ": ",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "Is it you?",
        "10:00:01",
        ". ",
        "[",
        "]",
    ),
    *(
        "<v Ivy>",
        "</v>",
        "<ivy> ",
        "<br>",
        "<b>",
        "&amp;",
        "> ",
        "0:01 --> 0:02\n",
        "INT. ",
        "From ",
    ),
]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_segments_are_in_order_and_quote_the_text(text):
    position = 0
    for segment in clauses_of(Document(text=text), Splitter()):
        assert position <= segment.start < segment.end
        assert text[segment.start : segment.end] == segment.text
        assert segment.label_length <= len(segment.text)
        position = segment.end
