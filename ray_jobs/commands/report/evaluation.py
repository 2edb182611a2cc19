"""`ecre evaluate --html`: scores by label, precision against recall, and the worst mistakes."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ecre_models.data.links import Link
from ecre_models.evaluation.metrics import Score
from ecre_models.render.cards import Card, card_of
from ray_jobs.commands.evaluate import Evaluation, ScoredRow
from ray_jobs.commands.report.page import write_page
from ray_jobs.io.storage import Location

MOST_MISTAKES = 25


class _Mistake(NamedTuple):
    scored: ScoredRow
    link: Link


def write_evaluation(evaluation: Evaluation, data: Location, file: Location) -> None:
    """Write the page of an evaluation that was made `with_near_misses`."""
    wrong, missed = [], []
    for scored in evaluation.rows:
        gold_keys = {link.key for link in scored.gold}
        found_keys = {link.key for link in scored.found}
        scores = {link.key: link.score for link in scored.proposed}
        wrong += [_Mistake(scored, link) for link in scored.found if link.key not in gold_keys]
        missed += [
            _Mistake(scored, link._replace(score=scores.get(link.key)))
            for link in scored.gold
            if link.key not in found_keys
        ]
    write_page(
        file,
        "evaluation.html",
        evaluation=evaluation,
        data=data,
        labels=_scores_by_label(evaluation.rows),
        curve=evaluation.curve,
        mistakes={
            "wrong": (len(wrong), _cards(heapq.nlargest(MOST_MISTAKES, wrong, key=_score))),
            "missed": (len(missed), _cards(heapq.nsmallest(MOST_MISTAKES, missed, key=_score))),
        },
    )


def _scores_by_label(rows: Sequence[ScoredRow]) -> list[tuple[str, Score]]:
    """Score each label, the commonest first. Here a finding is right only if its label is too."""
    scores: dict[str, Score] = defaultdict(Score)
    for scored in rows:
        found = {(link.key, link.label) for link in scored.found}
        gold = {(link.key, link.label) for link in scored.gold}
        for key, label in found | gold:
            scores[label or "no label"] += Score.of({(key, label)} & found, {(key, label)} & gold)
    return sorted(scores.items(), key=lambda item: (-item[1].gold, item[0]))


def _score(mistake: _Mistake) -> float:
    return mistake.link.score or 0


def _cards(mistakes: Sequence[_Mistake]) -> list[Card]:
    return [
        card_of(scored.row.position, scored.row.checked, [link], _other_labels(scored, link))
        for scored, link in mistakes
    ]


def _other_labels(scored: ScoredRow, link: Link) -> str:
    """Return a note on what the labels say of the same words, if they say something else."""
    words = [end.words for end in link.ends]
    names = [
        gold.label
        for gold in scored.gold
        if gold.label and gold.key != link.key and [end.words for end in gold.ends] == words
    ]
    return f"Labelled as {', '.join(names)}" if names else ""
