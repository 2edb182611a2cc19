"""The work that erasing takes. tests/jobs/commands/test_forget.py checks its results."""

from ray_jobs.ledger.state import State
from tests.jobs.tables import read


def test_a_files_parts_are_searched_once_however_many_of_its_rows_go(
    extract, forget, corpus, output, monkeypatch
):
    extract()
    searched, results_of = [], State.results_of

    def watched(state, file):
        searched.append(file)
        return results_of(state, file)

    monkeypatch.setattr(State, "results_of", watched)
    ids = [row["id"] for row in corpus.files["c.parquet"]]
    assert forget(*ids[1:-1]).code == 0
    assert searched == ["c.parquet"]
    stored = {row["doc_id"] for row in read(output, "documents")}
    assert stored.intersection(ids) == {ids[0], ids[-1]}
