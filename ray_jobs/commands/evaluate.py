"""`ecre evaluate`: score a model through the code that extraction runs."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from ecre_models.data.links import Link
from ecre_models.data.records import Document
from ecre_models.evaluation.metrics import Average, Metric, Score, score_all
from ecre_models.results import Result
from ecre_models.tasks.abilities import HasCandidateModes, candidate_modes_of, measures_of
from ecre_models.tasks.base import Finding
from ray_jobs.config import check_choices
from ray_jobs.io.labelled import Labelled, LabelledRow
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.progress import metered
from ray_jobs.runtime.resources.compute import LocalSettings
from ray_jobs.wording import printable

log = logging.getLogger(__name__)
_NO_LABEL = "no label"
_CURVE_THRESHOLDS = [percent / 100 for percent in range(5, 100, 5)]


class ScoredRow(NamedTuple):
    """A labelled row, with its labels and what the model made of it."""

    row: LabelledRow
    gold: list[Link]
    proposed: list[Link]
    """The findings, and the near misses that score no higher than `threshold`."""

    threshold: float

    @property
    def found(self) -> list[Link]:
        """The findings."""
        return [link for link in self.proposed if (link.score or 0) > self.threshold]


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on some labelled rows."""

    task: str
    model: str
    documents: int
    skipped: int
    metrics: list[Metric]
    measures: dict[str, Average]
    coverage: Score | None
    """How many of the related pairs are among the candidates, with `--candidates`."""

    rows: list[ScoredRow]
    curve: dict[float, Score]
    """The main metric at each threshold, which is filled only `with_near_misses`."""

    @cached_property
    def labels(self) -> dict[str, Score]:
        """The score of each label, the commonest first. A finding's label has to be right too."""
        scores: dict[str, Score] = defaultdict(Score)
        for scored in self.rows:
            found = {(link.key, link.label) for link in scored.found}
            gold = {(link.key, link.label) for link in scored.gold}
            for key, label in found | gold:
                scores[label or _NO_LABEL] += Score.of(
                    {(key, label)} & found, {(key, label)} & gold
                )
        return dict(sorted(scores.items(), key=lambda item: (-item[1].gold, item[0])))

    @property
    def shown_metrics(self) -> list[Metric]:
        """The main metric, and the others that have a label or a finding to count."""
        main, *others = self.metrics
        return [main, *(metric for metric in others if metric.model != Score())]

    def as_json(self) -> dict[str, Any]:
        """Return what `ecre evaluate --json` prints."""
        scores: dict[str, Any] = {}
        for metric in self.metrics:
            baseline = {"rule": metric.rule, **_numbers(metric.baseline)}
            scores[metric.name] = {**_numbers(metric.model), "baseline": baseline}
        scores |= {name: dict(average._asdict()) for name, average in self.measures.items()}
        summary = {name: getattr(self, name) for name in ("task", "model", "documents", "skipped")}
        if self.coverage:
            summary["candidates"] = _numbers(self.coverage)
        labels = {label: _numbers(score) for label, score in self.labels.items()}
        return {**summary, "scores": scores, "labels": labels}

    def __str__(self) -> str:
        skipped = (
            f" ({self.skipped} skipped, and scored as finding nothing)" if self.skipped else ""
        )
        width = max(10, *(len(metric.name) for metric in self.shown_metrics))
        lines = [
            f"{self.task} model {self.model} on {self.documents} documents{skipped}",
            f"{'':{width}}{'precision':>10}{'recall':>8}{'F1':>8}{'baseline F1':>13}",
        ]
        previous_rule = None
        for metric in self.shown_metrics:
            line = f"{metric.name:{width}}{_columns(metric.model)}{metric.baseline.f1:13.2f}"
            lines.append(line if metric.rule == previous_rule else f"{line}  {metric.rule}")
            previous_rule = metric.rule
        lines += [f"{name:{width}}{_columns(average)}" for name, average in self.measures.items()]
        if pairs := self.coverage:
            lines.append(
                f"{pairs.predicted} candidates cover {pairs.correct} of the {pairs.gold} related "
                f"pairs ({pairs.recall:.1f}%)"
            )
        return "\n".join([*lines, *self._label_lines()])

    def _label_lines(self) -> list[str]:
        if self.labels.keys() <= {_NO_LABEL}:
            return []
        labels = {printable(label): score for label, score in self.labels.items()}
        width = max(10, *map(len, labels))
        return [
            f"\n{'label':{width}}{'precision':>10}{'recall':>8}{'F1':>8}{'labelled':>10}",
            *(f"{label:{width}}{_columns(one)}{one.gold:10,}" for label, one in labels.items()),
        ]


