import os
import re
import unicodedata

import pytest

from ray_jobs.io.columns import Columns
from tests import tiny
from tests.jobs.tables import read

LETTER = "she was glad, because of the prize,\nthey had tea at the café."


def nfd(text):
    return unicodedata.normalize("NFD", text)


def new_ids(output):
    """The stored ids besides those of the `corpus` fixture."""
    return [doc_id for doc_id, _ in places(output) if not re.fullmatch(r"\d-\d", doc_id)]


def places(output, table="documents"):
    return sorted((row["doc_id"], row["source_file"]) for row in read(output, table))


def test_a_document_is_erased_from_every_table_and_stays_out(
    extract, forget, corpus, output, relation_model
):
    rows = [row | {"id": f"private-{n}", "key": n} for n, row in enumerate(tiny.corpus(6, seed=2))]
    corpus.put("d.jsonl", rows)
    extract("--model", relation_model)
    tables = ["documents", "pairs", "relations"]
    before = {table: places(output, table) for table in tables}
    ids = {max(before[table])[0] for table in tables}
    assert all(doc_id.startswith("private") for doc_id in ids)

    assert f"erased {len(ids)} document" in forget(*ids).out
    after = {table: [row for row in before[table] if row[0] not in ids] for table in tables}
    assert {table: places(output, table) for table in tables} == after
    assert not any(b"private" in content for content in tiny.snapshot(output / "_ledger").values())
    assert "nothing to read" in extract("--model", relation_model).out

    corpus.put("d.jsonl", rows[::-1])
    assert f"left out {len(ids)} forgotten row" in extract("--model", relation_model).out
    assert {table: places(output, table) for table in tables} == after
    assert extract("--model", relation_model, "--replace", "--id-column", "").code == 0
    assert len(places(output)) == len(after["documents"])


def test_an_id_can_be_forgotten_before_it_arrives(extract, forget, corpus, output):
    extract()
    assert "erased 0 documents; 1 other id had no rows" in forget("7").out
    corpus.put("d.parquet", [{"id": 7, "text": "tea"}, {"id": 8, "text": "tea"}])
    assert extract().code == 0
    assert [doc_id for doc_id, file in places(output) if file == "d.parquet"] == ["8"]


def test_a_document_with_no_id_is_known_by_its_content(extract, forget, corpus, output):
    corpus.put("d.jsonl", [{"text": "she was glad"}, {"text": "he was angry"}])
    extract()
    assert forget("d.jsonl:0").code == 0
    corpus.put("d.jsonl", [{"text": "tea"}, {"text": "she was glad"}, {"text": "he was angry"}])
    assert extract().code == 0
    assert [d for d, file in places(output) if file == "d.jsonl"] == ["d.jsonl:0", "d.jsonl:2"]


@pytest.mark.parametrize("options", [["--id-column", "key"], ["--text-column", "body"]])
def test_other_columns_do_not_bring_it_back(extract, forget, corpus, output, options):
    corpus.put("d.jsonl", [{"key": n, "text": f"tea {n}", "body": "tea"} for n in range(2)])
    extract(source=corpus.folder / "d.jsonl")
    forget("d.jsonl:0")
    assert extract("--replace", *options, source=corpus.folder / "d.jsonl").code == 0
    assert [row["source_row"] for row in read(output, "documents")] == [1]


def test_a_task_that_knows_it_by_another_id_loses_it_too(extract, forget, output, relation_model):
    extract()
    extract("--id-column", "", model=relation_model)
    forget("0-1")
    assert [d for d, file in places(output) if file == "a.parquet"] == ["0-0", "a.parquet:0"]


def test_a_document_whose_file_is_away_is_erased_and_kept_out(
    extract, forget, corpus, output, tmp_path
):
    corpus.put("d.jsonl", [{"text": "she was glad"}])
    extract()
    (corpus.folder / "d.jsonl").rename(tmp_path / "away")
    assert forget("d.jsonl:0").code == 0
    assert len(places(output)) == 11
    (tmp_path / "away").rename(corpus.folder / "renamed.jsonl")
    assert "left out 1 forgotten row" in extract("--missing", "keep").out


def test_every_stored_copy_of_the_text_goes_however_it_was_saved(extract, forget, corpus, output):
    (corpus.folder / "letter.txt").write_text(LETTER)
    (corpus.folder / "windows.txt").write_text(f"{LETTER}\n", "utf-8-sig", newline="\r\n")
    corpus.put("d.jsonl", [{"id": "copy", "text": nfd(LETTER)}, {"id": "other", "text": "tea"}])
    corpus.put("archived.parquet", [{"text": LETTER}])
    extract()
    corpus.remove("archived.parquet")
    result = forget("letter.txt:0")
    assert (result.code, "Also erased 3 documents" in result.out) == (0, True)
    assert new_ids(output) == ["other"]


def test_a_copy_loses_its_quotes(extract, forget, corpus, output):
    extract()
    pair = read(output, "pairs")[0]
    text = corpus.files[pair["source_file"]][pair["source_row"]]["text"]
    (corpus.folder / "letter.txt").write_text(text)
    extract()
    before = {row["doc_id"] for row in read(output, "pairs")}
    forget("letter.txt:0")
    after = {row["doc_id"] for row in read(output, "pairs")}
    assert before - after == {"letter.txt:0", pair["doc_id"]}


