import json

import pytest

import ecre_models
from ecre_models.evaluation.metrics import Score
from ecre_models.evaluation.thresholds import Choice
from tests import tiny
from tests.jobs.tables import FP32


@pytest.fixture
def data(tmp_path):
    relations = [{"subject": "Guest", "object": "tea", "labels": ["child_of"]}]
    rows = [{"turns": ["Guest: hello mum", "Host: tea"], "relations": relations}]
    return tiny.write(tmp_path / "data.jsonl", rows)


@pytest.mark.parametrize(
    ("candidates", "judged", "covered"), [("given", 1, 1), ("entities", 6, 1), ("found", 2, 0)]
)
def test_each_kind_of_candidates(ecre, relation_model, data, candidates, judged, covered):
    command = ["evaluate", relation_model, data, "--candidates", candidates, *FP32]
    counts = json.loads(ecre(*command, "--json").out)["candidates"]
    assert (counts["predicted"], counts["correct"], counts["gold"]) == (judged, covered, 1)
    assert f"{judged} candidates cover {covered} of the 1 related" in ecre(*command).out


def test_found_scores_what_a_row_with_only_text_does(ecre, relation_model, tmp_path):
    data = tiny.write(tmp_path / "data.jsonl", tiny.labelled("relations", 20))
    plain, found = (
        json.loads(ecre("evaluate", relation_model, data, "--json", *FP32, *options).out)["scores"]
        for options in ([], ["--candidates", "found"])
    )
    assert plain["relations"]["predicted"] > 0
    assert found == plain


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_new_models_threshold_for_listed_pairs_serves_only_evaluation(
    ecre, encoder, tmp_path, is_stored
):
    model = tiny.talkative("relations", encoder)
    choices = {None: Choice(1, Score()), "given": Choice(0, Score())}
    manifest = model.task.thresholds.manifest_with(choices)
    if is_stored:
        old = {"format_version": 3, "thresholds": {"given": 0}, "evaluation_thresholds": {}}
        manifest = manifest.model_copy(update=old)
    folder = tiny.save(model, tmp_path / "model", manifest)
    row = tiny.labelled("relations", 1)[0]
    listed = row | {"entity_pairs": [{"subject": "Guest", "object": "Host"}]}
    results = ecre_models.load(folder).extract([row, listed])
    assert [bool(result.findings) for result in results] == [False, is_stored]

    command = ["evaluate", folder, tiny.write(tmp_path / "data.jsonl", [listed]), "--json", *FP32]
    for mode, finds in [(None, is_stored), ("given", True), ("entities", False)]:
        options = ["--candidates", mode] if mode else []
        scores = json.loads(ecre(*command, *options).out)["scores"]
        assert bool(scores["relations"]["predicted"]) == finds


def test_other_candidates_are_refused(ecre, relation_model, emotion_model, data):
    result = ecre("evaluate", relation_model, data, "--candidates", "all")
    assert (result.code, "choose from given, entities, found" in result.err) == (2, True)
    result = ecre("evaluate", emotion_model, data, "--candidates", "found")
    assert (result.code, "does not apply to emotion-cause" in result.err) == (2, True)


def test_a_model_of_entities_is_scored_on_them_and_on_each_label(ecre, encoder, tmp_path):
    rows = tiny.articles(9)
    model = tiny.save(tiny.untrained_model("relations", encoder, rows=rows), tmp_path / "model")
    command = ["evaluate", model, tiny.write(tmp_path / "data.parquet", rows), *FP32]
    found, given = (
        json.loads(ecre(*command, "--json", *options).out)
        for options in ([], ["--candidates", "entities"])
    )
    gold = {"relations": sum(len(row["relations"]) for row in rows), "entities": 18}
    gold |= {"mentions": 45, "types": 45}
    assert {name: score["gold"] for name, score in found["scores"].items()} == gold
    assert (list(given["scores"]), found["scores"]["relations"]["baseline"]["recall"]) == (
        ["relations"],
        100,
    )
    assert given["candidates"]["predicted"] == 9
    assert found["labels"]["works_for"]["gold"] == gold["relations"]
    assert "\nworks_for " in ecre(*command).out
