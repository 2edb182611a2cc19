"""Run the training loop under Ray Train, which restarts it from a checkpoint after a failure."""

import logging
import math
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import ray.data
from ray.train import (
    CheckpointConfig,
    DataConfig,
    FailureConfig,
    RunConfig,
    ScalingConfig,
    TrainingFailedError,
    UserCallback,
)
from ray.train.torch import TorchTrainer

from ecre_models.errors import InputError
from ecre_models.nn.hardware import is_out_of_memory
from ray_jobs.errors import RunFailed, storage_failure
from ray_jobs.runtime import cluster, private_names
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.runtime.resources.workers import Workers, gather, wait_for
from ray_jobs.training.monitoring import monitored
from ray_jobs.training.worker.loop import LoopConfig, train_worker
from ray_jobs.training.worker.rendezvous import Rendezvous

log = logging.getLogger(__name__)
_MOST_THREADS = 16
_MOST_FAILURES_IN_A_ROW = 4
_STARTUP_SECONDS = 60
"""Ray Train waits this long for its workers to get a place, and then tries again."""


def choose_workers(compute: Compute, batch_size: int) -> Workers:
    """Choose the training workers, and wait until the cluster has room for them."""
    workers = gather(compute, _MOST_THREADS)
    if compute.workers is None:
        workers = replace(workers, count=min(workers.count, batch_size))
    wait_for(workers, workers.count)
    return workers


def fit(
    config: LoopConfig, workers: Workers, train: Sequence[object], valid: Sequence[object]
) -> None:
    """Train to the end, from the workspace's latest checkpoint if it has one."""
    workspace, compute = config.workspace, workers.compute
    # Unless the user chose a number, a run on a cluster goes on with the workers that are left.
    is_elastic = compute.workers is None and workers.count > 1 and not cluster.is_private()
    log.info("Training from %s on %s", config.facts["Encoder"], workers)
    with monitored(workspace, config.steps) as monitor:
        trainer = TorchTrainer(
            partial(train_worker, config, workers),
            datasets={"train": _dataset(train), "valid": _dataset(valid)},
            # Each worker takes its share of every batch. Ray's own split would drop the rows that
            # do not divide evenly, and would make the batches depend on the number of workers.
            dataset_config=DataConfig(datasets_to_split=[]),
            torch_config=Rendezvous(),
            scaling_config=ScalingConfig(
                num_workers=(1, workers.count) if is_elastic else workers.count,  # type: ignore[arg-type]
                use_gpu=workers.on_gpu,
                resources_per_worker=workers.resources,
            ),
            run_config=RunConfig(
                name=workspace.run_name,
                storage_path=workspace.folder.path,
                storage_filesystem=workspace.filesystem,
                checkpoint_config=CheckpointConfig(num_to_keep=1),
                failure_config=FailureConfig(  # type: ignore[call-arg]
                    max_failures=-1,
                    controller_failure_limit=math.ceil(compute.wait_seconds / _STARTUP_SECONDS),
                ),
                callbacks=[monitor, StopHopelessRun()],  # type: ignore[list-item]
            ),
        )
        private_names.leave_sigint_alone(trainer)
        try:
            trainer.fit()
        except TrainingFailedError as error:
            cause = getattr(error, "controller_failure", error)
            if not isinstance(cause, RunFailed):
                cause = storage_failure(cause) or RunFailed(f"training failed:\n{error}")
            raise cause from None


class StopHopelessRun(UserCallback):
    """Ends a run that no restart can help.

    `FailureConfig` only counts a whole run's failures. It would end a long run on spot machines,
    and would repeat an overflow or a full disk as often as it allows a lost worker.
    """

    def __init__(self) -> None:
        self._failures = 0

    def after_report(self, run_context: Any, metrics: Any, checkpoint: Any) -> None:
        if checkpoint is not None:
            self._failures = 0

    def after_exception(self, run_context: Any, worker_exceptions: Mapping[int, Exception]) -> None:
        self._failures += 1
        for error in worker_exceptions.values():
            cause = private_names.raised_in_worker(error)
            if problem := storage_failure(cause):
                raise problem
            if isinstance(cause, FloatingPointError | InputError) or is_out_of_memory(cause):
                raise RunFailed(f"training failed: {cause}")
        if self._failures >= _MOST_FAILURES_IN_A_ROW:
            raise RunFailed(f"training failed {self._failures} times in a row:\n{error}")


def _dataset(items: Sequence[object]) -> ray.data.Dataset:
    """Return rows that are already tokenized, so that reading them needs no CPU of its own."""
    rows = [{"item": pickle.dumps(item)} for item in items]
    return ray.data.from_items(rows, override_num_blocks=1)
