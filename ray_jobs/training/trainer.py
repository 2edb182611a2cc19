"""Run the training loop under Ray Train, fed by Ray Data, and again whenever a worker is lost."""

import logging
import pickle
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import ray.data
from pyarrow.fs import FSSpecHandler, PyFileSystem
from ray.train import DataConfig, FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer
from ray.train.v2._internal.exceptions import (
    InsufficientClusterResourcesError,
    WorkerGroupStartupTimeoutError,
)
from ray.util.queue import Queue

from ecre_models.errors import InputError
from ecre_models.nn.hardware import is_out_of_memory
from ray_jobs import workers
from ray_jobs.compute import Compute
from ray_jobs.errors import RunFailed, storage_failure
from ray_jobs.training.loop import Assignment, train_worker
from ray_jobs.training.rendezvous import Rendezvous
from ray_jobs.training.reports import relayed

log = logging.getLogger(__name__)
_MOST_THREADS = 16
_FRUITLESS_ATTEMPTS = 4
"""In a row, with no new checkpoint."""

_NO_ROOM = WorkerGroupStartupTimeoutError, InsufficientClusterResourcesError
"""The cluster is busy, or has shrunk. That counts as waiting, and not as an attempt."""


class _InterruptibleTrainer(TorchTrainer):
    def _register_sigint_handler(self, controller: object) -> None:
        """Ray's handler would stay for good, and turn Ctrl-C into exit code 0 or 1."""


def gather(compute: Compute, batch_size: int) -> workers.Workers:
    team = workers.gather(compute, _MOST_THREADS)
    if compute.workers is None:
        team = replace(team, count=min(team.count, batch_size))
    workers.wait_for(team, team.count)
    return team


def fit(
    assignment: Assignment, compute: Compute, train: Sequence[object], valid: Sequence[object]
) -> None:
    """Return once the workspace says that training is finished."""
    workspace, datasets = assignment.workspace, {"train": _dataset(train), "valid": _dataset(valid)}
    failures, ran = 0, time.monotonic()
    with relayed(workspace) as reports:
        while not (before := workspace.progress()).is_finished:
            team = gather(compute, assignment.settings.batch_size)
            log.info("Training from %s on %s", assignment.facts["Encoder"], team)
            try:
                _trainer(assignment, team, reports, datasets).fit()
            except TrainingFailedError as error:
                causes = getattr(error, "worker_failures", {}).values()
                controller_failure = getattr(error, "controller_failure", None)
                for cause in (*causes, controller_failure):
                    if problem := storage_failure(getattr(cause, "_base_exc", cause)):
                        raise problem from None
                if not isinstance(controller_failure, _NO_ROOM):
                    failures = failures + 1 if workspace.progress() == before else 1
                    ran = time.monotonic()
                has_waited = time.monotonic() - ran > compute.wait_seconds
                if failures == _FRUITLESS_ATTEMPTS or has_waited or any(map(_would_recur, causes)):
                    raise RunFailed(f"training failed:\n{error}") from None
                log.warning("A worker was lost, or could not start; going on from the checkpoint")


def _would_recur(error: BaseException) -> bool:
    cause = getattr(error, "_base_exc", error)
    return isinstance(cause, FloatingPointError | InputError) or is_out_of_memory(cause)


def _trainer(
    assignment: Assignment,
    team: workers.Workers,
    reports: Queue,
    datasets: Mapping[str, ray.data.Dataset],
) -> TorchTrainer:
    folder = assignment.workspace.folder
    return _InterruptibleTrainer(
        partial(train_worker, assignment, team, reports),
        datasets=dict(datasets),
        # Each worker takes its share of every batch. Ray's own split would drop the rows that
        # do not divide evenly, and would make the batches depend on the number of workers.
        dataset_config=DataConfig(datasets_to_split=[]),
        torch_config=Rendezvous(),
        scaling_config=ScalingConfig(
            num_workers=team.count, use_gpu=team.on_gpu, resources_per_worker=team.resources
        ),
        run_config=RunConfig(
            name=f"ecre-train-{assignment.workspace.label}-{uuid.uuid4().hex[:8]}",
            storage_path=folder.path,
            storage_filesystem=PyFileSystem(FSSpecHandler(folder.fs)),
            failure_config=FailureConfig(controller_failure_limit=0),  # type: ignore[call-arg]
        ),
    )


def _dataset(items: Sequence[object]) -> ray.data.Dataset:
    """Already tokenized, so that reading it needs none of the CPUs that the workers hold."""
    rows = [{"item": pickle.dumps(item)} for item in items]
    return ray.data.from_items(rows, override_num_blocks=1)
