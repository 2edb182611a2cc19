"""From a pair's probabilities to its labels."""

from collections.abc import Sequence

CERTAIN = 0.5


def decode(probabilities: Sequence[float], threshold: float) -> list[int]:
    """Every label above 0.5. If there is none, the best label, when it is above the threshold."""
    labels = range(len(probabilities))
    chosen = [label for label in labels if probabilities[label] > CERTAIN]
    chosen = chosen or [max(labels, key=probabilities.__getitem__)]
    return [label for label in chosen if probabilities[label] > threshold]
