"""`ecre evaluate`: score a model through the code that extraction runs."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

from ecre_models.data.links import Link
from ecre_models.data.records import Document
from ecre_models.errors import Excluded
from ecre_models.evaluation.metrics import Average, Metric, Score, score_all
from ecre_models.results import Result
from ecre_models.tasks.abilities import HasCandidateModes, candidate_modes_of, measures_of
from ecre_models.tasks.base import AnyTask, Finding
from ray_jobs.config import check_choices
from ray_jobs.io.labelled import Labelled, LabelledRow
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.progress import metered
from ray_jobs.runtime.resources.compute import LocalSettings

log = logging.getLogger(__name__)
_LOWEST_SHOWN = 0.05


class Judged(NamedTuple):
    row: LabelledRow
    gold: list[Link]
    proposed: list[Link]
    """Those over `threshold` are the findings."""

    threshold: float


@dataclass(frozen=True)
class Evaluation:
    task: str
    model: str
    documents: int
    skipped: int
    figures: list[Metric]
    measures: dict[str, Average]
    coverage: Score | None
    judged: list[Judged]

    @property
    def shown(self) -> list[Metric]:
        return self.figures[:1] + [figure for figure in self.figures[1:] if figure.model != Score()]

    def as_json(self) -> dict[str, Any]:
        scores: dict[str, Any] = {
            f.name: {**_numbers(f.model), "baseline": {"rule": f.rule, **_numbers(f.baseline)}}
            for f in self.figures
        }
        scores |= {name: dict(average._asdict()) for name, average in self.measures.items()}
        summary = {name: getattr(self, name) for name in ("task", "model", "documents", "skipped")}
        if self.coverage:
            summary["candidates"] = _numbers(self.coverage)
        return {**summary, "scores": scores}

    def __str__(self) -> str:
        skipped = f" ({self.skipped} skipped, and scored as finding nothing)" * bool(self.skipped)
        shown = self.shown
        width = max(10, *(len(figure.name) for figure in shown))
        lines = [
            f"{self.task} model {self.model} on {self.documents} documents{skipped}",
            f"{'':{width}}{'precision':>10}{'recall':>8}{'F1':>8}{'baseline F1':>13}",
        ]
        for n, f in enumerate(shown):
            rule = "" if n and shown[n - 1].rule == f.rule else f"  {f.rule}"
            lines.append(f"{f.name:{width}}{_columns(f.model)}{f.baseline.f1:13.2f}{rule}")
        lines += [f"{name:{width}}{_columns(average)}" for name, average in self.measures.items()]
        if pairs := self.coverage:
            lines.append(
                f"{pairs.predicted} candidates cover {pairs.correct} of the {pairs.gold} related "
                f"pairs ({pairs.recall:.1f}%)"
            )
        return "\n".join(lines)


def evaluate(
    model: Location,
    data: Location,
    settings: LocalSettings,
    candidates: str | None = None,
    measures: Sequence[str] = (),
    *,
    with_near_misses: bool = False,
) -> Evaluation:
    checkpoint = open_model(model)
    task = checkpoint.task()
    modes, known_measures = candidate_modes_of(type(task), task.method), measures_of(type(task))
    check_choices(task.name, "--candidates", [] if candidates is None else [candidates], modes)
    check_choices(task.name, "--measure", measures, known_measures)
    labelled = Labelled.read(data, type(task))
    if candidates:
        labelled = labelled.transformed(modes[candidates])
    passages = labelled.featurize(task)
    golds = labelled.prepare(partial(task.gold, task.method)) if with_near_misses else []

    from ecre_models.extractor import Extractor

    hardware = settings.compute.claim()
    extractor = Extractor.load(checkpoint, hardware)
    log.info("Scoring %d documents on %s", len(passages), hardware)
    threshold = task.thresholds.for_evaluation(candidates) if candidates else None
    step = 2048 if hardware.device.type == "cuda" else 64

    def find(documents: Sequence[Document]) -> list[list[Finding]]:
        return [result.findings for result in extractor.extract(documents, threshold)]

    own = [_threshold(task, passage) if threshold is None else threshold for passage in passages]
    # At a threshold of 0 every candidate has a finding, which shows what they cover.
    lowest = 0 if candidates else min(_LOWEST_SHOWN, *own) if with_near_misses else None
    results: list[Result] = []
    with metered("documents") as meter:
        for start in range(0, len(passages), step):
            meter.show(start, len(passages))
            results += extractor.run(passages[start : start + step], lowest)
    judged = [result.findings for result in results]
    findings = [[f for f in some if f.score > t] for some, t in zip(judged, own, strict=True)]
    coverage = None
    if candidates and isinstance(task, HasCandidateModes):
        coverage = sum(map(task.coverage, labelled.documents, judged), Score())
    return Evaluation(
        task=task.name,
        model=checkpoint.hash,
        documents=len(results),
        skipped=sum(result.status != "ok" for result in results),
        figures=score_all(task.score, labelled.documents, findings),
        measures={m: known_measures[m](labelled.documents, findings, find) for m in measures},
        coverage=coverage,
        judged=[
            Judged(row, gold, [finding.link() for finding in some], t)
            for row, gold, some, t in zip(labelled.rows, golds, judged, own, strict=False)
            if isinstance(gold, list)
        ],
    )


def _threshold(task: AnyTask, passage: object) -> float:
    if isinstance(passage, Excluded):
        return task.manifest.threshold
    return task.thresholds.for_extraction(passage)


def _columns(score: Score | Average) -> str:
    return f"{score.precision:10.2f}{score.recall:8.2f}{score.f1:8.2f}"


def _numbers(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1, **asdict(score)}
