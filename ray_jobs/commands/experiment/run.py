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
from ray_jobs.commands.experiment.plan import Run
from ray_jobs.errors import RunFailed
from ray_jobs.io.storage import Location
from ray_jobs.runtime import cluster
from ray_jobs.runtime.progress import show_progress
from ray_jobs.runtime.resources.compute import LocalSettings
from ray_jobs.runtime.resources.workers import Workers
from ray_jobs.runtime.sharing import check_shared
from ray_jobs.training import trainer
from ray_jobs.training.job import Options, train

_PR_SET_PDEATHSIG = 1


def join(address: str) -> None:
    """Set a new process up. If the experiment is killed, it is too, and so frees its lease."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.environ["RAY_ADDRESS"] = address


def carry_out(runs: Sequence[Run]) -> None:
    """The runs share a model, and differ in how it is scored."""
    first = runs[0]
    show_progress(f"[{first.name}] ")
    with cluster.connect():
        check_shared([first.data], first.scores.parent)
        if not (first.model / MANIFEST).exists():
            data = first.data / "train.parquet", first.data / "valid.parquet"
            options = Options(first.recipe, first.layers)
            trained = train(TASKS[first.task], *data, first.model, options)
            _pace(first).write(json.dumps(trained.epoch_seconds).encode())
        team = trainer.gather(first.compute, batch_size=1)
        score: Any = ray.remote(num_cpus=team.threads, num_gpus=team.gpus, max_calls=1)(_score)
        seconds = json.loads(_pace(first).read()) if _pace(first).exists() else None
        for run in runs:
            try:
                scores = ray.get(score.options(name="ecre-evaluate").remote(run, team))
            except RayError as error:
                cause = getattr(error, "cause", None)
                raise RunFailed(str(cause if isinstance(cause, InputError) else error)) from None
            run.scores.write(json.dumps(scores | {"epoch_seconds": seconds}, indent=2).encode())


def _pace(run: Run) -> Location:
    return run.scores.parent / f"{run.model.name}.seconds"


def _score(run: Run, team: Workers) -> dict[str, Any]:
    settings, data = LocalSettings(compute=team.own), run.data / f"{run.part}.parquet"
    return evaluate(run.model, data, settings, run.candidates, run.measures).as_json()
