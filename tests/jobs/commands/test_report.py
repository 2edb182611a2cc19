"""The pages, in Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import ecre_models
from ray_jobs.commands.report import tally
from tests import tiny
from tests.jobs.tables import FP32, read

HOSTILE = '</script><img src=x onerror="document.title=1"> {{ 7*7 }} &amp;'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "install Chromium, as `make test` does"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Opens a file offline, on a narrow screen. Any request or error fails the test."""
    context, faults = browser.new_context(offline=True, viewport={"width": 360, "height": 700}), []

    def open_page(file):
        page = context.new_page()
        page.on("request", lambda request: request.url == file.as_uri() or faults.append(request))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def report(ecre, extract, show, corpus, output, relation_model, tmp_path):
    corpus.put("day=1/d.parquet", tiny.corpus(12, seed=5))
    rows = [
        {"id": HOSTILE, "text": f"😀 {row['text']} {HOSTILE}"} for row in tiny.corpus(8, seed=6)
    ]
    corpus.put("day=2/e.jsonl", [*rows, {"text": ""}, {"text": "她很高兴"}])
    assert extract("--model", relation_model).code == 0

    def write(*options):
        result = ecre("report", output, "--html", tmp_path / "report.html", *options)
        assert result.code == 0, result.err
        return show(tmp_path / "report.html")

    return write


def test_every_finding_is_marked_in_its_text_and_text_stays_text(report, output):
    page, pairs = report(), read(output, "pairs")
    marked = page.eval_on_selector_all(
        "#pairs .card",
        """cards => cards.flatMap(card => [...card.querySelectorAll("li")].map((item, n) =>
            [...card.querySelectorAll(`mark[data-links~="${n}"]`)]
                .map(mark => mark.textContent).join("")))""",
    )
    expected = [
        "".join(
            text
            for _, text in sorted(
                {(p[f"{end}_start"], p[f"{end}_text"]) for end in ("emotion", "cause")}
            )
        )
        for p in pairs
    ]
    assert sorted(marked) == sorted(expected) != []
    assert page.locator("#relations li").count() == len(read(output, "relations"))
    assert page.locator("#relations svg.graph .edge").count() > 0
    assert page.locator("img").count() == 0
    assert page.locator("h3", has_text=HOSTILE).count() > 0
    expect(page.locator("#pairs li").first).to_contain_text(re.compile(r"cause \d\.\d\d · rethink"))
    for words in (
        "day=2",
        "skipped: the text is empty",
        "not trained on the han script",
        "by score",
    ):
        expect(page.locator("#pairs .charts")).to_contain_text(words)
    expect(page.locator(".sampled")).to_have_count(0)


def test_it_is_searched_filtered_and_walked_by_keyboard(report, output):
    page = report()
    scores = sorted(row["score"] for table in ("pairs", "relations") for row in read(output, table))
    page.get_by_label("Search").focus()
    page.keyboard.type("ONERROR")
    cards = page.locator(".card:visible")
    assert 0 < cards.count() < page.locator(".card").count()
    assert all("onerror" in text for text in cards.all_text_contents())
    page.get_by_label("Search").fill("")

    page.keyboard.press("Tab")
    for _ in range(8):
        page.keyboard.press("PageUp")
    expect(page.locator("output")).to_have_text("0.80")
    assert 0 < page.locator("li:visible").count() == sum(s >= 0.8 for s in scores) < len(scores)
    while not page.locator("li:focus").count():
        page.keyboard.press("Tab")
    assert page.locator("mark.lit").count() > 0


def test_a_changed_input_leaves_the_quotes_and_a_large_output_is_sampled(
    report, corpus, monkeypatch
):
    for name in list(corpus.files):
        corpus.put(name, [{"text": "rewritten"}] * 20)
    monkeypatch.setattr(tally, "MOST_PARTS", 5)
    page = report("--documents", 2)
    expect(page.locator("#pairs .card")).to_have_count(2)
    expect(page.locator(".text")).to_have_count(0)
    expect(page.locator("#pairs .card").first).to_contain_text("only the quotes")
    expect(page.locator("#pairs .sampled")).to_contain_text(
        ["of the 33 rows", "A random sample of 2"]
    )


def test_a_page_replaces_nothing_but_a_page(ecre, extract, output, corpus):
    assert "has no ledger" in ecre("report", output, "--html", "x.html").err
    extract()
    before = tiny.snapshot(corpus.folder)
    assert ecre("report", output, "--html", corpus.folder / "b.jsonl").code == 2
    assert tiny.snapshot(corpus.folder) == before


@pytest.mark.parametrize("task", ["emotion-cause", "relations"])
def test_an_evaluation_shows_its_labels_and_its_mistakes(ecre, show, request, tmp_path, task):
    model = request.getfixturevalue("relation_model" if task == "relations" else "emotion_model")
    command = ["evaluate", model, tiny.write(tmp_path / "data.jsonl", tiny.labelled(task, 30))]
    plain = json.loads(ecre(*command, "--json", *FP32).out)
    assert json.loads(ecre(*command, "--json", *FP32, "--html", tmp_path / "e.html").out) == plain
    page, counts = show(tmp_path / "e.html"), next(iter(plain["scores"].values()))
    wrong, missed = (counts[name] - counts["correct"] for name in ("predicted", "gold"))
    expect(page.locator("h2")).to_have_text(
        ["Scores", f"Wrong findings: {wrong}", f"Missed labels: {missed}"]
    )
    by_label = page.get_by_role("group", name="By label").locator("td:last-child")
    assert sum(map(int, by_label.all_text_contents())) == counts["gold"]
    scores = list(map(float, page.locator("#wrong b").all_text_contents()))
    assert scores == sorted(scores, reverse=True) != []
    assert page.locator("#missed .card:has(mark)").count() == min(missed, 25)
    assert len(page.locator("polyline").get_attribute("points").split()) > 5


def test_results_show_in_a_notebook(show, relation_model, tmp_path):
    results = ecre_models.load(relation_model).extract(
        [f"Guest: {HOSTILE}\nHost: tea", float("nan")], 0
    )
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{results._repr_html_()}')
    page = show(tmp_path / "cell.html")
    expect(page.locator(".card")).to_contain_text([HOSTILE, "the text is empty"])
    assert page.locator("mark").first.text_content() == "Guest"


def test_each_relation_shows_its_evidence_as_text(report, corpus, output):
    expected = []
    for row in read(output, "relations"):
        text = corpus.files[row["source_file"]][row["source_row"]]["text"]
        expected.append(text[row["evidence_start"] : row["evidence_end"]])
    assert any(HOSTILE in sentence for sentence in expected)
    shown = report().locator("#relations q.evidence").all_text_contents()
    assert sorted(shown) == sorted(expected)
