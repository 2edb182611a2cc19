"""Label Studio's exports as its releases and settings really write them, and `no_relation`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.errors import InputError
from ecre_models.tasks.registry import TASKS
from ray_jobs.io.label_studio.regions import Region, RegionLocator
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location
from tests import tiny

RELATIONS = TASKS["relations"]
TEXT = "Ada Stone works for Ben Moss."


def region(name, start, end, quote="", tags=("PER",), kind="labels", **more):
    value = {"start": start, "end": end, "text": quote, kind: list(tags), **more}
    return {"id": name, "type": kind, "to_name": "text", "value": value}


def relation(label="works_for"):
    return {"type": "relation", "from_id": "x", "to_id": "y", "labels": [label] if label else []}


def task(text, *results, field="text", **data):
    return {"data": {field: text, **data}, "annotations": [{"result": list(results)}]}


ADA, BEN = region("x", 0, 9, "Ada Stone"), region("y", 20, 28, "Ben Moss")
UNQUOTED = region("x", 0, 9), region("y", 20, 28), relation()


@pytest.fixture
def read(tmp_path):
    def documents(*tasks, of=RELATIONS, encoding="utf-8"):
        (tmp_path / "export.json").write_text(json.dumps(tasks, ensure_ascii=False), encoding)
        return Labelled.read(Location.parse(tmp_path / "export.json"), of).documents

    return documents


def arguments(document):
    [relation] = document.relations
    spans = relation.subject_span, relation.object_span
    assert [document.text[slice(*span)] for span in spans] == [relation.subject, relation.object]
    assert {(one.start, one.end) for one in document.mentions if one.type} == set(spans)
    return relation.subject, relation.object


@pytest.mark.parametrize(
    ("text", "first", "second", "subject"),
    [
        (TEXT, (0, 9, ""), (20, 28, None), "Ada Stone"),
        (
            "Ada  Stone works for Ben Moss.",
            (0, 10, "Ada Stone"),
            (21, 29, "Ben Moss"),
            "Ada  Stone",
        ),
        ("Ada\xa0Stone works for Ben Moss.", (0, 9, "Ada Stone"), (19, 28, ""), "Ada\xa0Stone"),
        (f"🙂 {TEXT}", (3, 12, "Ada Stone"), (23, 31, "Ben Moss"), "Ada Stone"),
        (f"🙂 {TEXT}", (2, 11, "Ada Stone"), (23, 31, "Ben Moss"), "Ada Stone"),
        (f"🙂 {TEXT}", (3, 12, ""), (23, 31, ""), "Ada Stone"),
        (f"🙂 {TEXT}", (2, 11, ""), (22, 30, ""), "Ada Stone"),
        ("Ada\r\nStone met Ben Moss.", (0, 10, r"Ada\n\nStone"), (15, 23, ""), "Ada\r\nStone"),
        ("Ada\r\nStone met Ben Moss.", (0, 9, r"Ada\nStone"), (14, 22, ""), "Ada\r\nStone"),
    ],
)
def test_regions_land_on_the_words_that_were_marked(read, text, first, second, subject):
    [document] = read(task(text, region("x", *first), region("y", *second), relation()))
    assert arguments(document) == (subject, "Ben Moss")


def test_a_task_with_no_quotes_counts_as_the_rest_of_the_export_does(read):
    unquoted = task("🙂张三认识李四吗", region("x", 2, 4), region("y", 6, 8), relation())
    quoted = task(f"🙂 {TEXT}", region("x", 3, 12, "Ada Stone"), region("y", 23, 31), relation())
    assert arguments(read(unquoted, quoted)[0]) == ("张三", "李四")


@given(
    gaps=st.lists(st.lists(st.sampled_from(["🙂", "\r\n", "\n", "  ", "é", "好"])), min_size=1),
    encoding=st.sampled_from(["utf-16-le", "utf-32-le"]),
    newline=st.sampled_from(["\r\n", "\n"]),
)
def test_quoted_regions_are_found_in_every_unit(gaps, encoding, newline):
    def length(text):
        return len(text.replace("\r\n", newline).encode(encoding)) // len("a".encode(encoding))

    text, regions, spans = "", [], []
    for n, gap in enumerate(gaps):
        before = text + "".join(gap)
        text = f"{before}<{n}>"
        regions.append(Region(str(n), length(before), length(text), ["PER"], f"<{n}>", None))
        spans.append((len(before), len(text)))
    located = RegionLocator([(text, regions)]).locate(text, regions)
    assert [end.span for [end] in located.values()] == spans


@pytest.mark.parametrize("results", [(ADA, BEN, relation()), UNQUOTED, ()])
@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/documents/first.txt?version=2",
        "/data/upload/1/5f3a09c1-the-first-document.txt",
        "/data/local-files/?d=documents/the first.txt",
        "s3://bucket/documents/the-first-one",
    ],
)
def test_a_url_never_becomes_the_document(read, url, results):
    with pytest.raises(InputError, match=r"URLs under `data\.url`.*replace each URL"):
        read(task(url, *results, field="url"))


def test_among_texts_a_bare_link_is_a_negative_and_a_labelled_one_is_refused(read):
    sound, link = task(TEXT, ADA, BEN, relation()), "https://example.com/documents/first.txt"
    assert read(sound, sound, task(link))[2].relations == []
    with pytest.raises(InputError, match=r"task 2: `data\.text` is a URL"):
        read(sound, sound, task(link, *UNQUOTED))


def test_the_labelled_field_is_not_guessed(read):
    [document] = read(task(TEXT, *UNQUOTED, field="body", title="Short"))
    assert document.text == TEXT
    with pytest.raises(InputError, match=r"whether `data\.body` or `data\.title`"):
        read(task(TEXT, *UNQUOTED, field="body", title=TEXT.upper()))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (region("z", "/p[1]", "/p[1]", kind="hypertextlabels"), "type `hypertextlabels`"),
        (region("z", "0", "0", kind="paragraphlabels"), "type `paragraphlabels`"),
        (region("z", "/p[1]", "/p[1]", startOffset=0), "HyperText"),
        (region("z", 0, 3, kind="choices"), "type `choices`"),
        ({"id": "z", "type": "rectanglelabels", "value": {"x": 1}}, "type `rectanglelabels`"),
        (region("z", 0, 3) | {"to_name": "title"}, "more than one text"),
        (region("z", 0, 3, tags=()), "has no tag"),
        (region("z", 20, 99), "does not hold a region's words"),
        (region("z", 0, 3, "Eli"), "does not hold a region's words"),
        (region("z", None, 3), "incomplete"),
    ],
)
def test_a_region_that_cannot_be_read_is_never_dropped(read, other, cause):
    with pytest.raises(InputError, match=cause):
        read(task(TEXT, ADA, other))


def test_answers_are_ignored_and_a_taxonomy_marks_regions(read):
    about_the_document = {"id": "q", "type": "choices", "value": {"choices": ["News"]}}
    about_a_region = region("x", 0, 9, kind="textarea")
    ben = region("y", 20, 28, tags=[["Thing", "Person"]], kind="taxonomy")
    drawn = task(TEXT, ADA, about_a_region, about_the_document, ben, relation())
    assert arguments(read(drawn, encoding="utf-16")[0]) == ("Ada Stone", "Ben Moss")


def test_every_tag_of_a_region_counts(read):
    drawn = region("x", 0, 9, tags=["joy", "surprise"]), region("y", 20, 28, tags=["Cause"])
    assert arguments(read(task(TEXT, *drawn, relation()))[0]) == ("Ada Stone", "Ben Moss")
    [document] = read(task(TEXT, *drawn, relation(None)), of=TASKS["emotion-cause"])
    assert [pair.category for pair in document.pairs] == ["joy", "surprise"]


def test_json_min_is_named(read):
    with pytest.raises(InputError, match="not as JSON-MIN"):
        read({"text": TEXT, "label": [], "annotator": 1, "annotation_id": 1})


@pytest.mark.parametrize("name", ["no_relation", "No Relation", "NO-RELATION", "N/A", "none"])
def test_no_relation_is_a_negative_in_every_kind_of_file(read, tmp_path, name):
    kinds = [read(*(task(TEXT, ADA, BEN, relation(label)) for label in ("works_for", name)))]
    pair = {"subject": "Ada Stone", "object": "Ben Moss"}
    rows = [
        {"text": TEXT, "relations": [pair | {"labels": labels, "triggers": triggers}]}
        for labels, triggers in [([name, "works_for"], ["", "works"]), ([name], [""])]
    ]
    for file in (tiny.write(tmp_path / name, rows) for name in ("a.jsonl", "a.parquet")):
        kinds.append(Labelled.read(Location.parse(file), RELATIONS).documents)
        assert kinds[-1][0].relations[0].triggers == ["works"]
    for related, unrelated in kinds:
        assert [one.relations[0].labels for one in (related, unrelated)] == [["works_for"], []]
        assert RELATIONS.has_negative(unrelated)


def test_no_relation_joins_no_emotion_to_a_cause(read):
    drawn = region("x", 0, 9, tags=["Emotion"]), region("y", 20, 28, tags=["Cause"])
    [document] = read(task(TEXT, *drawn, relation("no_relation")), of=TASKS["emotion-cause"])
    assert document.pairs == []
