"""What each worker runs: epochs of steps, each followed by validation."""

import math
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray.train
import torch
from ray.util.queue import Queue
from torch import distributed

from ecre_models.card import model_card
from ecre_models.checkpoint import CARD
from ecre_models.evaluation import best_threshold, sweep
from ecre_models.extractor import Extractor
from ecre_models.metrics import Score
from ecre_models.settings import TrainingSettings
from ray_jobs.storage import Location, open_model
from ray_jobs.training.optimizer import Stepper
from ray_jobs.training.stopping import EarlyStopping
from ray_jobs.workers import Workers

_SECONDS_BETWEEN_LINES = 30
_VALIDATION_BATCH = 2048


@dataclass(frozen=True)
class Assignment:
    start: Location
    settings: TrainingSettings
    workers: Workers
    rows: int
    facts: dict[str, str]
    """For the model's card."""


def train_worker(assignment: Assignment, messages: Queue) -> None:
    settings = assignment.settings
    leader = distributed.get_rank() == 0

    def say(message: str) -> None:
        if leader:
            messages.put(message)

    torch.manual_seed(settings.seed + distributed.get_rank())
    hardware = assignment.workers.pin()
    extractor = Extractor.load(open_model(assignment.start), hardware, trainable=True)
    steps = math.ceil(settings.epochs * math.ceil(assignment.rows / settings.batch_size))
    stepper, stopping = Stepper(extractor, settings, steps), EarlyStopping(settings.patience)
    started = spoken = time.monotonic()

    for epoch in range(1, math.ceil(settings.epochs) + 1):
        extractor.network.train()
        batches = _batches("train", settings.batch_size, assignment.rows, settings.seed + epoch)
        for batch in islice(batches, steps - stepper.taken):
            stepper.step(batch)
            if (now := time.monotonic()) - spoken > _SECONDS_BETWEEN_LINES:
                left = f"{math.ceil((now - started) * (steps / stepper.taken - 1) / 60)} min left"
                say(f"step {stepper.taken} of {steps}: loss {stepper.loss():.3f}, {left}")
                spoken = now

        threshold, score = _validate(extractor)
        say(f"epoch {epoch}: validation F1 {score.f1:.2f}, at threshold {threshold:g}")
        if stopping.is_best(score.f1):
            with TemporaryDirectory() as folder:
                checkpoint = None
                if leader:
                    _save(extractor, assignment.facts, epoch, threshold, score, Path(folder))
                    checkpoint = ray.train.Checkpoint.from_directory(folder)
                ray.train.report({"epoch": epoch, "f1": score.f1}, checkpoint)
        if stopping.should_stop:
            say(f"Stopping early, after {settings.patience} epochs with no gain")
            break


def _batches(
    name: str, size: int, shuffle: int | None = None, seed: int = 0
) -> Iterator[list[Any]]:
    """The same batches on every worker. `shuffle` is the size of the shuffling buffer."""
    for batch in ray.train.get_dataset_shard(name).iter_batches(
        batch_size=size,
        batch_format="pyarrow",
        local_shuffle_buffer_size=shuffle,
        local_shuffle_seed=seed,
    ):
        yield [pickle.loads(item) for item in batch["item"].to_pylist()]


def _validate(extractor: Extractor) -> tuple[float, Score]:
    """The best threshold and its score, with each row counted once over all the workers."""
    task, rank, world = extractor.task, distributed.get_rank(), distributed.get_world_size()
    extractor.network.eval()
    documents, findings = [], []
    for batch in _batches("valid", _VALIDATION_BATCH):
        mine = batch[rank::world]
        documents += [document for document, _ in mine]
        results = extractor.run([passage for _, passage in mine], threshold=task.thresholds[0])
        findings += [result.findings for result in results]
    shares: list[list[Score]] = [[] for _ in range(world)]
    distributed.all_gather_object(shares, sweep(task, documents, findings))
    return best_threshold(task, [sum(scores, Score()) for scores in zip(*shares, strict=True)])


def _save(
    extractor: Extractor,
    facts: dict[str, str],
    epoch: int,
    threshold: float,
    score: Score,
    folder: Path,
) -> None:
    task = extractor.task
    task.manifest = task.manifest.model_copy(update={"threshold": threshold})
    result = f"precision {score.precision:.2f}, recall {score.recall:.2f}, F1 {score.f1:.2f}"
    facts = facts | {"Hardware": str(extractor.hardware), f"Validation, epoch {epoch}": result}
    for name, content in {
        CARD: model_card(task.manifest, facts).encode(),
        **extractor.files(),
    }.items():
        (folder / name).write_bytes(content)
