"""The one-standard-error rule, by which training chooses a threshold."""

import pytest

from ecre_models.evaluation.metrics import Score
from tests import tiny


def f1_curve(grid, peak, labels):
    """F1 is 60 at the peak, and a point less at each step. 100 labels make its error 4.9."""
    shares = [max(0.6 - abs(threshold - peak), 0) for threshold in grid]
    return [Score(round(share * labels), labels, labels) for share in shares]


@pytest.mark.parametrize(
    ("task", "mode", "peak", "labels", "chosen"),
    [
        ("emotion-cause", None, 0.2, 10_000, 0.2),
        ("emotion-cause", None, 0.2, 100, 0.24),
        ("emotion-cause", None, 0.8, 100, 0.76),
        ("emotion-cause", None, 0.47, 100, 0.5),
        ("relations", None, 0.2, 100, 0.24),
        ("relations", "given", 0.2, 100, 0.2),
    ],
)
def test_the_threshold_is_nearest_to_a_half_within_one_standard_error_unless_it_is_a_modes(
    encoder, task, mode, peak, labels, chosen
):
    thresholds = tiny.untrained_model(task, encoder).task.thresholds
    scores = f1_curve(thresholds.grid, peak, labels)
    assert thresholds.choose(scores, mode).threshold == chosen
