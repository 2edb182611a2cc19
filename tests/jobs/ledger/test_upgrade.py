"""The next run mends an OUTPUT of ledger format 3, as that release really wrote it.

tests/stored/output-3-faults has the OUTPUT and its corpus, after this history:

1. A run stored every file but late.txt and bad.jsonl.
2. `forget` was given original.txt:0, of which copy.txt is a copy; late.txt:0; José, which is stored
   in NFD; shifted.jsonl:0; and, after a `touch` on its file, touched.jsonl:0.
3. The forgotten line was deleted from shifted.jsonl, late.txt arrived, and a run stored both.
4. A run stored bad.jsonl, and failed for its rejected row.

twin.txt is a copy of pair.jsonl:0, and neither is forgotten.
"""

import os
import shutil
from itertools import count
from types import SimpleNamespace

import pandas
import pytest

from ray_jobs.io import storage
from ray_jobs.io.storage import Location
from ray_jobs.ledger import lease
from tests import tiny
from tests.jobs.tables import read
from tests.test_stored import STORED, restore, with_weights

LENIENT = ["--set", "max_rejected=1"]
RIGHT_IDS = {
    *["in-2026", "good", "bad.jsonl:1", "pair.jsonl:0", "pair.jsonl:1", "twin.txt:0"],
    *["shifted.jsonl:0", "touched.jsonl:1"],
}


@pytest.fixture
def corpus(tmp_path):
    restore("output-3-faults", tmp_path)
    return SimpleNamespace(folder=tmp_path / "corpus")


@pytest.fixture
def emotion_model(tmp_path):
    return with_weights(STORED / "emotion-cause-1", tmp_path / "model")


def assert_holds(output, ids):
    assert sorted(row["doc_id"] for row in read(output, "documents")) == sorted(ids)
    assert {row["doc_id"] for row in read(output, "pairs")} == ids - {"bad.jsonl:1"}


def test_the_next_run_mends_it_and_says_so(extract, corpus, output, units):
    before, pairs = tiny.snapshot(output), read(output, "pairs")
    plan = extract("--dry-run").out
    assert "would move 2 result files" in plan
    assert "would search the tables for forgotten documents" in plan
    assert tiny.snapshot(output) == before

    result = extract()
    assert (result.code, "rejected 50.0% of its rows" in result.err) == (1, True)
    assert "from documents/_year=2026 to documents/input__year=2026" in result.err
    assert "erased the rows of 4 forgotten documents" in result.err
    assert units == []
    assert_holds(output, RIGHT_IDS)
    right = [row for row in pairs if row["doc_id"] in RIGHT_IDS]
    assert sorted(map(str, read(output, "pairs"))) == sorted(map(str, right))
    assert set(pandas.read_parquet(output / "documents")["doc_id"]) == RIGHT_IDS
    assert not list(output.glob("*/_year=*"))

    assert extract(*LENIENT).code == 0
    before = tiny.snapshot(output)
    assert (extract().out, tiny.snapshot(output)) == (f"{output}: nothing to read\n", before)
    for name in ("late.txt", "touched.jsonl"):
        shutil.copy(corpus.folder / name, corpus.folder / f"new-{name}")
    assert "left out 2 forgotten rows" in extract().out


@pytest.mark.slow
def test_the_mending_can_be_killed_after_any_change(extract, output, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "REQUESTS_AT_ONCE", 1)
    monkeypatch.setattr(lease, "_is_running", lambda pid: False)

    def dying(change, left):
        def wrapped(*arguments, **options):
            if next(left, None) is None:
                raise SystemExit(9)
            return change(*arguments, **options)

        return wrapped

    for changes in count():
        restore("output-3-faults", tmp_path)
        left = iter(range(changes))
        with monkeypatch.context() as patch:
            for name in ("write", "move_to", "delete"):
                patch.setattr(Location, name, dying(getattr(Location, name), left))
            was_killed = extract().code == 9
        assert extract().code == 1
        assert_holds(output, RIGHT_IDS)
        if not was_killed:
            break
    assert changes > 20


@pytest.mark.parametrize("is_touched", [False, True])
def test_forget_finds_copies_by_reading_the_input(extract, forget, corpus, output, is_touched):
    if is_touched:
        os.utime(corpus.folder / "pair.jsonl")
    assert forget("pair.jsonl:0").code == 0
    assert_holds(output, RIGHT_IDS - {"pair.jsonl:0", "twin.txt:0"})
    assert extract(*LENIENT).code == 0
    assert_holds(output, RIGHT_IDS - {"pair.jsonl:0", "twin.txt:0"})


def test_forget_fails_for_as_long_as_it_cannot_tell_the_text(forget, corpus, output):
    file = corpus.folder / "pair.jsonl"
    lines = file.read_text().splitlines()
    file.write_text("\n".join(lines[::-1]))
    for _ in range(2):
        result = forget("pair.jsonl:0")
        assert (result.code, "The text of these documents is unknown" in result.err) == (1, True)
    assert_holds(output, RIGHT_IDS - {"pair.jsonl:0"})


def test_a_file_that_forget_could_not_search_is_named_and_searched_by_the_next_run(
    extract, forget, corpus, output, tmp_path
):
    (corpus.folder / "twin.txt").rename(tmp_path / "away")
    assert forget("pair.jsonl:0").out.endswith("drops them:\n  twin.txt\n")
    (tmp_path / "away").rename(corpus.folder / "twin.txt")
    assert extract(*LENIENT).code == 0
    assert_holds(output, RIGHT_IDS - {"pair.jsonl:0", "twin.txt:0"})


def test_a_rejected_row_of_a_part_with_no_digests_can_be_retried(extract, output):
    assert extract("--retry-rejected", *LENIENT).code == 0
    assert_holds(output, RIGHT_IDS)
