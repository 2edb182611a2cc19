"""What a run makes of the files in INPUT, and of their columns."""

import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from ray_jobs.extraction.reporting import repeated_ids
from ray_jobs.ledger import planner
from tests import tiny
from tests.jobs.tables import assert_exact, read


def stored_ids(output):
    return sorted(row["doc_id"] for row in read(output, "documents"))


def test_the_tables_follow_a_delta_table_from_night_to_night(extract, output, tmp_path):
    table = tmp_path / "table"
    write_deltalake(table, pa.Table.from_pylist(tiny.corpus(5)))
    assert extract(source=table).code == 0
    DeltaTable(table).delete("id = '0-2'")
    assert "retired the stored rows of 1 file no longer in a Delta" in extract(source=table).out
    assert stored_ids(output) == ["0-0", "0-1", "0-3", "0-4"]

    DeltaTable(table).delete("id = '0-3'")
    DeltaTable(table).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert extract(source=table).code == 0
    assert stored_ids(output) == ["0-0", "0-1", "0-4"]


def test_links_and_unfinished_files_are_left_out_and_counted(
    extract, corpus, output, emotion_model
):
    (corpus.folder / "link.jsonl").symlink_to("b.jsonl")
    shutil.copy(corpus.folder / "a.parquet", corpus.folder / "a.parquet.tmp")
    result = extract()
    assert "left out 1 unfinished file, 1 second link to a file" in result.out
    assert "twice" not in result.out
    assert "left out 1 second link" in extract(source=corpus.folder / "link.jsonl").out
    assert_exact(output, corpus.files, [emotion_model])


def test_a_link_to_a_stored_file_is_read_under_the_stored_path(
    extract, corpus, output, emotion_model
):
    picked = corpus.folder / "picked"
    picked.mkdir()
    (picked / "c.parquet").symlink_to("../c.parquet")
    extract("--root", corpus.folder, "--limit", 1, source=corpus.folder / "c.parquet")
    assert "read 6 rows" in extract(source=picked).out
    corpus.put("c.parquet", tiny.corpus(3, seed=7))
    assert "read 3 rows" in extract(source=picked).out
    assert_exact(output, {"c.parquet": corpus.files["c.parquet"]}, [emotion_model])


def test_the_summary_counts_the_ids_that_it_saw_twice(extract, corpus, relation_model):
    corpus.put("copy.jsonl", [*corpus.files["a.parquet"] * 2, {"text": "tea"}, {"text": "tea"}])
    assert "saw 2 ids twice or more;" in extract("--model", relation_model).out


def test_the_count_of_repeated_ids_says_where_it_stopped(monkeypatch):
    monkeypatch.setattr(repeated_ids, "MAX_IDS", 3)
    ids = repeated_ids.RepeatedIds()
    for some in ("aa", "bb", "b"):
        ids.add(b"".join(map(repeated_ids.id_hash, some)))
    assert "saw 1 id twice or more among the first 3" in ids.lines()[0]


def test_a_key_that_changes_fails_the_run(extract, corpus):
    corpus.put("d.jsonl", [{"text": "tea"}, *[{"content": "she was glad"}] * 39])
    result = extract()
    assert result.code == 1
    assert "39 rejected: the row has no `text`, but has 'content'" in result.err


def test_a_kept_column_is_null_in_a_file_that_lacks_it(extract, corpus, output):
    (corpus.folder / "d.csv").write_text("ID;Text;Stars\nx;she was glad;4\n")
    assert extract("--keep-column", "stars").code == 0
    stars = {row["doc_id"]: row["stars"] for row in read(output, "documents")}
    assert (stars.pop("x"), len(stars), set(stars.values())) == (4, 11, {None})


def test_a_column_that_means_something_else_can_be_ignored(
    extract, output, relation_model, tmp_path
):
    rows = [row | {"emotions": ["joy"], "turns": 3, "entities": []} for row in tiny.corpus(2)]
    file = tiny.write(tmp_path / "in/a.parquet", rows)
    assert "--ignore-column turns" in extract(source=file).err
    assert "`txet` is none of" in extract("--ignore-column", "txet", source=file).err

    options = ["--ignore-column=Turns", "--ignore-column=emotions", "--model", relation_model]
    for plan in (["--dry-run"], []):
        result = extract(*options, *plan, source=file)
        assert (result.code, "optional columns in use: `entities` (" in result.out) == (0, True)
    # Only the task that reads a column has to be redone for it.
    assert extract(*options[:2], "--ignore-column=entities", source=file).code == 0
    refused = extract(*options, "--ignore-column=entities", source=file)
    assert (refused.code, "relations results with ignored columns" in refused.err) == (2, True)


def test_an_encoding_is_given_for_the_files_that_need_it(ecre, extract, corpus, output, tmp_path):
    row = {"text": "Zoë had tea, Zoë was glad, Zoë left, it was noon for Zoë, rain fell on Zoë"}
    (corpus.folder / "d.csv").write_text(f'Title\ntext\n"{row["text"]}"\n', "cp1252")
    assert "d.csv is not UTF-8, at line 3" in extract().err
    assert "`klingon` is no encoding" in extract("--encoding", "klingon").err
    assert "read 1 row of 1 file" in extract("--encoding", "cp437").out
    assert "were read as cp437" in extract("--encoding", "windows-1252").err
    assert "read 1 row of 1 file" in extract("--encoding", "windows-1252", "--replace").out
    assert "nothing to read" in extract().out
    assert any("Zoë" in pair["cause_text"] for pair in read(output, "pairs"))
    assert ecre("report", output, "--html", tmp_path / "report.html").code == 0
    assert "cannot be read" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
@pytest.mark.parametrize("step", [1, -1], ids=["short first", "long first"])
def test_no_unit_is_large_whatever_the_order_of_the_rows(
    extract, output, emotion_model, tmp_path, monkeypatch, name, step
):
    monkeypatch.setattr(planner, "ROW_BYTES", 100)
    texts = [*(f"tea {n}" for n in range(70)), *(f"{n} {'tea ' * 100}" for n in range(6))]
    rows = [{"text": text} for text in texts[::step]]
    tiny.write(tmp_path / "in" / name, rows)
    assert extract("--set", "unit_rows=8", source=tmp_path / "in").code == 0
    assert_exact(output, {name: rows}, [emotion_model])
    for file in output.glob("documents/*.parquet"):
        numbers = pa.parquet.read_table(file)["source_row"].to_pylist()
        assert sum(len(rows[n]["text"]) for n in numbers) <= 2 * 8 * 100
