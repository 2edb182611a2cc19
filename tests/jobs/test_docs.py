"""The manual's examples, with tiny models in place of the demo's and of its encoder."""

import re
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest

import ecre_models
from tests import tiny

REPOSITORY = Path(__file__).parents[2]
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


@pytest.fixture
def examples(ray_up, encoder, emotion_model, relation_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(emotion_model, "ecre-demo/models/emotion-cause")
    shutil.copytree(relation_model, "ecre-demo/models/relations")
    rows = tiny.labelled("emotion-cause", 30)
    tiny.write(tmp_path / "labels.jsonl", rows)
    tiny.write(tmp_path / "test.jsonl", [row | {"clauses": [*row["clauses"], "a"]} for row in rows])
    (tmp_path / "letters").mkdir()
    for row in tiny.corpus(8):
        (tmp_path / f"letters/{row['id']}.txt").write_text(row["text"])

    def blocks(page, language):
        text = (REPOSITORY / "docs" / page).read_text()
        text = text.replace("sentence-transformers/all-MiniLM-L6-v2", str(encoder))
        found = re.findall(f"```{language}\n(.*?)```", text, re.S)
        assert found, f"{page} has no {language} example"
        return found

    return blocks


def run_commands(ecre, blocks):
    lines = re.findall("^ecre (?!demo)(.*)", "".join(blocks), re.M)
    assert lines
    for line in lines:
        result = ecre(*shlex.split(line))
        assert result.code == 0, result.err


def test_the_tutorial(ecre, examples):
    run_commands(ecre, examples("tutorial.md", "sh"))
    assert "<mark" in Path("findings.html").read_text()
    assert [bool(duckdb.sql(q).fetchall()) for q in examples("tutorial.md", "sql")] == [True] * 2


def test_own_data(ecre, examples):
    for block in examples("own-data.md", "json"):
        Path("example.jsonl").write_text(block)
        assert ecre("check", "example.jsonl").code == 0
    run_commands(ecre, examples("own-data.md", "sh"))
    assert "held out, 3 rows" in Path("models/mine/README.md").read_text()
    assert Path("mistakes.html").exists()


def text_with_clear_findings(folder):
    """Return a text in which a tiny model finds pairs, with no score near its threshold."""
    model = ecre_models.load(folder)
    texts = [row["text"] for row in tiny.corpus(60)[::2]]
    threshold = model.task.manifest.threshold
    lenient, strict = (model.extract(texts, threshold + margin) for margin in (-0.1, 0.1))
    return next(
        text
        for text, many, few in zip(texts, lenient, strict, strict=True)
        if len(many.findings) == len(few.findings) > 0
    )


def test_from_python(examples, emotion_model, tmp_path):
    names = {"text_with_findings": text_with_clear_findings(emotion_model)}
    for block in examples("python.md", "python"):
        block = re.sub('"body": ".*?"', '"body": text_with_findings', block)
        # This Ray's workers were started in another folder.
        exec(block.replace('"ecre-demo/', f'"{tmp_path}/ecre-demo/'), names)
    assert names["summary"].counts["emotion-cause"].ok == 8
    [expected] = names["model"].extract([names["row"]["body"]])
    found = [pair["score"] for pair in names["row"]["pairs"]]
    assert found
    assert found == pytest.approx([pair.score for pair in expected.findings], abs=0.05)
    assert names["row"]["pairs_status"] == "ok"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", file.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor
