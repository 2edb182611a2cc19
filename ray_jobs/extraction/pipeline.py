"""The Ray Data pipeline. One row of the dataset is one unit."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import ray.data
from ray.data import ActorPoolStrategy, TaskPoolStrategy
from ray.exceptions import RayError

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.extraction import stages
from ray_jobs.ledger.planner import Unit
from ray_jobs.workers import Workers, cluster_machines

Row = dict[str, Any]
_LONGEST_SILENCE_SECONDS = 6 * 3600  # Ray's half hour is less than a unit can take on one core.


def run_units(run: stages.Run, units: Sequence[Unit], workers: Workers) -> Iterator[stages.Staged]:
    """Yields each unit once its results are in staging, in any order."""

    def read(row: Row) -> Row:
        return _apply(partial(stages.read, run), row)

    def write(row: Row) -> Row:
        return _apply(partial(stages.write, run), row)

    # CPU replicas hold every CPU, and would starve any stage that waited for one. Reading and
    # writing are a hundredth of their work, so those ask for none, and are limited by count.
    light = TaskPoolStrategy(size=workers.count * (2 if workers.on_gpu else 1))
    rows = [{"work": pickle.dumps(unit)} for unit in units]
    dataset: ray.data.Dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    dataset.context.execution_no_progress_timeout_s = _LONGEST_SILENCE_SECONDS
    most = min(workers.count, len(units))
    at_once = min(most, max(workers.fitting(cluster_machines()), 1))
    pool = ActorPoolStrategy(min_size=1, initial_size=at_once, max_size=most)
    dataset = (
        dataset.map(read, compute=light, num_cpus=0)
        .map(
            Extract,
            fn_constructor_args=(run, workers),
            compute=pool,
            num_cpus=workers.threads,
            num_gpus=int(workers.on_gpu),
        )
        .map(write, compute=light, num_cpus=0)
    )
    dataset.set_name("ecre-extract")
    try:
        # Prefetching would hold back a finished unit until the next one finished.
        for block in dataset.iter_batches(batch_size=None, prefetch_batches=0):
            for done in map(pickle.loads, block["work"]):
                if isinstance(done, RunFailed):
                    raise done
                yield done
    except RayError as error:
        raise RunFailed(f"extraction failed, and the same command resumes it:\n{error}") from None


class Extract:
    def __init__(self, run: stages.Run, workers: Workers) -> None:
        self._replica = stages.Replica(run, workers)

    def __call__(self, row: Row) -> Row:
        return _apply(self._replica, row)


def _apply(stage: Callable[[Any], object], row: Row) -> Row:
    """A failure that has its own message goes to the driver as a value, clear of Ray's wrapping."""
    work = pickle.loads(row["work"])
    try:
        done = work if isinstance(work, RunFailed) else stage(work)
    except (RunFailed, InputError) as error:
        done = RunFailed(str(error))
    return {"work": pickle.dumps(done)}
