from datetime import UTC, date, datetime

import pytest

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
