"""`ecre extract` on a real Ray."""

import json
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ecre_models.evaluation.metrics import Score
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger.journal import Journal
from ray_jobs.runtime.resources import workers
from tests import tiny
from tests.jobs.spies import Spies
from tests.jobs.tables import FP32, assert_exact, read

pytestmark = pytest.mark.usefixtures("ray_up")


def test_both_models_run_in_one_pass(ecre, tmp_path, emotion_model, relation_model):
    odd_rows = [{"text": None}, {"text": "她很高兴"}, {"text": "tea", "pairs": "never read"}]
    files = {
        "day=1/model=x/big": tiny.corpus(40),
        "day=1/model=x/empty.parquet": [],
        "day=2/model=y/a b [1].jsonl": [*odd_rows, {"id": 7, "text": "she was glad"}],
        "day=2/model=y/twice.parquet": tiny.corpus(2) * 2,
    }
    for name, rows in files.items():
        tiny.write(tmp_path / "in" / name, rows, row_group_size=7)
    models = ["--model", emotion_model, "--model", relation_model]
    output, options = tmp_path / "out", ["--workers", 2, "--set", "unit_rows=9", *FP32]
    result = ecre("extract", tmp_path / "in", output, *models, *options)

    assert result.code == 0, result.err
    assert "rows: 46 ok, 2 skipped, 0 rejected" in result.out
    assert_exact(output, files, [emotion_model, relation_model])
    for table, model in [("pairs", emotion_model), ("relations", relation_model)]:
        rows = read(output, table, hive=True)
        assert {(row["day"], row["input_model"]) for row in rows} == {(1, "x"), (2, "y")}
        assert {row["model"] for row in rows} == {open_model(Location.parse(model)).hash}
    parts = Journal(Location.parse(output)).state.parts.values()
    assert {part.hardware.partition(",")[0] for part in parts} == {"CPU (1 thread)"}


def test_written_rows_score_what_evaluate_reports(ecre, tmp_path, emotion_model, relation_model):
    stories, dialogues = (tiny.labelled(task, 30) for task in ("emotion-cause", "relations"))
    tiny.write(tmp_path / "in/stories.parquet", stories)
    tiny.write(tmp_path / "in/dialogues.parquet", dialogues)
    models = ["--model", emotion_model, "--model", relation_model]
    assert ecre("extract", tmp_path / "in", tmp_path / "out", *models, *FP32).code == 0

    def check(model, file, table, columns, gold):
        rows = [row for row in read(tmp_path / "out", table) if row["source_file"] == file]
        score = Score.of({tuple(row[c] for c in ["source_row", *columns]) for row in rows}, gold)
        report = json.loads(ecre("evaluate", model, tmp_path / "in" / file, "--json", *FP32).out)
        assert score.correct > 0
        assert (report["scores"][table]["f1"], len(rows)) == (score.f1, score.predicted)

    pairs = {(n, p["emotion"], p["cause"]) for n, row in enumerate(stories) for p in row["pairs"]}
    check(emotion_model, "stories.parquet", "pairs", ["emotion_index", "cause_index"], pairs)
    triples = {
        (n, "Guest", "Host", label)
        for n, row in enumerate(dialogues)
        for label in row["relations"][0]["labels"]
    }
    columns = ["subject", "object", "relation"]
    check(relation_model, "dialogues.parquet", "relations", columns, triples)


def test_a_table_with_no_rows_has_its_schema(ecre, tmp_path, emotion_model):
    tiny.write(tmp_path / "in.jsonl", [{"text": "tea", "emotions": []}])
    assert (
        ecre("extract", tmp_path / "in.jsonl", tmp_path / "out", "--model", emotion_model).code == 0
    )
    table = pq.read_table(tmp_path / "out/pairs")
    assert len(table) == 0
    types = [table.schema.field(n).type for n in ("source_row", "cause_end", "category", "score")]
    assert types == [pa.int64(), pa.int32(), pa.string(), pa.float32()]


def test_a_row_that_kills_its_replica_is_rejected_alone(ecre, tmp_path, emotion_model, monkeypatch):
    rows = [{"text": "she was glad"}, {"text": "poison"}, {"text": "he was angry"}]
    tiny.write(tmp_path / "in/a.jsonl", rows)
    monkeypatch.setattr(workers, "Workers", partial(Spies, folder=tmp_path))
    options = ["--model", emotion_model, "--workers", 1, "--set", "unit_rows=3"]
    result = ecre("extract", tmp_path / "in", tmp_path / "out", *options)
    assert (result.code, "over the limit of 5.0%" in result.err) == (1, True), result.err
    assert [(row["status"], row["reason"]) for row in read(tmp_path / "out", "documents")] == [
        ("ok", None),
        ("rejected", "it killed its worker when run alone"),
        ("ok", None),
    ]


def test_a_cluster_that_does_not_grow_is_not_awaited_for_ever(ecre, tmp_path, emotion_model):
    tiny.write(tmp_path / "in.jsonl", tiny.corpus(1))
    options = ["--set", "compute.threads=9999", "--set", "compute.wait_seconds=1"]
    result = ecre(
        "extract", tmp_path / "in.jsonl", tmp_path / "out", "--model", emotion_model, *options
    )
    assert (result.code, "no room" in result.err) == (1, True)
    assert not (tmp_path / "out").exists()
