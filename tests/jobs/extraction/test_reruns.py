"""Planning, committing and sweeping, over several runs."""

import os
import shutil
from itertools import count

import pandas
import pytest

from ray_jobs.errors import StorageFailed
from ray_jobs.extraction.planning import pending
from ray_jobs.extraction.stages import dispatch
from ray_jobs.extraction.stages.pipeline import Interrupted
from ray_jobs.io.columns import Columns
from ray_jobs.io.storage import Location
from ray_jobs.ledger import writer
from ray_jobs.ledger.journal import Journal
from tests import tiny
from tests.jobs.inline import InlinePipeline
from tests.jobs.tables import assert_exact, read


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


@pytest.mark.parametrize("missing", [[], ["--missing", "drop"]])
def test_replacing_a_part_of_the_input_gives_advice_that_helps(extract, corpus, missing):
    extract()
    refused = extract("--replace", "--id-column", "", *missing, source=corpus.folder / "*.jsonl")
    assert (refused.code, "an INPUT that covers all stored files" in refused.err) == (2, True)
    assert "--missing" not in refused.err


def test_a_dry_run_says_what_it_would_delete(extract, corpus, output):
    extract()
    before, pairs = tiny.snapshot(output), read(output, "pairs")
    model = pairs[0]["model"]
    assert "would delete" not in extract("--replace", "--dry-run").out
    plan = extract("--replace", "--dry-run", "--id-column", "").out
    assert (
        f"would delete {len(pairs)} findings of emotion-cause, which model {model} stored for "
        "11 rows of 3 files:\n  a.parquet\n  b.jsonl\n  c.parquet"
    ) in plan

    corpus.remove("a.parquet")  # It shares its result files with b.jsonl.
    plan = extract("--missing", "drop", "--dry-run").out
    assert f"would delete {sum(p['source_file'] == 'a.parquet' for p in pairs)} finding" in plan
    assert "2 rows of 1 file:\n  a.parquet" in plan
    assert tiny.snapshot(output) == before


def test_pandas_reads_a_partition_whose_key_starts_with_an_underscore(extract, corpus, output):
    corpus.put("_year=2026/day=1/d.jsonl", tiny.corpus(2, seed=5))
    extract("--root", corpus.folder, source=corpus.folder / "_year=2026")
    assert list(pandas.read_parquet(output / "documents")["input__year"]) == [2026, 2026]


def test_a_deleted_table_is_noticed_and_can_be_redone(
    extract, corpus, output, emotion_model, relation_model
):
    extract()
    shutil.rmtree(output / "pairs")
    refused = extract()
    assert (refused.code, "is gone" in refused.err) == (2, True)
    assert "needs a --model for emotion-cause" in extract("--replace", model=relation_model).err
    assert extract("--replace").code == 0
    assert_exact(output, corpus.files, [emotion_model])


def test_a_unit_that_goes_astray_fails_the_run(extract, monkeypatch):
    real = InlinePipeline.run
    monkeypatch.setattr(InlinePipeline, "run", lambda self, units: real(self, units[:-1]))
    result = extract()
    assert (result.code, "no result for emotion-cause from c.parquet" in result.err) == (1, True)


def test_interruptions_between_successful_pipelines_do_not_add_up(
    extract, corpus, output, emotion_model, monkeypatch
):
    real, attempts = InlinePipeline.run, count()

    def fails_every_other_time(pipeline, units):
        if next(attempts) % 2 == 0:
            raise Interrupted("a node was lost")
        return real(pipeline, units)

    monkeypatch.setattr(dispatch, "_UNITS_PER_REPLICA", 1)
    monkeypatch.setattr(InlinePipeline, "run", fails_every_other_time)
    assert extract("--workers", 1).code == 0
    assert next(attempts) >= 2 * dispatch.MAX_ATTEMPTS_WITHOUT_PROGRESS
    assert_exact(output, corpus.files, [emotion_model])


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


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.jsonl", b""), ("b.jsonl", b"\n\n"), ("a.parquet", b""), ("d.txt", b""), ("d.txt", b"\n")],
)
def test_an_emptied_file_needs_the_same_decision(extract, corpus, output, name, content):
    (corpus.folder / "d.txt").write_text("she was glad")
    extract()
    before = tiny.snapshot(output)
    (corpus.folder / name).write_bytes(content)
    refused = extract()
    assert (refused.code, f"{name} had results, and became empty" in refused.err) == (2, True)
    assert extract("--missing", "keep").code == 0
    assert tiny.snapshot(output) == before
    assert "dropped the results of 1 file" in extract("--missing", "drop").out
    files = {row["source_file"] for row in read(output, "documents")}
    assert files == {*corpus.files, "d.txt"} - {name}


@pytest.mark.parametrize("rest", ["", "\n\nNOTE no speech\n", "\n\n00:01.000 --> 00:02.000\n"])
def test_subtitles_with_no_words_left_count_as_emptied(extract, corpus, rest):
    (corpus.folder / "d.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nshe was glad\n")
    extract()
    (corpus.folder / "d.vtt").write_text(f"WEBVTT{rest}")
    refused = extract()
    assert (refused.code, "d.vtt had results, and became empty" in refused.err) == (2, True)


def test_an_empty_file_that_had_no_results_needs_no_decision(extract, forget, corpus):
    (corpus.folder / "blank.txt").write_text("\n")
    (corpus.folder / "private.txt").write_text("she was glad")
    extract()
    forget("private.txt:0")
    for name in ("blank.txt", "private.txt"):
        (corpus.folder / name).write_text("")
    assert extract().code == 0


