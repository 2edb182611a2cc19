"""The speed benchmark's ways give one answer, and its report can fail. Nothing here is timed."""

import pytest

from benchmarks.speed import report
from benchmarks.speed.ways import Authors, Case, Peer, Sample
from ecre_models.data.records import Document
from tests import tiny


@pytest.mark.parametrize(
    ("task", "model"), [("emotion-cause", "emotion_model"), ("relations", "relation_model")]
)
def test_padded_batches_find_what_one_query_a_pass_finds(
    request, monkeypatch, tmp_path, task, model
):
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)
    monkeypatch.setattr("torch.cuda.is_available", bool)
    documents = [Document.from_row(row) for row in tiny.labelled(task, 6)]
    case = Case(request.getfixturevalue(model), documents, documents, tmp_path)
    expected = Authors(case).sample().findings
    assert expected
    assert Peer(case).sample().findings == expected


@pytest.mark.parametrize(
    ("ecre", "is_met"),
    [
        (Sample(1, 9, findings={(0,)}), True),
        (Sample(2, 9, findings={(0,)}), False),
        (Sample(1, 9, findings={(1,)}), False),
        (Sample(1, 9, findings={(0,), (1,)}), False),
    ],
)
def test_a_missed_target_or_another_finding_fails(ecre, is_met):
    samples = {"authors": [Sample(5, 9, findings={(0,)})], "ecre": [ecre]}
    assert report.show(samples, "emotion-cause", "cpu") == is_met
