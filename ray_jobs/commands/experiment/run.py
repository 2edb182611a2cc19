"""One model and its scores. This runs in a process of its own, which is a Ray job."""

import ctypes
import json
import os
import signal
from collections.abc import Sequence
from typing import Any

import ray
from ray.exceptions import RayError

from ecre_models.checkpoint.folder import MANIFEST
from ecre_models.errors import InputError
from ecre_models.tasks.registry import TASKS
from ray_jobs.commands.evaluate import evaluate
from ray_jobs.commands.experiment.plan import ExperimentRun
from ray_jobs.errors import RunFailed
from ray_jobs.runtime import cluster
from ray_jobs.runtime.progress import show_progress
from ray_jobs.runtime.resources.compute import LocalSettings
from ray_jobs.runtime.resources.workers import Workers
from ray_jobs.runtime.sharing import check_shared
from ray_jobs.training import trainer
from ray_jobs.training.config import Options
from ray_jobs.training.job import train

_PR_SET_PDEATHSIG = 1


def join_cluster(address: str) -> None:
    """Point a new process at Ray. It dies with the experiment, and so frees its lease."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.environ["RAY_ADDRESS"] = address


def carry_out(runs: Sequence[ExperimentRun]) -> None:
    """Train the model that some runs share, unless it exists, and store each run's scores."""
    first = runs[0]
    seconds_file = first.scores.parent / f"{first.model.name}.seconds"
    show_progress(f"[{first.name}] ")
    with cluster.connect():
        check_shared([first.data], first.scores.parent)
        if not (first.model / MANIFEST).exists():
            data, valid = first.data / "train.parquet", first.data / "valid.parquet"
            options = Options(first.recipe, first.layers)
            trained = train(TASKS[first.task], data, valid, first.model, options)
            seconds_file.write(json.dumps(trained.epoch_seconds).encode())
        workers = trainer.choose_workers(first.compute, batch_size=1)
        on_a_worker: Any = ray.remote(num_cpus=workers.threads, num_gpus=workers.gpus, max_calls=1)
        score = on_a_worker(_score)
        seconds = json.loads(seconds_file.read()) if seconds_file.exists() else None
        for run in runs:
            try:
                scores = ray.get(score.options(name="ecre-evaluate").remote(run, workers))
            except RayError as error:
                cause = getattr(error, "cause", None)
                raise RunFailed(str(cause if isinstance(cause, InputError) else error)) from None
            run.scores.write(json.dumps(scores | {"epoch_seconds": seconds}, indent=2).encode())


def _score(run: ExperimentRun, workers: Workers) -> dict[str, Any]:
    settings, data = LocalSettings(compute=workers.own), run.data / f"{run.part}.parquet"
    return evaluate(run.model, data, settings, run.candidates, run.measures).as_json()
