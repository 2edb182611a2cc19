"""Bad rows, bad files and too little memory."""

import os
import pickle
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.errors import Rejected
from ecre_models.extractor import Extractor
from ecre_models.nn.encoder.model import Encoder
from ecre_models.tasks.emotion_cause.task import EmotionCause
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.faults.isolation import (
    MAX_UNEXPLAINED_CRASHES,
    CrashTracker,
    isolate_faults,
)
from tests import tiny
from tests.jobs.tables import assert_exact, read


class Crash(BaseException):
    pass


def retry_until_done(tracker, items, process, node=lambda: "alive"):
    """Begin again after each crash, as Ray does."""
    while True:
        with suppress(Crash), isolate_faults(tracker, "unit", node()) as isolator:
            return isolator.map("step", items, process)


@given(st.lists(st.sampled_from(["fine"] * 20 + ["raises", "kills"]), max_size=100))
def test_just_the_rows_that_fail_alone_are_rejected(rows):
    def process(some):
        if "kills" in some:
            raise Crash
        if "raises" in some:
            raise ValueError("the row's text")
        return some

    reasons = {
        "fine": "fine",
        "raises": "it raised ValueError when run alone",
        "kills": "it killed its worker when run alone",
    }
    results = retry_until_done(CrashTracker(lambda node: True), rows, process)
    assert list(map(str, results)) == [reasons[row] for row in rows]


@pytest.mark.parametrize(
    ("node", "crashes", "is_blamed"), [("alive", 1, False), ("alive", 2, True), ("lost", 9, False)]
)
def test_neither_one_crash_nor_lost_nodes_blame_a_row(node, crashes, is_blamed):
    left = iter(range(crashes))

    def process(some):
        if next(left, None) is not None:
            raise Crash
        return some

    [result] = retry_until_done(
        CrashTracker(lambda node: node == "alive"), ["row"], process, lambda: node
    )
    assert isinstance(result, Rejected) == is_blamed


def test_crashes_that_no_row_explains_fail_the_run():
    tracker = CrashTracker(lambda node: True)
    for _ in range(MAX_UNEXPLAINED_CRASHES):
        tracker.begin("unit", "alive")
    with pytest.raises(RunFailed, match="no row is to blame"):
        retry_until_done(tracker, ["row"], list)


def poison(patch, owner, name):
    real = getattr(owner, name)

    def poisoned(self, argument, *others):
        if b"poison" in pickle.dumps(argument):
            raise KeyError("poison")
        return real(self, argument, *others)

    patch.setattr(owner, name, poisoned)


@pytest.mark.parametrize("stage", [(EmotionCause, "read"), (Extractor, "run")])
def test_a_rejected_row_stays_so_until_it_is_retried(
    extract, corpus, output, emotion_model, units, monkeypatch, stage
):
    corpus.put("b.jsonl", [*tiny.corpus(1, seed=1), {"id": "bad", "text": "she was glad, poison"}])
    with monkeypatch.context() as patch:
        poison(patch, *stage)
        result = extract()
        assert (result.code, "rejected 9.1% of its rows" in result.err) == (1, True)
        assert extract().code == 1
        assert extract("--retry-rejected").code == 1
        assert extract("--retry-rejected", "--set", "max_rejected=0.1").code == 0
    outcomes = {row["doc_id"]: row["reason"] for row in read(output, "documents")}
    assert outcomes.pop("bad") == "it raised KeyError when run alone"
    assert list(outcomes.values()) == [None] * 10

    units.clear()
    assert extract("--retry-rejected").code == 0
    assert [unit.rows for unit in units] == [1]
    assert_exact(output, corpus.files, [emotion_model])


def test_out_of_memory_halves_the_batch_and_blames_no_row(
    extract, corpus, output, emotion_model, monkeypatch
):
    real, refused = Encoder.forward, []

    def forward(self, batch, *others):
        if (tokens := len(batch.ids)) > 70:
            refused.append(tokens)
            raise torch.OutOfMemoryError
        return real(self, batch, *others)

    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "forward", forward)
        assert extract().code == 0
    assert 0 < len(refused) <= 5  # From 2,048 tokens to 64, once for the whole run.
    assert_exact(output, corpus.files, [emotion_model])


def test_a_model_that_fails_on_anything_blames_no_row(extract, output, monkeypatch):
    monkeypatch.setattr(Encoder, "forward", lambda *_: 1 / 0)
    result = extract()
    assert (result.code, "the models do not run" in result.err) == (1, True)
    assert not (output / "documents").exists()


@pytest.mark.parametrize("damage", ["footer", "page"])
def test_an_unreadable_file_is_named_and_the_others_are_committed(
    extract, corpus, output, emotion_model, damage
):
    rows, file = tiny.corpus(300, seed=5), corpus.folder / "bad.parquet"
    content = tiny.write(file, rows, row_group_size=290, compression="none").read_bytes()
    at = content.index(b"5-290") - 24 if damage == "page" else len(content) - 40
    file.write_bytes(content[:at] + b"\xff" * 30 + content[at + 30 :])
    for _ in range(2):
        result = extract("--set", "unit_rows=280")
        assert (result.code, "bad.parquet cannot be read" in result.err) == (1, True)
    files = [row["source_file"] for row in read(output, "documents")]
    assert len(files) - files.count("bad.parquet") == 11

    corpus.put("bad.parquet", rows[:3])
    assert extract().code == 0
    assert_exact(output, corpus.files, [emotion_model])


@pytest.mark.parametrize("fault", ["its name", "its metadata"])
def test_no_file_stops_the_others(extract, corpus, output, emotion_model, fault):
    table = pa.table({"text": ["tea"]})
    if fault == "its name":
        (corpus.folder / os.fsdecode("茶.jsonl".encode("gbk"))).write_text('{"text": "tea"}')
    else:
        pq.write_table(table.replace_schema_metadata({"pandas": "{"}), corpus.folder / "bad")
    result = extract()
    assert (result.code, "1 file could not be read" in result.err) == (1, True)
    assert_exact(output, corpus.files, [emotion_model])


def test_a_string_that_is_not_utf_8_is_one_rejected_row(extract, corpus, output):
    texts = pa.array([b"tea", b"\xff", b"tea"]).view(pa.string())
    pq.write_table(pa.table({"text": texts}), corpus.folder / "d")
    extract(source=corpus.folder / "d")
    assert [row["status"] for row in read(output, "documents")] == ["ok", "rejected", "ok"]
