"""`ecre evaluate`: score a model through the code that extraction runs."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ecre_models.errors import InputError
from ecre_models.evaluation import figures
from ecre_models.metrics import Average, Figure, Score
from ecre_models.records import Document
from ecre_models.settings import Settings
from ecre_models.task import Finding, Result
from ray_jobs.compute import Compute
from ray_jobs.inputs.labelled import Labelled
from ray_jobs.storage import Location, open_model

log = logging.getLogger(__name__)
_DOCUMENTS_AT_ONCE = 2048


class EvaluateSettings(Settings):
    compute: Compute = Compute()


@dataclass(frozen=True)
class Evaluation:
    task: str
    model: str
    documents: int
    skipped: int
    figures: list[Figure]
    measures: dict[str, Average]
    coverage: Score | None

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
        shown = self.figures[:1] + [f for f in self.figures[1:] if f.model != Score()]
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
    settings: EvaluateSettings,
    candidates: str | None = None,
    measures: Sequence[str] = (),
) -> Evaluation:
    checkpoint = open_model(model)
    task = checkpoint.task()
    check_choices(task.name, "--candidates", [] if candidates is None else [candidates], task.poses)
    check_choices(task.name, "--measure", measures, task.measures)
    labelled = Labelled.read(data, type(task))
    if candidates:
        labelled = labelled.posed(task.poses[candidates])
    passages = labelled.passages(task)

    from ecre_models.extractor import Extractor

    hardware = settings.compute.claim()
    extractor = Extractor.load(checkpoint, hardware)
    log.info("Scoring %d documents on %s", len(passages), hardware)
    threshold = task.threshold_for(candidates) if candidates else None

    def run(passages: Sequence[object], threshold: float | None) -> list[Result]:
        return [
            result
            for start in range(0, len(passages), _DOCUMENTS_AT_ONCE)
            for result in extractor.run(passages[start : start + _DOCUMENTS_AT_ONCE], threshold)
        ]

    def find(documents: Sequence[Document]) -> list[list[Finding]]:
        return [result.findings for result in run(task.read_all(documents, lambda d: d), threshold)]

    # At a threshold of 0 every candidate has a finding, which shows what they cover.
    results = run(passages, 0 if candidates else None)
    judged = [result.findings for result in results]
    findings = [[f for f in some if f.score > (threshold or 0)] for some in judged]
    covered = map(task.coverage, labelled.documents, judged)
    return Evaluation(
        task=task.name,
        model=checkpoint.hash,
        documents=len(results),
        skipped=sum(result.status != "ok" for result in results),
        figures=figures(task, labelled.documents, findings),
        measures={m: task.measures[m](labelled.documents, findings, find) for m in measures},
        coverage=sum(covered, Score()) if candidates else None,
    )


def check_choices(task: str, option: str, chosen: Sequence[str], known: Collection[str]) -> None:
    for name in chosen:
        if name not in known:
            cure = f"choose from {', '.join(known)}" if known else "leave it out"
            raise InputError(f"{option} {name} does not apply to {task}; {cure}")


def _columns(score: Score | Average) -> str:
    return f"{score.precision:10.2f}{score.recall:8.2f}{score.f1:8.2f}"


def _numbers(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1, **asdict(score)}
