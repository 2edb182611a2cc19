from datetime import UTC, date, datetime

import pytest

from ecre_models.errors import Rejected
from ray_jobs.extraction.kept_columns import kept_values
from ray_jobs.ledger.entries import Kept
from tests import tiny
from tests.jobs.tables import read

KEEP = [f"--keep-column={name}" for name in ("day", "at", "stars", "score", "tags")]


@pytest.fixture
def corpus(corpus):
    for name in list(corpus.files):
        corpus.remove(name)
    extra = {
        "day": date(2026, 1, 2),
        "at": datetime(2026, 1, 2, tzinfo=UTC),
        "score": 0.5,
        "tags": ["好"],
    }
    corpus.put("a.parquet", [row | extra | {"stars": n} for n, row in enumerate(tiny.corpus(8))])
    return corpus


def test_columns_keep_their_types_in_every_table_and_in_later_files(extract, corpus, output):
    assert extract(*KEEP).code == 0
    later = {"text": "tea", "day": "2026-01-03", "at": None, "score": 1, "tags": "x"}
    corpus.put(
        "0.jsonl", [later | {"id": "whole", "stars": 4.0}, later | {"id": "half", "stars": 4.5}]
    )
    assert extract(*KEEP, "--set", "max_rejected=1").code == 0

    documents = {row["doc_id"]: row for row in read(output, "documents")}
    first, whole = documents["0-3"], documents["whole"]
    assert [first[name] for name in ("day", "stars", "input_score", "tags")] == [
        date(2026, 1, 2),
        3,
        0.5,
        '["好"]',
    ]
    assert first["at"] == datetime(2026, 1, 2, tzinfo=UTC)
    assert (whole["day"], whole["stars"], whole["at"]) == (date(2026, 1, 3), 4, None)
    assert "`stars` is kept as int64" in documents["half"]["reason"]
    pairs = read(output, "pairs")
    assert pairs
    assert all(pair["stars"] == documents[pair["doc_id"]]["stars"] for pair in pairs)


def test_other_columns_need_replace_in_every_task(extract, output, relation_model):
    assert "has no column `star`; it has stars" in extract("--keep-column=star").err
    assert extract("--keep-column=stars").code == 0
    for result in (extract(), extract(model=relation_model)):
        assert (result.code, "kept columns (stars: int64,), not ()" in result.err) == (2, True)
    assert extract("--replace").code == 0
    assert "stars" not in read(output, "documents")[0]


@pytest.mark.parametrize(
    ("value", "kind"),
    [(1767312000000, "timestamp"), (5, "bool"), ("007", "int64"), (datetime.now(UTC), "timestamp")],
    ids=["epoch", "flag", "zeros", "zone"],
)
def test_a_value_is_never_turned_into_another(value, kind):
    with pytest.raises(Rejected, match=f"kept as {kind}"):
        kept_values({"a": value}, [Kept("a", kind)])
    assert kept_values({"a": float("nan")}, [Kept("a", kind)]) == {"a": None}


@pytest.mark.parametrize(
    ("cell", "kind", "value"),
    [
        *((cell, "int64", None) for cell in ("NA", "nan", " ", "#N/A", "NULL", "\\N")),
        ("NaT", "timestamp", None),
        (".5", "double", 0.5),
        ("-.5", "double", -0.5),
        ("1.10", "double", 1.1),
        ("1.10", "string", "1.10"),
        ("NA", "string", "NA"),
    ],
)
def test_a_cell_is_read_as_its_columns_type(cell, kind, value):
    assert kept_values({"a": cell}, [Kept("a", kind)]) == {"a": value}


def test_a_type_can_be_chosen_and_a_partition_key_is_not_kept_twice(extract, corpus, output):
    assert extract("--keep-column=stars").code == 0
    corpus.put("day=1/b.jsonl", [{"text": "tea", "stars": 4.5}])
    assert extract("--keep-column=stars:double", "--replace").code == 0
    assert extract("--set", "columns.keep=stars").code == 0
    assert sum(row["stars"] for row in read(output, "documents")) == 28 + 4.5
    assert "from INPUT's folders" in extract("--keep-column=day", "--replace").err
