"""`ecre evaluate --html`: scores by label, precision against recall, and the worst mistakes."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from ecre_models.data.links import Link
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
        labels=list(evaluation.labels.items()),
        curve=evaluation.curve,
        mistakes={
            "wrong": (len(wrong), _cards(heapq.nlargest(MOST_MISTAKES, wrong, key=_score))),
            "missed": (len(missed), _cards(heapq.nsmallest(MOST_MISTAKES, missed, key=_score))),
        },
    )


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
