"""`ecre predict` and `ecre status`."""

import io
import json
import sys

import pytest

import ecre_models
from ray_jobs.extraction.stages.dispatch import Dispatcher
from ray_jobs.ledger.writer import Writer
from ray_jobs.runtime import progress
from tests import tiny
from tests.jobs.tables import FP32, read


def test_predict_explains_each_turn(ecre, emotion_model):
    texts = [row["text"] for row in tiny.corpus(20)[::2]]
    text = next(
        t
        for t, r in zip(texts, ecre_models.load(emotion_model).extract(texts), strict=True)
        if r.findings
    )
    answer = json.loads(ecre("predict", emotion_model, text, "--explain", *FP32).out)
    asked = {
        q["query"]: [(a["answer"], a["probability"]) for a in q["answers"]]
        for q in answer["queries"]
    }
    pair = answer["pairs"][0]
    emotion, cause = pair["emotion_text"], pair["cause_text"]
    assert asked["Is it an emotion clause?"][pair["emotion_index"]] == (
        emotion,
        pair["emotion_probability"],
    )
    assert (
        asked[f"Is it a cause clause corresponding to {emotion}?"][pair["cause_index"]][0] == cause
    )
    assert f"Is it an emotion clause corresponding to {cause}?" in asked


def test_predict_shows_how_the_text_was_read(ecre, emotion_model, relation_model):
    def segments(model, text):
        return json.loads(ecre("predict", model, text, "--explain").out)["segments"]

    for model in (emotion_model, relation_model):
        assert segments(model, "[0:01] Guest:  hello mum\n[0:02] Host: tea") == [
            {"text": "hello mum", "speaker": "Guest", "start": 15, "end": 24},
            {"text": "tea", "speaker": "Host", "start": 38, "end": 41},
        ]
    assert segments(emotion_model, "tea &amp; rain.<br>she was glad") == [
        {"text": "tea &amp; rain", "speaker": None, "start": 0, "end": 14},
        {"text": "she was glad", "speaker": None, "start": 19, "end": 31},
    ]
    assert "segments" not in json.loads(ecre("predict", emotion_model, "tea").out)


def test_markup_changes_no_emotion_cause_score(emotion_model):
    def scores(texts):
        results = ecre_models.load(emotion_model).extract(texts)
        return [pair.score for result in results for pair in result.findings]

    texts = [row["text"] for row in tiny.corpus(20)[::2]]
    marked = [text.replace(", ", "<br />").replace(" was ", " <i>w&#97;s</i> ") for text in texts]
    assert scores(marked) == scores(texts) != []


@pytest.mark.parametrize("name", ["talk.jsonl", "talk.parquet"])
def test_turns_with_other_keys_arrive_from_files(extract, tmp_path, output, relation_model, name):
    keys = [("speaker", "text"), ("role", "content"), ("name", "text")]
    lines = [("Guest", "hello mum"), ("Host", "tea")]
    rows = [{"turns": [dict(zip(own, line, strict=True)) for line in lines]} for own in keys]
    assert extract(model=relation_model, source=tiny.write(tmp_path / name, rows)).code == 0
    found = [[], [], []]
    for row in read(output, "relations"):
        found[row["source_row"]].append((row["subject"], row["object"], row["relation"]))
    assert found[0] == found[1] == found[2]
    assert "Guest" in {subject for subject, *_ in found[0]}


def test_predict_reads_standard_input(ecre, relation_model, monkeypatch):
    def run(content):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return ecre("predict", relation_model, "-", "--explain")

    text = "Guest: hello mum\nHost: tea"
    assert (
        run(text.encode("utf-8-sig")).out == ecre("predict", relation_model, text, "--explain").out
    )
    assert "Guest → Host" in [q["query"] for q in json.loads(run(text.encode()).out)["queries"]]
    assert json.loads(run(b"").out)["status"] == "skipped"
    assert "not UTF-8" in run(text.encode("utf-16")).err


def test_status_counts_what_is_committed_and_what_is_left(ecre, extract, output):
    assert ecre("status", output).code == 2
    extract("--limit", 6)
    own = json.loads(ecre("status", output, "--json").out)["tasks"]["emotion-cause"]
    assert (own["counts"]["ok"], own["counts"]["findings"]) == (6, len(read(output, "pairs")))
    assert "5 rows left in c.parquet" in ecre("status", output).out
    assert ecre("status", output, "--files").out.split() == sorted(
        map(str, output.rglob("*.parquet"))
    )


def test_its_list_has_no_row_twice_while_a_file_is_redone(
    ecre, extract, corpus, output, monkeypatch
):
    extract(source=corpus.folder / "c.parquet")
    before = ecre("status", output, "--files").out
    corpus.put("c.parquet", tiny.corpus(9, seed=9))
    commit = Dispatcher._commit

    def die(*arguments):
        commit(*arguments)
        raise SystemExit(9)

    monkeypatch.setattr(Dispatcher, "_commit", die)
    assert extract(source=corpus.folder / "c.parquet").code == 9
    assert len(read(output, "documents")) > 7
    assert ecre("status", output, "--files").out == before


@pytest.mark.parametrize("step", ["retire", "_delete"])
def test_status_shows_the_doubled_rows_of_an_interrupted_replacement(
    ecre, extract, output, monkeypatch, step
):
    extract()
    real = getattr(Writer, step)

    def die(writer, obsolete):
        return sys.exit(9) if obsolete else real(writer, obsolete)

    with monkeypatch.context() as patch:
        patch.setattr(Writer, step, die)
        assert extract("--replace", "--id-column", "").code == 9
    doubled = len(read(output, "documents")) - 11
    status = json.loads(ecre("status", output, "--json").out)
    shown = status["tasks"]["emotion-cause"]["doubled_rows"], status["unlisted_files"]
    assert (doubled, shown) == (4, (4, 0) if step == "retire" else (0, 2))
    assert "repeat the interrupted command" in ecre("status", output).out

    extract("--replace", "--id-column", "")
    assert "interrupted" not in ecre("status", output).out.replace(str(output.parent), "")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_has_the_time_left(capsys, monkeypatch, is_terminal):
    now = [0.0]
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    progress.show_progress()
    with progress.metered("rows") as meter:
        for now[0], done in [(5, 100), (10, 200), (45, 300)]:
            meter.show(done, 1000)
    shown = capsys.readouterr().err
    assert "300 of 1,000 rows, 0:02:20 left" in shown
    assert ("\x1b[" in shown) == is_terminal
