"""`ecre extract` on a real Ray."""

import json
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from ray.exceptions import RayActorError

from ecre_models.evaluation.metrics import Score
from ray_jobs.extraction.faults.remote_tracker import RemoteCrashTracker
from ray_jobs.extraction.planning import pending
from ray_jobs.extraction.stages.dispatch import Dispatcher
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger import planner
from ray_jobs.ledger.journal import Journal
from ray_jobs.runtime.resources import workers
from tests import tiny
from tests.jobs.spies import Gate, Spies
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


def is_dead(tracker):
    try:
        tracker.end("no such work")
    except RayActorError:
        return True
    return False


def test_units_that_ray_loses_are_run_again(ecre, tmp_path, emotion_model, monkeypatch):
    """Killing the crash tracker for good fails the task of the second unit, and so the dataset."""
    files = {"a.jsonl": [{"text": "she was glad"}, {"text": "hindmost, he was angry"}]}
    tiny.write(tmp_path / "in/a.jsonl", files["a.jsonl"])
    gate, trackers, commits = Gate(tmp_path, "hindmost"), [], []
    start, commit = RemoteCrashTracker.start, Dispatcher._commit

    def start_and_remember():
        trackers.append(start())
        return trackers[-1]

    def commit_and_kill(dispatcher, work):
        commit(dispatcher, work)
        commits.append((len(trackers), work.slices[0].start))
        if len(commits) == 1:
            tiny.wait_until(gate.waiting)
            ray.kill(trackers[0].actor, no_restart=True)
            tiny.wait_until(lambda: is_dead(trackers[0]))
            gate.open()

    monkeypatch.setattr(RemoteCrashTracker, "start", start_and_remember)
    monkeypatch.setattr(Dispatcher, "_commit", commit_and_kill)
    monkeypatch.setattr(workers, "Workers", partial(Spies, folder=tmp_path))
    options = ["--model", emotion_model, "--workers", 1, "--set", "unit_rows=1", *FP32]
    result = ecre("extract", tmp_path / "in", tmp_path / "out", *options)

    assert result.code == 0, result.err
    assert "Ray lost some work; starting again on 1 unit" in result.err
    assert commits == [(1, 0), (2, 1)]  # Each pipeline has its own tracker, and committed one row.
    assert_exact(tmp_path / "out", files, [emotion_model])


def test_waves_follow_each_other_and_a_large_unit_is_split(
    ecre, tmp_path, emotion_model, monkeypatch
):
    """The mean row of b.jsonl is small, so only the reader sees that its first unit is not."""
    monkeypatch.setattr(pending, "WAVE_SIZES", (1,))
    monkeypatch.setattr(planner, "ROW_BYTES", 50)
    files = {
        "a.jsonl": [{"text": "she was glad"}],
        "b.jsonl": [{"text": "tea " * 60}] * 2 + [{"text": "tea"}] * 10,
    }
    for name, rows in files.items():
        tiny.write(tmp_path / "in" / name, rows)
    options = ["--model", emotion_model, "--workers", 1, "--set", "unit_rows=4", *FP32]
    result = ecre("extract", tmp_path / "in", tmp_path / "out", *options)

    assert result.code == 0, result.err
    assert "Ray lost some work" not in result.err
    assert_exact(tmp_path / "out", files, [emotion_model])
    parts = Journal(Location.parse(tmp_path / "out")).state.parts.values()
    units = sorted([(piece.file, piece.start, piece.stop) for piece in p.slices] for p in parts)
    ranges = [(0, 1), (1, 2), (2, 4), (4, 6), (6, 8), (8, 10), (10, 12)]
    assert units == [[("a.jsonl", 0, 1)], *([("b.jsonl", start, stop)] for start, stop in ranges)]


def test_a_cluster_that_does_not_grow_is_not_awaited_for_ever(ecre, tmp_path, emotion_model):
    tiny.write(tmp_path / "in.jsonl", tiny.corpus(1))
    options = ["--set", "compute.threads=9999", "--set", "compute.wait_seconds=1"]
    result = ecre(
        "extract", tmp_path / "in.jsonl", tmp_path / "out", "--model", emotion_model, *options
    )
    assert (result.code, "no room" in result.err) == (1, True)
    assert not (tmp_path / "out").exists()
