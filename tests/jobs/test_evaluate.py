import json

import pytest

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


def test_listed_pairs_have_a_threshold_of_their_own(ecre, encoder, tmp_path):
    model = tiny.talkative("relations", encoder)
    chosen = {"threshold": 1, "thresholds": {"given": 0}}
    model.task.manifest = model.task.manifest.model_copy(update=chosen)
    row = tiny.labelled("relations", 1)[0]
    listed = row | {"entity_pairs": [{"subject": "Guest", "object": "Host"}]}
    assert [bool(result.findings) for result in model.extract([row, listed])] == [False, True]

    command = ["evaluate", tiny.save(model, tmp_path / "model"), "--json", *FP32]
    command.append(tiny.write(tmp_path / "data.jsonl", [listed]))
    for options, finds in [([], True), (["--candidates", "entities"], False)]:
        scores = json.loads(ecre(*command, *options).out)["scores"]
        assert bool(scores["relations"]["predicted"]) == finds


def test_other_candidates_are_refused(ecre, relation_model, emotion_model, data):
    result = ecre("evaluate", relation_model, data, "--candidates", "all")
    assert (result.code, "choose from given, entities, found" in result.err) == (2, True)
    result = ecre("evaluate", emotion_model, data, "--candidates", "found")
    assert (result.code, "does not apply to emotion-cause" in result.err) == (2, True)
