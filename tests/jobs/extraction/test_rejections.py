"""A run with too many rejections fails, and later runs repeat that until it is dealt with."""

import pytest

from ray_jobs.extraction.stages.dispatch import Dispatcher
from ray_jobs.ledger import writer
from tests import tiny

BAD_ROW = {"text": "tea", "emotions": [9]}
LENIENT = ["--set", "max_rejected=0.5"]


@pytest.fixture
def bad_night(extract, corpus):
    """Half of its rows are rejected, which is under 5% of all that are stored."""
    corpus.put("many.jsonl", tiny.corpus(20, seed=4))
    assert extract().code == 0
    corpus.put("bad.jsonl", [{"text": "tea"}, BAD_ROW])
    return extract


def test_a_rerun_repeats_the_failure_and_changes_nothing(bad_night, extract, output):
    first = bad_night()
    assert (first.code, "rejected 50.0% of its rows in one run (1 of 2)" in first.err) == (1, True)
    before, again = tiny.snapshot(output), extract()
    assert (again.code, again.err.splitlines()[-1]) == (1, first.err.splitlines()[-1])
    assert tiny.snapshot(output) == before
    assert extract("--retry-rejected").code == 1


def test_good_nights_and_compaction_do_not_hide_it(bad_night, extract, corpus, monkeypatch):
    monkeypatch.setattr(writer, "MAX_ENTRIES", 1)
    bad_night()
    corpus.put("good.jsonl", tiny.corpus(20, seed=5))
    assert [extract().code, extract().code] == [1, 1]


def test_a_higher_limit_accepts_the_rejections_for_good(bad_night, extract):
    assert [bad_night().code, extract(*LENIENT).code, extract().code] == [1, 0, 0]


def test_mending_most_of_the_rows_ends_it(extract, corpus):
    corpus.put("bad.jsonl", [*tiny.corpus(10, seed=4), *[BAD_ROW] * 5])
    corpus.put("flawed.jsonl", [{"text": "tea"}, BAD_ROW])
    assert extract().code == 1
    corpus.put("bad.jsonl", tiny.corpus(15, seed=4))
    assert extract().code == 0


def test_a_run_on_other_files_or_tasks_neither_fails_nor_ends_it(
    bad_night, extract, corpus, relation_model
):
    bad_night()
    assert extract(source=corpus.folder / "a.parquet").code == 0
    assert extract(model=relation_model).code == 0
    assert extract().code == 1


@pytest.mark.parametrize(("good_rows", "code"), [(0, 1), (20, 0)])
def test_an_interrupted_runs_rows_are_judged_with_the_rest(
    extract, corpus, monkeypatch, good_rows, code
):
    corpus.put("0.jsonl", [{"text": "tea"}, BAD_ROW, *tiny.corpus(good_rows, seed=4)])
    commit = Dispatcher._commit

    def die(*arguments):
        commit(*arguments)
        raise SystemExit(9)

    with monkeypatch.context() as patch:
        patch.setattr(Dispatcher, "_commit", die)
        assert extract().code == 9
    assert extract().code == code


def test_a_failed_trial_with_a_limit_is_judged_with_the_rest(extract, corpus):
    corpus.put("0.jsonl", [{"text": "tea"}, BAD_ROW, *tiny.corpus(20, seed=4)])
    assert [extract("--limit", 2).code, extract().code] == [1, 0]
