"""What each worker runs: epochs of steps, each followed by validation, from the last checkpoint."""

import math
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import ray.train
from ray.util.queue import Queue
from torch import distributed

from ecre_models.card import model_card
from ecre_models.checkpoint import CARD
from ecre_models.extractor import Extractor
from ecre_models.settings import TrainingSettings
from ecre_models.training.stepper import Stepper
from ray_jobs.storage import open_model
from ray_jobs.training.reports import Report
from ray_jobs.training.validation import Tuned, validate
from ray_jobs.training.workspace import Progress, Workspace
from ray_jobs.workers import Workers

_SECONDS_BETWEEN_REPORTS = 3
_VALIDATION_BATCH = 2048


@dataclass(frozen=True)
class Assignment:
    workspace: Workspace
    settings: TrainingSettings
    checkpoint_seconds: float
    rows: int
    facts: dict[str, str]
    """For the model's card."""


def train_worker(assignment: Assignment, workers: Workers, reports: Queue) -> None:
    _Worker(assignment, workers, reports).run()


def after_epoch(progress: Progress, f1: float, settings: TrainingSettings) -> Progress:
    """While F1 is still zero, the latest epoch counts as the best."""
    if f1 > progress.best_f1 or not progress.best_f1:
        progress = progress.model_copy(update={"best_epoch": progress.epoch, "best_f1": f1})
    is_last = progress.epoch >= min(settings.epochs, progress.best_epoch + settings.patience)
    return progress.model_copy(update={"epoch": progress.epoch + 1, "is_finished": is_last})


class _Worker:
    def __init__(self, assignment: Assignment, workers: Workers, reports: Queue) -> None:
        self._assignment, self._reports = assignment, reports
        self._is_leader = distributed.get_rank() == 0
        settings, workspace = assignment.settings, assignment.workspace
        self._extractor = Extractor.load(open_model(workspace.start), workers.pin(), trainable=True)
        self._epoch_steps = math.ceil(assignment.rows / settings.batch_size)
        self._steps = math.ceil(settings.epochs * self._epoch_steps)
        self._stepper = Stepper(self._extractor, settings, self._steps)
        self._stored = workspace.progress()
        if self._stored.step:
            self._stepper.restore(workspace.state(self._stored).read())
            self._stepper.seconds = self._stored.seconds
            self._report(f"Resuming after step {self._stored.step} of {self._steps}")
        self._spoken = self._saved = time.monotonic()

    def run(self) -> None:
        settings = self._assignment.settings
        while not self._stored.is_finished:
            epoch = self._stored.epoch
            self._train(epoch)
            tuned = validate(self._extractor, _batches("valid", _VALIDATION_BATCH))
            threshold, score = tuned[None]
            progress = after_epoch(self._stored, score.f1, settings)
            is_best = self._is_leader and progress.best_epoch == epoch
            self._save(progress, self._model(epoch, tuned) if is_best else None)
            line = f"epoch {epoch}: validation F1 {score.f1:.2f}, at threshold {threshold:g}"
            self._report(f"{line}; found {score.correct} of {score.gold} labels", f1=score.f1)
            ray.train.report({"epoch": epoch, "f1": score.f1})
        if self._stepper.taken < self._steps:
            self._report(f"Stopping early, after {settings.patience} epochs with no gain")

    def _train(self, epoch: int) -> None:
        settings, stepper = self._assignment.settings, self._stepper
        self._extractor.network.train()
        batches = _batches(
            "train", settings.batch_size, self._assignment.rows, settings.seed + epoch
        )
        before = (epoch - 1) * self._epoch_steps
        for batch in islice(batches, stepper.taken - before, self._steps - before):
            stepper.step(batch)
            now = time.monotonic()
            if now - self._saved > self._assignment.checkpoint_seconds:
                self._save(self._stored)
            is_due = now - self._spoken > _SECONDS_BETWEEN_REPORTS
            if is_due or stepper.taken in (before + self._epoch_steps, self._steps):
                self._spoken, (loss, rate), left = now, stepper.pace(), self._steps - stepper.taken
                self._report(None, loss=loss, tokens_per_second=rate, steps_left=left)

    def _save(self, progress: Progress, best: dict[str, bytes] | None = None) -> None:
        done = {"step": self._stepper.taken, "seconds": self._stepper.seconds}
        progress = progress.model_copy(update=done)
        if self._is_leader:
            self._assignment.workspace.advance(self._stored, progress, self._stepper.state(), best)
        self._stored, self._saved = progress, time.monotonic()

    def _model(self, epoch: int, tuned: Tuned) -> dict[str, bytes]:
        extractor, task, (threshold, score) = self._extractor, self._extractor.task, tuned[None]
        others = {kind: own for kind, (own, _) in tuned.items() if kind}
        chosen = {"threshold": threshold, "thresholds": others}
        task.manifest = task.manifest.model_copy(update=chosen)
        result = f"precision {score.precision:.2f}, recall {score.recall:.2f}, F1 {score.f1:.2f}"
        facts = {"Hardware": str(extractor.hardware), f"Validation, epoch {epoch}": result}
        card = model_card(task.manifest, self._assignment.facts | facts)
        return {CARD: card.encode(), **extractor.files()}

    def _report(self, line: str | None, **gauges: float) -> None:
        if self._is_leader:
            self._reports.put(Report(self._stepper.taken, line, gauges))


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
