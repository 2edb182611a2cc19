"""An OUTPUT of release 0.2.0 goes on, after the relations task has gained columns and a table.

tests/stored/output-3-relations has the OUTPUT and its corpus. That release wrote it with the model
screened-3, and kept the columns `name` and `subject_type`. Its partition key is `type`.
"""

from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from ray_jobs.ledger.files.schemas import kept_names
from tests import tiny
from tests.jobs.tables import read
from tests.test_stored import STORED, restore, with_weights

KEEP = ["--keep-column", "name", "--keep-column", "subject_type"]
NEW_COLUMNS = [
    *("subject_id", "object_id", "subject_type", "object_type", "evidence_start", "evidence_end")
]


@pytest.fixture
def corpus(tmp_path):
    restore("output-3-relations", tmp_path)
    return SimpleNamespace(folder=tmp_path / "corpus")


@pytest.fixture
def run(extract, tmp_path):
    model = with_weights(STORED / "screened-3", tmp_path / "model")
    return lambda *options: extract(*KEEP, *options, model=model)


def test_stored_rows_get_the_new_columns_with_no_model_run(run, output, units):
    before, stored = tiny.snapshot(output), read(output, "relations", hive=True)
    assert "would add this release's new columns" in run("--dry-run").out
    assert tiny.snapshot(output) == before

    assert "added this release's new columns" in run().out
    assert units == []
    renamed = [row | {"input_subject_type": row["subject_type"]} for row in stored]
    assert stored
    assert read(output, "relations", hive=True) == [
        row | dict.fromkeys(NEW_COLUMNS) for row in renamed
    ]
    assert read(output, "entities") == []
    assert run().out == f"{output}: nothing to read\n"


def test_the_next_night_has_one_schema_and_renames_only_what_clashes(run, forget, corpus, output):
    row = {"id": "new", "text": "Guest: hello mum\nHost: tea", "name": "n", "subject_type": "s"}
    tiny.write(corpus.folder / "type=chat/b.jsonl", [row])
    assert run().code == 0
    kept = {}
    for table in ("documents", "relations", "entities"):
        [schema] = {pq.read_schema(file) for file in (output / table).rglob("*.parquet")}
        kept[table] = [*schema.names[-2:], *(folder.name for folder in (output / table).iterdir())]
    assert kept == {
        "documents": ["name", "subject_type", "type=chat"],
        "relations": ["name", "input_subject_type", "type=chat"],
        "entities": ["input_name", "subject_type", "input_type=chat"],
    }
    relations, entities = read(output, "relations"), read(output, "entities")
    assert {one["doc_id"] for one in relations} == {"old", "new"}
    names = {one["entity_id"]: one["name"] for one in entities}
    for one in [one for one in relations if one["doc_id"] == "new"]:
        assert (names[one["subject_id"]], names[one["object_id"]]) == (
            one["subject"],
            one["object"],
        )

    assert forget("new").code == 0
    assert read(output, "entities") == []


def test_a_renamed_column_takes_no_other_kept_columns_name():
    assert kept_names(["type", "input_type"], "entities") == {
        "type": "input_input_type",
        "input_type": "input_type",
    }
