"""`ecre check`, Label Studio's export, and holding rows out."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.tasks.registry import TASKS
from ray_jobs.io.labelled import Labelled, LabelledRow, labelled_rows
from ray_jobs.io.storage import Location
from ray_jobs.training.setup.holdout import hold_out
from tests import tiny

TEXT = "😀 The prize came, and Guest was glad."


def region(words, tag):
    start = TEXT.index(words)
    value = {"start": start, "end": start + len(words), "text": words, "labels": [tag]}
    return {"id": words, "type": "labels", "from_name": "label", "to_name": "text", "value": value}


def relation(tail, head, direction="right", labels=()):
    return {
        "type": "relation",
        "from_id": tail,
        "to_id": head,
        "direction": direction,
        "labels": labels,
    }


def export(folder, *annotations):
    tasks = [
        {"id": n, "data": {"text": TEXT}, "annotations": own}
        for n, own in enumerate(annotations, 1)
    ]
    (folder / "export.json").write_text(json.dumps(tasks, indent=1), "utf-8-sig")
    return Location.parse(folder / "export.json")


def test_check_names_every_bad_row_the_counts_and_the_overlap(ecre, tmp_path):
    rows = [row for row in tiny.labelled("emotion-cause", 40) if row["pairs"]]
    bad = [
        {"clauses": ["tea"], "pairs": [{"emotion": 3, "cause": 0}]},
        {"text": "tea", "pairs": None},
    ]
    data = tiny.write(tmp_path / "train.jsonl", bad + rows)
    twin = {"text": ", ".join(rows[1]["clauses"]).upper(), "pairs": []}
    new = {"clauses": ["fear"], "pairs": [{"emotion": 0, "cause": 0, "category": "fear"}]}
    result = ecre("check", data, tiny.write(tmp_path / "test.jsonl", [new, twin]))
    joy = sum(row["pairs"][0]["category"] == "joy" for row in rows)
    assert result.code == 2
    for words in [
        "row 0: `pairs.0.emotion` is 3",
        "row 1: `pairs` is null",
        f"{joy}  joy",
        "No negatives",
        "Labels that train.jsonl lacks: 1\n  fear",
        f"test.jsonl, row 1 has the words of {data}, row 3",
    ]:
        assert words in result.out


def test_check_passes_sound_rows_and_names_an_argument_that_is_not_there(ecre, tmp_path):
    absent = {
        "turns": ["Guest: a", "Host: b"],
        "relations": [{"subject": "Guest", "object": "Leeds", "labels": ["from"]}],
    }
    result = ecre(
        "check", tiny.write(tmp_path / "a.parquet", [absent, *tiny.labelled("relations", 9)])
    )
    assert (result.code, "No negatives" in result.out) == (0, False)
    assert "row 0: the object 'Leeds' is nowhere in the text" in result.out
    assert (
        "has no column `pairs` or"
        in ecre("check", tiny.write(tmp_path / "b.jsonl", [{"text": "a"}])).err
    )


def test_an_export_gives_pairs_and_negatives(ecre, tmp_path):
    drawn = [
        region("was glad", "joy"),
        region("The prize came", "Cause"),
        relation("The prize came", "was glad"),
    ]
    file = export(
        tmp_path,
        [{"result": drawn, "ground_truth": True}, {"result": []}],
        [{"result": []}],
        [{"result": drawn, "was_cancelled": True}],
    )
    task = TASKS["emotion-cause"]
    first, second = Labelled.read(file, task).documents
    [link] = task.gold(task.method_type(), first)
    assert [end.words for end in link.ends] == ["and Guest was glad", "😀 The prize came"]
    assert (link.label, second.pairs) == ("joy", [])
    assert "1 task with no annotation" in ecre("check", file, "--task", "emotion-cause").err

    with pytest.raises(InputError, match=r"task 1: the joy at .* is in no relation"):
        Labelled.read(export(tmp_path, [{"result": drawn[:1]}]), task)
    drawn[0]["value"]["start"] += 1
    with pytest.raises(InputError, match="does not hold a region's words"):
        Labelled.read(export(tmp_path, [{"result": drawn}]), task)


@pytest.mark.parametrize(
    ("direction", "subjects"),
    [("right", ["Guest"]), ("left", ["prize"]), ("bi", ["Guest", "prize"])],
)
def test_an_export_gives_relations_in_their_direction(tmp_path, direction, subjects):
    drawn = [region(words, "thing") for words in ("Guest", " prize ", "glad")]
    drawn.append(relation("Guest", " prize ", direction, ["won"]))
    [row] = Labelled.read(export(tmp_path, [{"result": drawn}]), TASKS["relations"]).documents
    *related, negative = row.relations
    assert [TEXT[slice(*relation.subject_span)] for relation in related] == subjects
    assert (negative.subject, negative.object, negative.labels) == ("Guest", "glad", [])


def test_merged_exports_lose_no_task_and_a_negative_has_the_same_field(ecre, tmp_path):
    drawn = [region("glad", "Emotion"), region("prize", "Cause"), relation("glad", "prize")]
    data = {"text": "A subject line", "body": TEXT}
    tasks = [
        {"id": 1, "data": data, "annotations": [{"result": own}]} for own in (drawn, [], drawn[1:])
    ]
    (file := tmp_path / "merged.json").write_text(json.dumps(tasks))
    *sound, broken = labelled_rows(Location.parse(file), TASKS["emotion-cause"])
    assert [row.checked.text for row in sound] == [TEXT] * 2
    assert "has lost an end" in str(broken.document)
    file.write_bytes(b'[{"data": {"text": "secret caf\xe9"}, "annotations": []}]')
    assert (
        ecre("check", file, "--task", "relations").err
        == f"ecre: {file} is not UTF-8; save it as UTF-8\n"
    )


@pytest.mark.parametrize(
    "command",
    [
        "check link.jsonl",
        "check good.jsonl link.jsonl",
        "evaluate MODEL link.jsonl",
        "train relations link.jsonl new",
        "train relations good.jsonl new --valid link.jsonl",
    ],
)
def test_a_dangling_link_is_called_one(ecre, relation_model, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    tiny.write(tmp_path / "good.jsonl", tiny.labelled("relations", 2))
    (tmp_path / "link.jsonl").symlink_to("gone.jsonl")
    result = ecre(*(relation_model if word == "MODEL" else word for word in command.split()))
    assert result.code == 2
    assert "link.jsonl is a dangling link to gone.jsonl" in result.err


def test_reading_stops_at_the_first_bad_row(tmp_path):
    tiny.write(tmp_path / "a.jsonl", [{"text": "tea", "pairs": []}, {"text": "tea"}])
    (tmp_path / "b.parquet").write_text("not Parquet")
    with pytest.raises(InputError, match=r"a\.jsonl, row 1: `pairs` is null"):
        Labelled.read(Location.parse(tmp_path), TASKS["emotion-cause"])


def split(rows):
    return hold_out(Labelled(None, rows), [row.document.emotions for row in rows])


@given(
    st.lists(
        st.tuples(st.none() | st.integers(0, 30), st.integers(0, 60), st.booleans()), max_size=40
    ),
    st.randoms(),
)
def test_a_document_is_held_out_whole_in_any_order(drawn, rng):
    drawn = [*drawn, (None, 100, True), (None, 101, True)]
    rows = [
        LabelledRow(
            str(n),
            None if name is None else str(name),
            Document(text=f"{words}", emotions=[0] * has_label),
        )
        for n, (name, words, has_label) in enumerate(drawn)
    ]
    parts = split(rows)
    training, validation = ({row.position for row in part.rows} for part in parts)
    assert len(training) + len(validation) == len(training | validation) == len(rows)
    assert all(any(row.emotions for row in part.documents) for part in parts)
    for key in ("doc_id", "words"):
        assert set.intersection(*({getattr(row, key) for row in part.rows} for part in parts)) <= {
            None
        }
    _, again = split(rng.sample(rows, len(rows)))
    assert {row.position for row in again.rows} == validation
