"""The demo, with its real encoder, which is downloaded on first use."""

import json
from importlib import resources

from tests.jobs.tables import read


def texts(name):
    lines = (resources.files("ray_jobs.demo") / "sample" / name).read_text("utf-8").splitlines()
    return {row["id"]: row["text"] for row in map(json.loads, lines)}


def test_the_corpus_is_unseen():
    names = [
        f"{t}/{part}.jsonl" for t in ("emotion-cause", "relations") for part in ("train", "valid")
    ]
    seen = {text for name in names for text in texts(name).values()}
    assert not seen & set(texts("corpus.jsonl").values())


def test_the_demo_prints_findings_of_both_kinds(ecre, tmp_path):
    result = ecre("demo", tmp_path)
    assert result.code == 0, result.err
    assert all(words in result.out for words in ("felt: ", " → ", "only show the workflow"))
    assert {path.name for path in (tmp_path / "models").iterdir()} == {"emotion-cause", "relations"}
    corpus, pairs = texts("corpus.jsonl"), read(tmp_path / "output", "pairs")
    assert len(pairs) >= 5
    assert len(read(tmp_path / "output", "relations")) >= 5
    for pair in pairs:
        assert corpus[pair["doc_id"]][pair["cause_start"] : pair["cause_end"]] == pair["cause_text"]