@pytest.mark.parametrize("name", ["late.txt", "late.jsonl"])
def test_a_position_can_be_forgotten_before_its_file_arrives(extract, forget, corpus, output, name):
    corpus.put("early.jsonl", [{"text": LETTER}])
    extract()
    assert forget(f"{name}:0").code == 0
    if name == "late.txt":
        (corpus.folder / name).write_text(LETTER)
    else:
        corpus.put(name, [{"text": LETTER}])
    corpus.put("same-night.jsonl", [{"text": "tea"}, {"text": LETTER}])
    result = extract()
    assert (result.code, "erased the rows of 2 forgotten documents" in result.out) == (0, True)
    assert new_ids(output) == ["same-night.jsonl:0"]


def test_a_position_is_free_once_its_text_is_known(extract, forget, corpus, output):
    extract()
    forget("d.jsonl:0")
    corpus.put("d.jsonl", [{"text": LETTER}])
    extract()
    assert forget("d.jsonl:0").code == 0
    corpus.put("d.jsonl", [{"text": "tea"}, {"text": LETTER}])
    extract()
    assert new_ids(output) == ["d.jsonl:0"]
    assert "erased 1 document" in forget("d.jsonl:0").out


def test_a_text_file_stays_out_when_it_is_edited(extract, forget, corpus, output):
    (corpus.folder / "letter.txt").write_text(LETTER)
    extract()
    forget("letter.txt:0")
    (corpus.folder / "letter.txt").write_text(f"{LETTER} the bus left")
    assert "left out 1 forgotten row" in extract().out
    assert new_ids(output) == []


@pytest.mark.parametrize("change", ["touched", "reordered"])
def test_a_file_may_change_before_its_document_is_forgotten(
    extract, forget, corpus, output, change
):
    corpus.put("d.jsonl", [{"text": LETTER}, {"text": "tea"}])
    extract()
    if change == "touched":
        os.utime(corpus.folder / "d.jsonl", (1, 1))
    else:
        corpus.put("d.jsonl", corpus.files["d.jsonl"][::-1])
    assert [forget("d.jsonl:0").code, forget("d.jsonl:0").code, extract().code] == [0, 0, 0]
    assert new_ids(output) == ["d.jsonl:1" if change == "touched" else "d.jsonl:0"]


@pytest.mark.parametrize(("stored", "asked"), [("José", nfd("José")), (nfd("José"), "José")])
def test_an_id_matches_in_either_unicode_form(extract, forget, corpus, output, stored, asked):
    corpus.put("d.jsonl", [{"id": stored, "text": "tea"}])
    (corpus.folder / f"{stored}.txt").write_text(LETTER)
    extract()
    assert forget(asked, f"{asked}.txt:0").out.endswith("erased 2 documents\n")
    corpus.put("e.jsonl", [{"id": stored, "text": "tea"}, {"id": asked, "text": "tea"}])
    extract()
    assert new_ids(output) == []


def test_a_column_that_was_ignored_does_not_bring_it_back(extract, forget, corpus, output):
    corpus.put("d.jsonl", [{"text": LETTER, "clauses": ["they had tea"]}])
    extract("--ignore-column", "clauses")
    forget("d.jsonl:0")
    assert "left out 1 forgotten row" in extract("--replace").out


@pytest.mark.parametrize("forgotten", [0, 1, 2])
def test_a_copy_may_have_other_word_columns(extract, forget, corpus, output, forgotten):
    rows = [{"text": LETTER} | more for more in ({}, {"clauses": ["tea"]}, {"turns": ["Ada: tea"]})]
    corpus.put("d.jsonl", rows)
    extract()
    assert "Also erased 2 documents" in forget(f"d.jsonl:{forgotten}").out
    corpus.put("e.jsonl", rows)
    assert "left out 3 forgotten rows" in extract().out
    assert new_ids(output) == []


@pytest.mark.parametrize("is_stored_blank", [False, True])
def test_a_blank_id_is_no_id(extract, forget, corpus, output, monkeypatch, is_stored_blank):
    rows = [{"id": "", "text": LETTER}, {"id": " ", "text": "tea"}, {"id": "", "text": "bus"}]
    corpus.put("d.jsonl", rows)
    with monkeypatch.context() as patch:
        if is_stored_blank:
            patch.setattr(Columns, "doc_id", lambda columns, row: row["id"])
        extract()
    assert forget("d.jsonl:0", "d.jsonl:1").out.endswith("erased 2 documents\n")
    corpus.put("d.jsonl", rows[::-1])
    assert "left out 2 forgotten rows" in extract().out
    assert new_ids(output) == ["d.jsonl:0"]


def test_rows_with_no_words_are_not_copies_of_each_other(extract, forget, corpus, output):
    corpus.put("d.jsonl", [{"text": " "}, {"text": " "}])
    extract()
    assert forget("d.jsonl:0").code == 0
    assert new_ids(output) == ["d.jsonl:1"]


def test_a_mistake_changes_nothing(extract, forget, output):
    assert (forget("a").code, output.exists()) == (2, False)
    extract()
    before = tiny.snapshot(output)
    assert (forget(" ").code, tiny.snapshot(output)) == (2, before)
