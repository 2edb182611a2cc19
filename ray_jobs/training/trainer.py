"""Run the training loop under Ray Train, fed by Ray Data."""

import logging
import pickle
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import ray.data
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.train import CheckpointConfig, DataConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchConfig, TorchTrainer
from ray.util.queue import Queue

from ray_jobs import cluster
from ray_jobs.errors import RunFailed
from ray_jobs.storage import Location
from ray_jobs.training.loop import Assignment, train_worker
from ray_jobs.training.rendezvous import OneMachineConfig

log = logging.getLogger(__name__)


class _InterruptibleTrainer(TorchTrainer):
    def _register_sigint_handler(self, controller: object) -> None:
        """Ray's handler would stay for good, and turn Ctrl-C into exit code 0 or 1."""


def fit(
    assignment: Assignment, train: Sequence[object], valid: Sequence[object], scratch: Location
) -> tuple[Location, float, int]:
    """The best checkpoint, with its validation F1 and its epoch."""
    team = assignment.workers
    with _progress() as messages:
        trainer = _InterruptibleTrainer(
            partial(train_worker, assignment, messages),
            datasets={"train": _dataset(train), "valid": _dataset(valid)},
            # Each worker takes its share of every batch. Ray's own split would drop the rows that
            # do not divide evenly, and would make the batches depend on the number of workers.
            dataset_config=DataConfig(datasets_to_split=[]),
            torch_config=OneMachineConfig() if cluster.is_private() else TorchConfig(),
            scaling_config=ScalingConfig(
                num_workers=team.count, use_gpu=team.on_gpu, resources_per_worker=team.resources
            ),
            run_config=RunConfig(
                name="ecre-train",
                storage_path=scratch.path,
                storage_filesystem=PyFileSystem(FSSpecHandler(scratch.fs)),
                checkpoint_config=CheckpointConfig(num_to_keep=1),
            ),
        )
        try:
            result = trainer.fit()
        except TrainingFailedError as error:
            raise RunFailed(f"training failed:\n{error}") from None
    # Workers report only a checkpoint that beats the others, so the last is the best.
    assert result.checkpoint is not None
    assert result.metrics is not None
    best = Location(scratch.fs, result.checkpoint.path)
    return best, result.metrics["f1"], result.metrics["epoch"]


def _dataset(items: Sequence[object]) -> ray.data.Dataset:
    """Already tokenized, so that reading it needs none of the CPUs that the workers hold."""
    rows = [{"item": pickle.dumps(item)} for item in items]
    return ray.data.from_items(rows, override_num_blocks=1)


@contextmanager
def _progress() -> Iterator[Queue]:
    """Lines that workers put on this queue appear in the driver's log."""
    messages = Queue(actor_options={"num_cpus": 0})

    def relay() -> None:
        for message in iter(messages.get, None):
            log.info("%s", message)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield messages
    finally:
        messages.put(None)
        thread.join()
        messages.shutdown()
