"""What each worker runs: epochs of steps, each followed by validation, from the last checkpoint."""

import math
import pickle
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import ray.train
from ray.train import CheckpointUploadMode
from ray.train.collective import broadcast_from_rank_zero

from ecre_models.checkpoint.card import model_card
from ecre_models.checkpoint.folder import CARD
from ecre_models.config import TrainingSettings
from ecre_models.evaluation.thresholds import Choice
from ecre_models.extractor import Extractor
from ecre_models.training.stepper import Stepper
from ray_jobs.io.storage import open_model
from ray_jobs.runtime.resources.workers import Workers
from ray_jobs.training.worker.validation import validate
from ray_jobs.training.workspace import Progress, Workspace, write_files

_SECONDS_BETWEEN_REPORTS = 3
_VALIDATION_BATCH = 2048


@dataclass(frozen=True)
class LoopConfig:
    """What the driver tells each training worker."""

    workspace: Workspace
    settings: TrainingSettings
    checkpoint_seconds: float
    rows: int
    facts: dict[str, str]
    """These go into the model's card."""

    @property
    def epoch_steps(self) -> int:
        """The number of steps in one epoch."""
        return math.ceil(self.rows / self.settings.batch_size)

    @property
    def steps(self) -> int:
        """The number of steps in a run that does not stop early."""
        return math.ceil(self.settings.epochs * self.epoch_steps)


def train_worker(config: LoopConfig, workers: Workers) -> None:
    """Run the training loop in one of Ray Train's workers."""
    _Worker(config, workers).run()


def after_epoch(progress: Progress, f1: float, settings: TrainingSettings) -> Progress:
    """Return the progress after an epoch. While F1 is zero, the latest epoch counts as the best."""
    if f1 > progress.best_f1 or not progress.best_f1:
        progress = progress.model_copy(update={"best_epoch": progress.epoch, "best_f1": f1})
    is_last = progress.epoch >= min(settings.epochs, progress.best_epoch + settings.patience)
    return progress.model_copy(update={"epoch": progress.epoch + 1, "is_finished": is_last})


class _Worker:
    def __init__(self, config: LoopConfig, workers: Workers) -> None:
        self._config, self._workspace = config, config.workspace
        self._is_leader = ray.train.get_context().get_world_rank() == 0
        start = open_model(self._workspace.start)
        self._extractor = Extractor.load(start, workers.pin(), trainable=True)
        self._stepper = Stepper(self._extractor, config.settings, config.steps)
        self._progress = Progress()
        if checkpoint := ray.train.get_checkpoint():
            self._progress = self._workspace.progress_in(checkpoint)
            self._stepper.restore(self._workspace.state_in(checkpoint))
            self._stepper.seconds = self._progress.seconds
            self._report({"resumed": True})
        self._saved_at, self._next_report = time.monotonic(), self._stepper.taken + 1

    def run(self) -> None:
        while not self._progress.is_finished:
            self._train_epoch()
            self._validate()

    def _train_epoch(self) -> None:
        config, stepper, epoch = self._config, self._stepper, self._progress.epoch
        self._extractor.network.train()
        first = (epoch - 1) * config.epoch_steps
        last = min(first + config.epoch_steps, config.steps)
        seed = config.settings.seed + epoch
        batches = _batches("train", config.settings.batch_size, config.rows, seed)
        for batch in islice(batches, stepper.taken - first, last - first):
            stepper.step(batch)
            if self._next_report <= stepper.taken < last:
                self._report_steps()

    def _report_steps(self) -> None:
        """Report the loss, with a checkpoint if one is due.

        All workers have to report together, so the leader's clock decides for them.
        """
        stepper, every = self._stepper, self._config.checkpoint_seconds
        is_due = time.monotonic() - self._saved_at > every
        steps = min(_SECONDS_BETWEEN_REPORTS, every) * stepper.taken / stepper.seconds
        is_due, steps = broadcast_from_rank_zero((is_due, steps))
        self._next_report = stepper.taken + max(1, int(steps))
        self._report({}, self._progress if is_due else None)

    def _validate(self) -> None:
        before = self._progress
        choices = validate(self._extractor, _batches("valid", _VALIDATION_BATCH))
        threshold, score = choices[None]
        after = after_epoch(before, score.f1, self._config.settings)
        writes_model = self._is_leader and after.best_epoch == before.epoch
        if writes_model:
            write_files(self._workspace.best(after), self._model_files(before.epoch, choices))
        metrics = {"epoch": before.epoch, "f1": score.f1, "threshold": threshold}
        self._report(metrics | {"correct": score.correct, "gold": score.gold}, after)
        if writes_model:
            self._workspace.best(before).delete_folder()

    def _report(self, metrics: dict[str, Any], progress: Progress | None = None) -> None:
        """Report to Ray Train. With a `progress`, return only once its checkpoint is on record."""
        stepper, checkpoint = self._stepper, None
        if progress is not None:
            done = {"step": stepper.taken, "seconds": stepper.seconds}
            self._progress = progress.model_copy(update=done)
            if self._is_leader:
                checkpoint = self._workspace.write_checkpoint(self._progress, stepper.state())
            self._saved_at = time.monotonic()
        ray.train.report(
            {"step": stepper.taken, **stepper.recent_metrics(), **metrics},
            checkpoint,
            checkpoint_upload_mode=CheckpointUploadMode.NO_UPLOAD,
        )
        if checkpoint:
            ray.train.get_all_reported_checkpoints()

    def _model_files(self, epoch: int, choices: dict[str | None, Choice]) -> dict[str, bytes]:
        extractor, score = self._extractor, choices[None].score
        manifest = extractor.task.thresholds.manifest_with(choices)
        result = f"precision {score.precision:.2f}, recall {score.recall:.2f}, F1 {score.f1:.2f}"
        facts = {"Hardware": str(extractor.hardware), f"Validation, epoch {epoch}": result}
        card = model_card(manifest, self._config.facts | facts)
        return {CARD: card.encode(), **extractor.files(manifest)}


class _PickledRows(Sequence[Any]):
    """A batch's rows, of which a worker unpickles only those that it asks for."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._column = column

    def __len__(self) -> int:
        return len(self._column)

    def __getitem__(self, index: Any) -> Any:
        return pickle.loads(self._column[index].as_buffer())


def _batches(
    name: str, size: int, shuffle_buffer: int | None = None, seed: int = 0
) -> Iterator[Sequence[Any]]:
    """Yield the same batches on every worker."""
    for batch in ray.train.get_dataset_shard(name).iter_batches(
        batch_size=size,
        batch_format="pyarrow",
        local_shuffle_buffer_size=shuffle_buffer,
        local_shuffle_seed=seed,
    ):
        yield _PickledRows(batch["item"])
