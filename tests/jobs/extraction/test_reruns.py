"""Planning, committing and sweeping. The stages run in this process, to reach each crash point."""

import os
import shutil
from contextlib import nullcontext
from itertools import count

import pytest

from ray_jobs import cluster, workers
from ray_jobs.extraction import job, stages
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import Writer
from ray_jobs.storage import Location
from tests import tiny
from tests.jobs.extraction.tables import FP32, assert_exact, read


class Killed(BaseException):
    pass


class Corpus:
    def __init__(self, folder):
        self.folder, self.files = folder, {}

    def put(self, name, rows):
        self.files[name] = rows
        tiny.write(self.folder / name, rows)

    def remove(self, name):
        del self.files[name]
        (self.folder / name).unlink()


@pytest.fixture(autouse=True)
def units(monkeypatch):
    """The units that were run."""
    done = []

    def run_units(run, units, team):
        replica = stages.Replica(run, team)
        for unit in units:
            done.append(unit)
            yield stages.write(run, replica(stages.read(run, unit)))

    monkeypatch.setattr(job, "run_units", run_units)
    monkeypatch.setattr(cluster, "connect", nullcontext)
    monkeypatch.setattr(workers, "cluster_machines", lambda: [workers.this_machine()])
    return done


@pytest.fixture
def corpus(tmp_path):
    corpus = Corpus(tmp_path / "corpus")
    for seed, (name, rows) in enumerate({"a.parquet": 2, "b.jsonl": 2, "c.parquet": 7}.items()):
        corpus.put(name, tiny.corpus(rows, seed))
    return corpus


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output"


@pytest.fixture
def extract(ecre, corpus, output, emotion_model):
    def run(*options, model=emotion_model, source=corpus.folder):
        options = ["--model", model, "--set", "unit_rows=4", *FP32, *options]
        return ecre("extract", source, output, *options)

    return run


def test_a_rerun_reads_only_what_is_new(extract, corpus, output, emotion_model, units):
    assert "would read 11 rows of 3 files" in extract("--dry-run").out
    assert not output.exists()
    assert extract().code == 0
    before = tiny.snapshot(output)
    assert "nothing to read" in extract().out
    assert tiny.snapshot(output) == before
    units.clear()
    corpus.put("d.parquet", tiny.corpus(3, seed=9))
    assert extract(source=corpus.folder / "d.parquet").code == 0
    assert [piece.file for unit in units for piece in unit.slices] == ["d.parquet"]
    assert_exact(output, corpus.files, [emotion_model])


def test_a_limit_leaves_the_rest_for_later(extract, corpus, output, emotion_model):
    assert "--limit left rows" in extract("--limit", 5).out
    assert len(read(output, "documents")) == 5
    assert "read 6 rows" in extract().out
    assert_exact(output, corpus.files, [emotion_model])


def test_a_second_task_can_be_added(extract, corpus, output, emotion_model, relation_model, units):
    extract()
    units.clear()
    assert extract("--model", relation_model).code == 0
    assert {unit.tasks for unit in units} == {("relations",)}
    assert_exact(output, corpus.files, [emotion_model, relation_model])


def test_a_task_that_is_left_out_is_said_to_be_behind(extract, corpus, relation_model):
    extract("--model", relation_model)
    corpus.put("a.parquet", tiny.corpus(3, seed=5))
    assert "relations still holds results of older versions" in extract().out


def test_another_model_needs_replace(extract, corpus, output, encoder, tmp_path):
    extract()
    before = tiny.snapshot(output)
    other = tiny.save(tiny.talkative("emotion-cause", encoder, seed=1), tmp_path / "other")
    for refused in (extract(model=other), extract("--id-column", "text")):
        assert (refused.code, "--replace" in refused.err) == (2, True)
    assert tiny.snapshot(output) == before
    assert extract("--replace", model=other).code == 0
    assert_exact(output, corpus.files, [other])


def test_a_replacement_never_leaves_two_models(extract, corpus, output, encoder, tmp_path):
    extract()
    corpus.remove("a.parquet")
    other = tiny.save(tiny.talkative("emotion-cause", encoder, seed=1), tmp_path / "other")
    refused = extract("--replace", "--missing", "keep", model=other)
    assert (refused.code, "cannot redo a.parquet" in refused.err) == (2, True)
    assert extract("--replace", "--missing", "drop", model=other).code == 0
    assert_exact(output, corpus.files, [other])


def test_a_deleted_table_is_noticed_and_can_be_redone(extract, corpus, output, emotion_model):
    extract()
    shutil.rmtree(output / "pairs")
    refused = extract()
    assert (refused.code, "is gone" in refused.err) == (2, True)
    assert extract("--replace").code == 0
    assert_exact(output, corpus.files, [emotion_model])


