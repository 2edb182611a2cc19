"""The validation rows: how they are put to the model, and the thresholds that they choose."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from torch import distributed

from ecre_models.data.records import Document
from ecre_models.errors import Excluded, InputError
from ecre_models.evaluation.metrics import Score
from ecre_models.evaluation.thresholds import Choice
from ecre_models.extractor import Extractor
from ecre_models.tasks.base import AnyTask
from ray_jobs.io.labelled import Labelled


class ValidationRow(NamedTuple):
    """A labelled document, as extraction would get it or in one candidate mode."""

    mode: str | None
    document: Document
    features: object


def validation_rows(task: AnyTask, data: Labelled) -> list[ValidationRow]:
    """Return every row as extraction would get it, and again in its candidate mode, if any."""
    plain = data.transformed(task.thresholds.as_extracted)
    rows = [
        ValidationRow(None, document, features)
        for document, features in zip(plain.documents, plain.featurize(task), strict=True)
    ]
    if not _have_gold(task, rows):
        raise InputError(f"{data.location} has no positive label, so F1 cannot choose a checkpoint")
    by_mode: dict[str, list[ValidationRow]] = defaultdict(list)
    for document, as_extracted in zip(data.documents, plain.documents, strict=True):
        if document != as_extracted:
            with suppress(Excluded):
                features = task.read(document)
                if mode := task.thresholds.mode_of(features):
                    by_mode[mode].append(ValidationRow(mode, document, features))
    return rows + [row for own in by_mode.values() if _have_gold(task, own) for row in own]


def validate(
    extractor: Extractor, batches: Iterable[Sequence[ValidationRow]]
) -> dict[str | None, Choice]:
    """Choose each mode's threshold. Every worker gets all the batches, and scores its share."""
    task, rank, world = extractor.task, distributed.get_rank(), distributed.get_world_size()
    extractor.network.eval()
    documents, findings = defaultdict(list), defaultdict(list)
    for batch in batches:
        mine = [batch[index] for index in range(rank, len(batch), world)]
        results = extractor.run([row.features for row in mine], task.thresholds.lowest)
        for row, result in zip(mine, results, strict=True):
            documents[row.mode].append(row.document)
            findings[row.mode].append(result.findings)
    own = {
        mode: task.thresholds.sweep(task.score, documents[mode], findings[mode])
        for mode in documents
    }
    shares: list[dict[str | None, list[Score]]] = [{} for _ in range(world)]
    distributed.all_gather_object(shares, own)
    choices = {}
    for mode in {mode for share in shares for mode in share}:
        sweeps = (share[mode] for share in shares if mode in share)
        totals = [sum(scores, Score()) for scores in zip(*sweeps, strict=True)]
        choices[mode] = task.thresholds.choose(totals, mode)
    return choices


def _have_gold(task: AnyTask, rows: Sequence[ValidationRow]) -> bool:
    return any(task.score(row.document, [])[0].model.gold for row in rows)
