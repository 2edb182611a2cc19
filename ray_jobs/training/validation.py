"""The validation rows: how they are put to the model, and the thresholds that they choose."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from torch import distributed

from ecre_models.errors import Excluded, InputError
from ecre_models.evaluation import best_threshold, sweep
from ecre_models.extractor import Extractor
from ecre_models.metrics import Score
from ecre_models.records import Document
from ecre_models.task import AnyTask
from ray_jobs.inputs.labelled import Labelled

Tuned = dict[str | None, tuple[float, Score]]
"""The best threshold and its score, for each kind of row. The usual kind is None."""


class Trial(NamedTuple):
    kind: str | None
    document: Document
    passage: object


def trials(task: AnyTask, rows: Labelled) -> list[Trial]:
    """Every row, and once more each one whose kind has a threshold of its own."""
    posed = rows.posed(task.for_validation)
    found = [Trial(None, *both) for both in zip(posed.documents, posed.passages(task), strict=True)]
    if not _have_gold(task, found):
        raise InputError(f"{rows.location} has no positive label, so F1 cannot choose a checkpoint")
    kinds: dict[str | None, list[Trial]] = defaultdict(list)
    for document, usual in zip(rows.documents, posed.documents, strict=True):
        with suppress(Excluded):
            if document != usual and (kind := task.kind_of(passage := task.read(document))):
                kinds[kind].append(Trial(kind, document, passage))
    return found + [trial for own in kinds.values() if _have_gold(task, own) for trial in own]


def validate(extractor: Extractor, batches: Iterable[list[Trial]]) -> Tuned:
    """Every worker gets all the batches, and each trial is counted once."""
    task, rank, world = extractor.task, distributed.get_rank(), distributed.get_world_size()
    extractor.network.eval()
    documents, findings = defaultdict(list), defaultdict(list)
    for batch in batches:
        mine = batch[rank::world]
        results = extractor.run([trial.passage for trial in mine], threshold=task.thresholds[0])
        for trial, result in zip(mine, results, strict=True):
            documents[trial.kind].append(trial.document)
            findings[trial.kind].append(result.findings)
    shares: list[dict[str | None, list[Score]]] = [{} for _ in range(world)]
    own = {kind: sweep(task, documents[kind], findings[kind]) for kind in documents}
    distributed.all_gather_object(shares, own)
    tuned = {}
    for kind in {kind for share in shares for kind in share}:
        sweeps = (share[kind] for share in shares if kind in share)
        totals = [sum(scores, Score()) for scores in zip(*sweeps, strict=True)]
        tuned[kind] = best_threshold(task, totals, kind)
    return tuned


def _have_gold(task: AnyTask, some: Sequence[Trial]) -> bool:
    return any(task.score(trial.document, [])[0].model.gold for trial in some)