def test_another_corpus_is_refused(extract, corpus, tmp_path):
    extract()
    refused = extract(source=shutil.copytree(corpus.folder, tmp_path / "corpus2"))
    assert (refused.code, "is not in there" in refused.err) == (2, True)


def test_a_root_lets_each_run_take_its_own_folder(extract, corpus, output, emotion_model):
    corpus.put("day=1/a.jsonl", tiny.corpus(2, seed=5))
    corpus.put("day=2/a.jsonl", tiny.corpus(2, seed=6))
    assert extract("--root", corpus.folder, source=corpus.folder / "day=1").code == 0
    assert extract(source=corpus.folder / "day=2").code == 0
    assert "read 11 rows" in extract().out
    assert_exact(output, corpus.files, [emotion_model])


def test_only_a_file_that_the_glob_would_list_can_vanish(extract, corpus):
    extract()
    corpus.remove("a.parquet")
    assert extract(source=corpus.folder / "*.jsonl").code == 0
    assert extract(source=corpus.folder / "*.parquet").code == 2


def test_files_are_opened_in_waves(extract, corpus, output, emotion_model, monkeypatch):
    monkeypatch.setattr(pending, "WAVE_SIZES", (1,))
    assert "would read 11 rows" in extract("--dry-run").out
    assert "read 3 rows of 2 files" in extract("--limit", 3).out
    assert "read 8 rows" in extract().out
    assert_exact(output, corpus.files, [emotion_model])


def test_a_later_wave_does_not_hold_up_the_first_commit(extract, units, monkeypatch):
    done_before, inspect = {}, Columns.inspect

    def watched(columns, file, *rest):
        done_before[file.name] = len(units)
        return inspect(columns, file, *rest)

    monkeypatch.setattr(pending, "WAVE_SIZES", (1,))
    monkeypatch.setattr(Columns, "inspect", watched)
    assert extract().code == 0
    assert done_before == {"a.parquet": 0, "b.jsonl": 1, "c.parquet": 2}


def test_the_ledger_is_compacted(extract, corpus, output, emotion_model, monkeypatch):
    monkeypatch.setattr(writer, "MAX_ENTRIES", 4)
    for night in range(6):
        corpus.put(f"night-{night}.jsonl", tiny.corpus(1, seed=10 + night))
        assert extract().code == 0
        assert len(list((output / "_ledger").iterdir())) <= 5
    assert Journal(Location.parse(output)).last > 12
    assert "nothing to read" in extract().out
    assert_exact(output, corpus.files, [emotion_model])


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
    assert extract(source=corpus.folder / "d.jsonl").code == 1


@pytest.mark.parametrize(
    "intrusion", ["another run", "its compaction", "a changed file", "a changed model"]
)
def test_a_run_that_is_disturbed_fails_and_the_next_is_exact(
    extract, corpus, output, emotion_model, encoder, tmp_path, monkeypatch, intrusion
):
    model, real = shutil.copytree(emotion_model, tmp_path / "model"), InlinePipeline.run

    def disturbed(pipeline, units):
        if intrusion in ("another run", "its compaction"):
            staged = list(real(pipeline, units))
            with writer.claim(Journal(Location.parse(output)), str(corpus.folder)) as other:
                if intrusion == "its compaction":
                    monkeypatch.setattr(writer, "MAX_ENTRIES", 1)
                    other.commit([])
            return staged
        if intrusion == "a changed file":
            corpus.put("c.parquet", tiny.corpus(6, seed=7))
        else:
            tiny.save(tiny.talkative("emotion-cause", encoder, seed=1), model)
        return real(pipeline, units)

    with monkeypatch.context() as patch:
        patch.setattr(InlinePipeline, "run", disturbed)
        result = extract(model=model)
    assert result.code == 1
    assert ("changed during the run" if "changed" in intrusion else "taken over") in result.err
    listed = Journal(Location.parse(output)).state.result_files()
    assert {
        str(path.relative_to(output))
        for path in output.rglob("ecre-*")
        if path.parent.name != "_staging"
    } == listed
    assert extract(model=model).code == 0
    assert_exact(output, corpus.files, [model])


@pytest.mark.parametrize("good_opens", [0, 2, 3], ids=["preflight", "planning", "reading"])
def test_an_outage_ends_the_run_and_blames_no_file(extract, corpus, monkeypatch, good_opens):
    extract()
    corpus.put("a.parquet", tiny.corpus(3, seed=5))
    real, opens = Location.open, count()

    def failing(file, *arguments):
        if file.name == "a.parquet" and next(opens) == good_opens:
            raise StorageFailed("the server does not answer")
        return real(file, *arguments)

    monkeypatch.setattr(Location, "open", failing)
    result = extract()
    assert (result.code, "could not be read" in result.err) == (1, False)
    assert result.err.endswith("ecre: the server does not answer\n")


def test_a_gap_in_the_ledger_is_refused(extract, output):
    extract()
    os.remove(output / "_ledger/000000000002.json")
    before = tiny.snapshot(output)
    result = extract()
    assert (result.code, "000000000002.json is missing" in result.err) == (2, True)
    assert tiny.snapshot(output) == before


def test_a_text_file_is_one_document_however_it_is_saved(extract, output, emotion_model, tmp_path):
    text, folder = "\n".join(row["text"] for row in tiny.corpus(6)[::2]), tmp_path / "letters"
    folder.mkdir()
    (folder / "a.txt").write_text(text)
    (folder / "B.TXT").write_text(text, "utf-8-sig", newline="\r\n")
    (folder / "c.txt").write_text(text, "utf-16-le")
    result = extract(source=folder)
    assert (result.code, "c.txt is not UTF-8" in result.err) == (1, True)
    assert_exact(output, {name: [{"text": text}] for name in ("a.txt", "B.TXT")}, [emotion_model])
