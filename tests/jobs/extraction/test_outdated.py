"""The next run retires the wrong rows in an OUTPUT that results version 3 really wrote.

tests/stored/output-3-inputs has that OUTPUT and its corpus, in which `latest` was a link to
2027-01-01. The run kept the column `until`.
"""

from datetime import datetime
from types import SimpleNamespace

import pytest

from ray_jobs.extraction.planning import outdated
from ray_jobs.ledger import writer
from tests import tiny
from tests.jobs.tables import read
from tests.test_stored import STORED, restore, with_weights

OPTIONS = ["--keep-column", "until", "--set", "max_rejected=1"]
RIGHT_IDS = [
    *["array-0", "array-1", "b-0", "b-1", "capitals-0", "day-0", "day-1"],
    *["delta-0", "delta-1", "delta-3", "delta-4", "far-0", "near-0"],
    *["nulls-0", "nulls-1", "renamed-0", "renamed-1"],
]


@pytest.fixture
def corpus(tmp_path):
    restore("output-3-inputs", tmp_path)
    (tmp_path / "corpus/latest").symlink_to("2027-01-01")
    return SimpleNamespace(folder=tmp_path / "corpus")


@pytest.fixture
def emotion_model(tmp_path):
    return with_weights(STORED / "emotion-cause-1", tmp_path / "model")


def assert_is_right(output):
    documents = read(output, "documents")
    assert sorted(row["doc_id"] for row in documents) == RIGHT_IDS
    by_id = {row["doc_id"]: row for row in documents}
    assert by_id["far-0"]["until"] == datetime(9999, 12, 31)
    assert (by_id["renamed-1"]["status"], by_id["nulls-1"]["status"]) == ("rejected", "skipped")
    assert len(read(output, "pairs")) == sum(row["findings"] for row in documents)


def test_the_next_run_retires_them_and_says_so(extract, output, units, monkeypatch):
    monkeypatch.setattr(writer, "MAX_ENTRIES", 2)  # The verdicts have to outlast a compaction.
    before = tiny.snapshot(output)
    assert "would retire the stored rows of" in extract(*OPTIONS, "--dry-run").out
    assert tiny.snapshot(output) == before

    result = extract(*OPTIONS)
    assert result.code == 0
    [retired] = [line for line in result.out.splitlines() if line.startswith("retired")]
    for files in ("1 unfinished file", "1 file no longer in a Delta table", "1 second link"):
        assert files in retired
    assert "an earlier release misread 4 files" in result.out
    redone = {piece.file for unit in units for piece in unit.slices}
    assert redone == {"array.json", "capitals.parquet", "renamed.jsonl", "spark-far.parquet"}
    assert_is_right(output)

    before = tiny.snapshot(output)
    monkeypatch.delattr(outdated, "open_rows")
    result = extract(*OPTIONS)
    assert ("nothing to read" in result.out, "retired" in result.out, result.err) == (
        True,
        False,
        "",
    )
    assert tiny.snapshot(output) == before


def test_runs_on_parts_of_the_input_come_to_the_same(extract, corpus, output):
    assert extract(*OPTIONS, source=corpus.folder / "2027-01-01").code == 0
    assert not [row for row in read(output, "documents") if "latest" in row["source_file"]]
    assert extract(*OPTIONS, "--limit", 2).code == 0
    assert extract(*OPTIONS).code == 0
    assert_is_right(output)


def test_files_that_have_moved_on_since_need_no_decision(extract, corpus, output):
    (corpus.folder / "b.parquet.tmp").unlink()
    (corpus.folder / "2027-01-02").mkdir()
    (corpus.folder / "latest").unlink()
    (corpus.folder / "latest").symlink_to("2027-01-02")
    assert extract(*OPTIONS).code == 0
    assert_is_right(output)
