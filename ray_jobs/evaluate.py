"""`ecre evaluate`: score a model through the code that extraction runs."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

from ecre_models.errors import InputError
from ecre_models.evaluation import figures
from ecre_models.metrics import Figure, Score
from ecre_models.settings import Settings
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
    coverage: Score | None

    def as_json(self) -> dict[str, Any]:
        scores = {
            f.name: {**_numbers(f.model), "baseline": {"rule": f.rule, **_numbers(f.baseline)}}
            for f in self.figures
        }
        summary = {name: getattr(self, name) for name in ("task", "model", "documents", "skipped")}
        if self.coverage:
            summary["candidates"] = _numbers(self.coverage)
        return {**summary, "scores": scores}

    def __str__(self) -> str:
        skipped = f" ({self.skipped} skipped, and scored as finding nothing)" * bool(self.skipped)
        lines = [
            f"{self.task} model {self.model} on {self.documents} documents{skipped}",
            f"{'':10}{'precision':>10}{'recall':>8}{'F1':>8}{'baseline F1':>13}",
        ]
        lines += [
            f"{f.name:10}{f.model.precision:10.2f}{f.model.recall:8.2f}{f.model.f1:8.2f}"
            f"{f.baseline.f1:13.2f}  {f.rule}"
            for f in self.figures
        ]
        if pairs := self.coverage:
            lines.append(
                f"{pairs.predicted} candidates cover {pairs.correct} of the {pairs.gold} related "
                f"pairs ({pairs.recall:.1f}%)"
            )
        return "\n".join(lines)


def evaluate(
    model: Location, data: Location, settings: EvaluateSettings, candidates: str | None = None
) -> Evaluation:
    checkpoint = open_model(model)
    task = checkpoint.task()
    if candidates is not None and candidates not in task.poses:
        cure = f"choose from {', '.join(task.poses)}" if task.poses else "leave it out"
        raise InputError(f"--candidates {candidates} does not apply to {task.name}; {cure}")
    labelled = Labelled.read(data, type(task))
    if candidates:
        labelled = labelled.posed(task.poses[candidates])
    passages = labelled.passages(task)

    from ecre_models.extractor import Extractor

    hardware = settings.compute.claim()
    extractor = Extractor.load(checkpoint, hardware)
    log.info("Scoring %d documents on %s", len(passages), hardware)
    # At a threshold of 0 every candidate has a finding, which shows what they cover.
    threshold = task.manifest.threshold
    lowest = 0 if candidates else threshold
    results = [
        result
        for start in range(0, len(passages), _DOCUMENTS_AT_ONCE)
        for result in extractor.run(passages[start : start + _DOCUMENTS_AT_ONCE], lowest)
    ]
    judged = [result.findings for result in results]
    findings = [[finding for finding in some if finding.score > threshold] for some in judged]
    covered = map(task.coverage, labelled.documents, judged)
    return Evaluation(
        task=task.name,
        model=checkpoint.hash,
        documents=len(results),
        skipped=sum(result.status != "ok" for result in results),
        figures=figures(task, labelled.documents, findings),
        coverage=sum(covered, Score()) if candidates else None,
    )


def _numbers(score: Score) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1, **asdict(score)}