def evaluate(
    model: Location,
    data: Location,
    settings: LocalSettings,
    candidates: str | None = None,
    measures: Sequence[str] = (),
    *,
    with_near_misses: bool = False,
) -> Evaluation:
    """Score a model on labelled rows.

    `candidates` names a candidate mode, and `measures` name a benchmark's own metrics. With
    `with_near_misses`, the result also holds what the HTML page shows.
    """
    checkpoint = open_model(model)
    task = checkpoint.task()
    modes, known_measures = candidate_modes_of(type(task), task.method), measures_of(type(task))
    check_choices(task.name, "--candidates", [] if candidates is None else [candidates], modes)
    check_choices(task.name, "--measure", measures, known_measures)
    labelled = Labelled.read(data, type(task))
    if candidates:
        labelled = labelled.transformed(modes[candidates])
    featurized = labelled.featurize(task)
    gold = labelled.prepare(partial(task.gold, task.method))

    from ecre_models.extractor import Extractor

    hardware = settings.compute.claim()
    extractor = Extractor.load(checkpoint, hardware)
    log.info("Scoring %d documents on %s", len(featurized), hardware)
    threshold = task.thresholds.for_evaluation(candidates) if candidates else None
    step = 2048 if hardware.device.type == "cuda" else 64

    def find(documents: Sequence[Document]) -> list[list[Finding]]:
        return [result.findings for result in extractor.extract(documents, threshold)]

    by_threshold = extractor.by_threshold(featurized, threshold)
    lowest: float | None = None
    if candidates:
        lowest = 0  # Every candidate then has a finding, which shows what the candidates cover.
    elif with_near_misses:
        lowest = min([*_CURVE_THRESHOLDS, *by_threshold])
    results: list[Result] = []
    with metered("documents") as meter:
        for start in range(0, len(featurized), step):
            meter.show(start, len(featurized))
            results += extractor.run(featurized[start : start + step], lowest)
    proposed = [result.findings for result in results]

    # A skipped document is in no group, and has nothing for a threshold to remove.
    threshold_of = {id(features): own for own, group in by_threshold.items() for features in group}
    thresholds = [threshold_of.get(id(features), 1.0) for features in featurized]
    findings = [
        [finding for finding in found if finding.score > own]
        for found, own in zip(proposed, thresholds, strict=True)
    ]
    coverage = None
    if candidates and isinstance(task, HasCandidateModes):
        coverage = sum(map(task.coverage, labelled.documents, proposed), Score())
    metrics = score_all(task.score, labelled.documents, findings)
    if candidates in (None, "found"):  # The other modes give the model those rows.
        other_rows = [result.other_rows for result in results]
        metrics += score_all(task.score_other_rows, labelled.documents, other_rows)
    rows = [
        ScoredRow(row, labels, task.links(row.checked, found), own)
        for row, labels, found, own in zip(labelled.rows, gold, proposed, thresholds, strict=True)
        if isinstance(labels, list)
    ]
    curve = {}
    if with_near_misses:
        sweep = replace(task.thresholds, grid=_CURVE_THRESHOLDS).sweep
        scores = sweep(task.score, labelled.documents, proposed)
        curve = dict(zip(_CURVE_THRESHOLDS, scores, strict=True))
    return Evaluation(
        task=task.name,
        model=checkpoint.hash,
        documents=len(results),
        skipped=sum(result.status != "ok" for result in results),
        metrics=metrics,
        measures={m: known_measures[m](labelled.documents, findings, find) for m in measures},
        coverage=coverage,
        rows=rows,
        curve=curve,
    )


def _columns(score: Score | Average) -> str:
    return f"{score.precision:10.2f}{score.recall:8.2f}{score.f1:8.2f}"


def _numbers(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1, **asdict(score)}
