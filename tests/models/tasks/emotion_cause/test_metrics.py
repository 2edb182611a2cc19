"""The emotion-cause metrics, on small cases that are worked out by hand."""

from ecre_models.evaluation.metrics import Score
from ecre_models.tasks.emotion_cause.metrics import score_by_kind, score_categories, score_pairs


def test_categories_are_scored_on_the_rightly_found_emotions():
    gold = {0: {"joy"}, 1: {"anger", "fear"}, 2: {"fear"}, 3: {"joy"}}
    metric = score_categories({0: "joy", 1: "fear", 2: "joy", 9: "joy"}, gold, "joy")
    assert (metric.model, metric.baseline) == (Score(2, 3, 3), Score(1, 3, 3))


def test_pairs_are_scored_by_distance_and_by_their_number():
    metrics = score_by_kind({(5, 5), (5, 4), (5, 9)}, {(5, 4), (5, 0), (7, 9)})
    assert {f.name: f.model for f in metrics if f.model != Score()} == {
        "cause 3+ before": Score(0, 0, 1),
        "cause 1 before": Score(1, 1, 1),
        "cause in the emotion": Score(0, 1, 0),
        "cause 2+ after": Score(0, 1, 1),
        "rows with 2+ pairs": Score(1, 3, 3),
    }


def test_scores_and_the_position_rule():
    pairs, emotions, causes = score_pairs({(0, 0), (3, 1), (3, 2)}, {(3, 2), (5, 1)}, 6)
    assert [f.model for f in (pairs, emotions, causes)] == [
        (Score(1, 3, 2)),
        Score(1, 2, 2),
        Score(2, 3, 2),
    ]
    assert [f.baseline for f in (pairs, emotions, causes)] == [
        Score(1, 3, 2),
        Score(2, 6, 2),
        Score(1, 3, 2),
    ]
    assert (causes.model.precision, causes.model.recall, causes.model.f1) == (200 / 3, 100, 80)
