"""The demo, from a wheel and outside the checkout. Its real encoder is downloaded on first use."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from importlib import resources
from pathlib import Path

import pytest

import ecre_models
from tests.jobs.tables import read

REPOSITORY = Path(__file__).parents[3]
EXAMPLES = {
    "The parcel came at last, and she was delighted.": (
        "and she was delighted",
        "The parcel came at last",
    ),
    "A boy tore out the best pages, and I was furious.": (
        "and I was furious",
        "A boy tore out the best pages",
    ),
    "The parcel came, and she was glad.": ("and she was glad", "The parcel came"),
}


def texts(name):
    lines = (
        (resources.files("ray_jobs.commands.demo") / "sample" / name)
        .read_text("utf-8")
        .splitlines()
    )
    return {row["id"]: row["text"] for row in map(json.loads, lines)}


def test_the_corpus_is_unseen():
    names = [
        f"{t}/{part}.jsonl" for t in ("emotion-cause", "relations") for part in ("train", "valid")
    ]
    seen = {text for name in names for text in texts(name).values()}
    assert not seen & {*texts("corpus.jsonl").values(), *EXAMPLES}


def installed(folder):
    """Builds a wheel from a copy of the source, and installs it beside the dependencies."""
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    for name in ("ecre_models", "ray_jobs"):
        shutil.copytree(REPOSITORY / name, folder / "source" / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, folder / "source")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, folder / "source"], check=True)
    [wheel] = folder.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", wheel], check=True)
    return folder / "site"


def assert_the_manuals_examples_find_their_pairs(folder):
    manual = "".join(page.read_text() for page in REPOSITORY.glob("docs/*.md"))
    model = ecre_models.load(folder)
    for text, expected in EXAMPLES.items():
        assert text in manual
        [result] = model.extract([text])
        assert [(f.emotion_text, f.cause_text) for f in result.findings] == [expected]


@pytest.mark.slow
def test_the_demo_prints_findings_of_both_kinds_and_ends_with_its_page(tmp_path, tmp_path_factory):
    site = installed(tmp_path_factory.mktemp("wheel"))
    assert all((site / name / "py.typed").exists() for name in ("ecre_models", "ray_jobs"))
    run = partial(
        subprocess.run,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert str(site) in run([sys.executable, "-c", "import ray_jobs; print(ray_jobs)"]).stdout
    result = run([site / "bin/ecre", "demo", "."])
    assert result.returncode == 0, result.stderr
    assert all(
        words in result.stdout for words in ("cause “", "object “", "only show the workflow")
    )
    assert result.stdout.endswith(f"{tmp_path / 'report.html'}\n")
    assert "<mark" in (tmp_path / "report.html").read_text()
    assert "model-labelled" in (tmp_path / "models/relations/README.md").read_text()
    assert {path.name for path in (tmp_path / "models").iterdir()} == {"emotion-cause", "relations"}
    assert_the_manuals_examples_find_their_pairs(tmp_path / "models/emotion-cause")
    corpus, pairs = texts("corpus.jsonl"), read(tmp_path / "output", "pairs")
    assert len(pairs) >= 5
    assert len(read(tmp_path / "output", "relations")) >= 5
    for pair in pairs:
        assert corpus[pair["doc_id"]][pair["cause_start"] : pair["cause_end"]] == pair["cause_text"]
