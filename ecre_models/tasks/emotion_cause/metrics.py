"""How findings score against the gold pairs."""

from collections.abc import Mapping, Set

from ecre_models.data.records import MAX_CHARACTERS
from ecre_models.evaluation.metrics import Metric, Score
from ecre_models.tasks.emotion_cause.labels.gold import Pairs

_RULE = "each found emotion's own clause and the one before"
_DISTANCES = {
    "cause 3+ before": range(-MAX_CHARACTERS, -2),
    "cause 2 before": range(-2, -1),
    "cause 1 before": range(-1, 0),
    "cause in the emotion": range(1),
    "cause 1 after": range(1, 2),
    "cause 2+ after": range(2, MAX_CHARACTERS),
}


def score_pairs(found: Pairs, gold: Pairs, clause_count: int) -> list[Metric]:
    """Return the pair, emotion and cause metrics. The last two count the clauses of the pairs."""
    emotions, causes = _sides(found)
    gold_emotions, gold_causes = _sides(gold)
    by_position = _by_position(found)
    return [
        Metric("pairs", Score.of(found, gold), _RULE, Score.of(by_position, gold)),
        Metric(
            "emotions",
            Score.of(emotions, gold_emotions),
            "every clause",
            Score.of(set(range(clause_count)), gold_emotions),
        ),
        Metric(
            "causes",
            Score.of(causes, gold_causes),
            _RULE,
            Score.of(_sides(by_position)[1], gold_causes),
        ),
    ]


def score_by_kind(found: Pairs, gold: Pairs) -> list[Metric]:
    """Return the pair metric for each position of the cause, and each number of pairs in a row."""
    by_position, metrics = _by_position(found), []
    for name, band in _DISTANCES.items():
        model, rule, right = (
            {(emotion, cause) for emotion, cause in pairs if cause - emotion in band}
            for pairs in (found, by_position, gold)
        )
        metrics.append(Metric(name, Score.of(model, right), _RULE, Score.of(rule, right)))
    for count, name in enumerate(["rows with no pair", "rows with 1 pair", "rows with 2+ pairs"]):
        if min(len(gold), 2) == count:
            metrics.append(Metric(name, Score.of(found, gold), _RULE, Score.of(by_position, gold)))
        else:
            metrics.append(Metric(name, Score(), _RULE, Score()))
    return metrics


def score_categories(
    found: Mapping[int, str | None], gold: Mapping[int, Set[str]], commonest: str
) -> Metric:
    """Return the share of right categories, among the rightly found emotions that have one."""
    judged = found.keys() & gold.keys()
    right = sum(found[emotion] in gold[emotion] for emotion in judged)
    guessed = sum(commonest in gold[emotion] for emotion in judged)
    model, baseline = (Score(count, len(judged), len(judged)) for count in (right, guessed))
    return Metric("categories", model, f"{commonest} for every emotion", baseline)


def _by_position(found: Pairs) -> Pairs:
    """Return the baseline's pairs: each found emotion with its own clause and the one before."""
    return {(e, cause) for e, _ in found for cause in (e - 1, e) if cause >= 0}


def _sides(pairs: Pairs) -> tuple[set[int], set[int]]:
    return {emotion for emotion, _ in pairs}, {cause for _, cause in pairs}
