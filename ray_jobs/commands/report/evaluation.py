"""`ecre evaluate --html`: scores by label, precision against recall, and the worst mistakes."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ecre_models.data.links import Link
from ecre_models.evaluation.metrics import Score
from ecre_models.render.cards import Card, card_of
from ray_jobs.commands.evaluate import Evaluation, Judged
from ray_jobs.commands.report.page import write_page
from ray_jobs.io.storage import Location

MOST_MISTAKES = 25


class _Mistake(NamedTuple):
    row: Judged
    link: Link


def write_evaluation(evaluation: Evaluation, data: Location, file: Location) -> None:
    rows, wrong, missed = evaluation.judged, [], []
    for row in rows:
        right, scores = {link.key for link in row.gold}, {p.key: p.score for p in row.proposed}
        found = _over(row, row.threshold)
        wrong += [_Mistake(row, link) for link in found if link.key not in right]
        right -= {link.key for link in found}
        missed += [
            _Mistake(row, g._replace(score=scores.get(g.key))) for g in row.gold if g.key in right
        ]
    write_page(
        file,
        "evaluation.html",
        evaluation=evaluation,
        data=data,
        labels=by_label(rows),
        curve={percent / 100: _score_at(rows, percent / 100) for percent in range(5, 100, 5)},
        mistakes={
            "wrong": (len(wrong), _worst(wrong, -1)),
            "missed": (len(missed), _worst(missed, 1)),
        },
    )


def by_label(rows: Sequence[Judged]) -> list[tuple[str, Score]]:
    """The commonest first. Here a finding is right only if its label is too."""
    scores: dict[str, Score] = defaultdict(Score)
    for row in rows:
        found = {(link.key, link.label) for link in _over(row, row.threshold)}
        gold = {(link.key, link.label) for link in row.gold}
        for one in found | gold:
            scores[one[1] or "no label"] += Score.of({one} & found, {one} & gold)
    return sorted(scores.items(), key=lambda item: (-item[1].gold, item[0]))


def _over(row: Judged, threshold: float) -> list[Link]:
    return [link for link in row.proposed if (link.score or 0) > threshold]


def _score_at(rows: Sequence[Judged], threshold: float) -> Score:
    each = (Score.of({f.key for f in _over(r, threshold)}, {g.key for g in r.gold}) for r in rows)
    return sum(each, Score())


def _worst(mistakes: Sequence[_Mistake], sign: int) -> list[Card]:
    worst = heapq.nsmallest(MOST_MISTAKES, mistakes, key=lambda one: sign * (one.link.score or 0))
    return [
        card_of(row.row.place, row.row.checked, [link], _labelled(row, link)) for row, link in worst
    ]


def _labelled(row: Judged, link: Link) -> str:
    """What the labels say of the same words, where they say something else."""
    words = [end.words for end in link.ends]
    others = [g for g in row.gold if g.key != link.key and [e.words for e in g.ends] == words]
    names = ", ".join(gold.label for gold in others if gold.label)
    return f"Labelled as {names}" if names else ""
