import pytest

from tests import tiny
from tests.jobs.tables import read


@pytest.fixture
def forget(ecre, output, tmp_path):
    def run(*ids):
        (tmp_path / "ids").write_bytes("\r\n".join(ids).encode("utf-8-sig"))
        return ecre("forget", output, "--ids", tmp_path / "ids")

    return run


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


def test_content_that_is_away_is_erased_and_can_be_kept_out_later(
    extract, forget, corpus, output, tmp_path, relation_model
):
    corpus.put("d.jsonl", [{"text": "she was glad"}])
    extract()
    (corpus.folder / "d.jsonl").rename(tmp_path / "away")
    result = forget("d.jsonl:0")
    assert (result.code, "cannot be kept out" in result.err) == (1, True)
    assert len(places(output)) == 11
    (tmp_path / "away").rename(corpus.folder / "d.jsonl")
    assert forget("d.jsonl:0").code == 0
    assert "left out 1 forgotten row" in extract(model=relation_model).out


def test_a_mistake_changes_nothing(extract, forget, output):
    assert (forget("a").code, output.exists()) == (2, False)
    extract()
    before = tiny.snapshot(output)
    assert (forget(" ").code, tiny.snapshot(output)) == (2, before)