def test_a_unit_that_goes_astray_fails_the_run(extract, monkeypatch):
    real = job.run_units
    monkeypatch.setattr(job, "run_units", lambda run, units, team: real(run, units[:-1], team))
    result = extract()
    assert (result.code, "c.parquet is not finished" in result.err) == (1, True)


def test_a_vanished_file_needs_a_decision(extract, corpus, output, emotion_model):
    extract()
    before = tiny.snapshot(output)
    corpus.remove("a.parquet")
    refused = extract()
    assert (refused.code, "a.parquet" in refused.err) == (2, True)
    assert extract("--missing", "keep").code == 0
    assert tiny.snapshot(output) == before
    assert extract("--missing", "drop").code == 0
    assert_exact(output, corpus.files, [emotion_model])


def test_another_corpus_is_refused(extract, corpus, tmp_path):
    extract()
    refused = extract(source=shutil.copytree(corpus.folder, tmp_path / "corpus2"))
    assert (refused.code, "is not in there" in refused.err) == (2, True)


def test_foreign_files_outlive_the_sweep(extract, corpus, output):
    extract()
    mine = [output / "pairs/ecre-notes.parquet", output / "_staging/notes"]
    for path in mine:
        path.write_text("mine")
    corpus.put("a.parquet", tiny.corpus(1, seed=5))
    assert extract().code == 0
    assert all(path.exists() for path in mine)


def test_a_run_with_no_ok_row_fails(extract, corpus):
    corpus.put("d.jsonl", [{"text": "她很高兴"}])
    result = extract(source=corpus.folder / "d.jsonl")
    assert (result.code, "han script" in result.err) == (1, True)


@pytest.mark.parametrize(
    "intrusion", ["another run", "its sweep", "a changed file", "a changed model"]
)
def test_a_run_that_is_disturbed_fails_and_the_next_is_exact(
    extract, corpus, output, emotion_model, encoder, tmp_path, monkeypatch, intrusion
):
    model, real = shutil.copytree(emotion_model, tmp_path / "model"), job.run_units

    def disturbed(run, units, team):
        if intrusion in ("another run", "its sweep"):
            staged = list(real(run, units, team))
            other = Writer(Journal(Location.parse(output)), str(corpus.folder))
            if intrusion == "its sweep":
                other.sweep()
            return staged
        if intrusion == "a changed file":
            corpus.put("c.parquet", tiny.corpus(6, seed=7))
        else:
            tiny.save(tiny.talkative("emotion-cause", encoder, seed=1), model)
        return real(run, units, team)

    with monkeypatch.context() as patch:
        patch.setattr(job, "run_units", disturbed)
        result = extract(model=model)
    assert result.code == 1
    assert ("changed during the run" if "changed" in intrusion else "taken over") in result.err
    listed = Journal(Location.parse(output)).state.result_files()
    assert {str(path.relative_to(output)) for path in output.rglob("*.parquet")} == listed
    assert extract(model=model).code == 0
    assert_exact(output, corpus.files, [model])


@pytest.mark.parametrize("restore", [False, True])
def test_a_kill_after_any_write_loses_and_doubles_nothing(
    extract, corpus, output, emotion_model, tmp_path, monkeypatch, restore
):
    extract()
    first = shutil.copytree(output, tmp_path / "first")
    old = dict(corpus.files), shutil.copytree(corpus.folder, tmp_path / "old")
    corpus.put("a.parquet", tiny.corpus(1, seed=5))
    corpus.put("c.parquet", tiny.corpus(6, seed=6))
    new = dict(corpus.files), shutil.copytree(corpus.folder, tmp_path / "new")

    for fatal in count():
        shutil.rmtree(output)
        shutil.copytree(first, output)
        shutil.copytree(new[1], corpus.folder, dirs_exist_ok=True)
        calls = count()

        def dying(function, calls=calls, fatal=fatal):
            def call(*arguments, **options):
                function(*arguments, **options)
                if next(calls) == fatal:
                    raise Killed

            return call

        try:
            with monkeypatch.context() as patch:
                for name in ("write", "move_to", "delete"):
                    patch.setattr(Location, name, dying(getattr(Location, name)))
                extract()
            break
        except Killed:
            present = {row["doc_id"] for row in read(output, "documents")}
        for name, rows in new[0].items():
            old_rows_remain = {row["id"] for row in old[0][name]} <= present
            assert old_rows_remain or {row["id"] for row in rows} <= present

        files, folder = old if restore else new
        shutil.copytree(folder, corpus.folder, dirs_exist_ok=True)
        assert extract().code == 0
        assert_exact(output, files, [emotion_model])
    assert fatal > 20


def test_a_gap_in_the_ledger_is_refused(extract, output):
    extract()
    os.remove(output / "_ledger/000000000002.json")
    before = tiny.snapshot(output)
    result = extract()
    assert (result.code, "000000000002.json is missing" in result.err) == (2, True)
    assert tiny.snapshot(output) == before
