"""The Ray Data pipeline. One row of the dataset is one unit."""

import gc
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import ray.data
from ray.data import ActorPoolStrategy, ExecutionResources
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.faults.isolation import FaultIsolator, isolate_faults
from ray_jobs.extraction.faults.remote_tracker import RemoteCrashTracker
from ray_jobs.extraction.run import RunContext, Work
from ray_jobs.extraction.stages import writing
from ray_jobs.extraction.stages.reading import UnitReader
from ray_jobs.extraction.stages.replica import Replica
from ray_jobs.ledger.planner import Unit
from ray_jobs.runtime.resources.workers import Workers, cluster_machines

DatasetRow = dict[str, Any]
_NO_PROGRESS_HOURS = 6  # Ray's half hour is less than a unit can take on one core.
_QUEUE_BYTES_PER_ROW, _MIN_QUEUE_BYTES = 256 << 10, 16 << 20
"""These limit each replica's queue, or reading would run ahead until the object store was full.
With room for fewer than about eight units, Ray lets the stages run only in turn."""


class Interrupted(RunFailed):
    """The error for a pipeline that Ray gave up, as it can when a node is lost.

    The units that are left may be run again.
    """


class Pipeline:
    """The three stages that read, extract and write units, each on a pool of Ray actors."""

    def __init__(self, run: RunContext, workers: Workers, unit_rows: int) -> None:
        """Size the queues for `unit_rows`, in which a long row counts as several."""
        self._run, self._workers = run, workers
        self._queue_bytes = max(_MIN_QUEUE_BYTES, unit_rows * _QUEUE_BYTES_PER_ROW)

    def run(self, units: Sequence[Unit]) -> Iterator[Work]:
        """Yield each unit once its results are in staging, in any order."""
        try:
            # Prefetching would hold back a finished unit until the next one finished.
            for block in self._dataset(units).iter_batches(batch_size=None, prefetch_batches=0):
                for done in map(pickle.loads, block["work"]):
                    if isinstance(done, RunFailed):
                        raise done
                    yield done
        except ExecutionTimeoutError:
            raise RunFailed(
                f"no unit moved for {_NO_PROGRESS_HOURS} hours: the cluster has lost its "
                "workers, or one hangs. The same command resumes the run"
            ) from None
        except RayError as error:
            raise Interrupted(f"extraction failed; the same command resumes it:\n{error}") from None

    def _dataset(self, units: Sequence[Unit]) -> ray.data.Dataset:
        # An earlier pipeline's tracker would take the end of its actors for crashes.
        run, workers, tracker = self._run, self._workers, RemoteCrashTracker.start()
        max_replicas = min(workers.count, len(units))
        initial_replicas = min(max_replicas, max(workers.fitting(cluster_machines()), 1))
        # CPU replicas hold every CPU, and would starve any stage that waited for one. Reading and
        # writing are a hundredth of their work, so those ask for none, and are limited by count.
        default_io_actors = 3 * max_replicas if workers.on_gpu else 1 + max_replicas // 8
        max_io_actors = workers.compute.readers or default_io_actors
        rows = [{"name": unit.name, "work": pickle.dumps(Work(unit))} for unit in units]
        dataset: ray.data.Dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
        dataset.context.execution_no_progress_timeout_s = _NO_PROGRESS_HOURS * 3600
        # Ray would end a replica that is idle for a moment, and then load the models again.
        dataset.context.autoscaling_config.actor_pool_util_downscaling_threshold = -1
        dataset.context.execution_options.resource_limits = ExecutionResources.for_limits(
            object_store_memory=max_replicas * self._queue_bytes
        )
        dataset = (
            dataset.map(
                ReadAndTokenize,
                fn_constructor_args=(tracker, partial(UnitReader, run)),
                compute=ActorPoolStrategy(min_size=1, max_size=max_io_actors),
                num_cpus=0,
            )
            .map(
                Extract,
                fn_constructor_args=(tracker, partial(Replica, run, workers)),
                compute=ActorPoolStrategy(
                    min_size=1, initial_size=initial_replicas, max_size=max_replicas
                ),
                num_cpus=workers.threads,
                num_gpus=workers.gpus,
            )
            .map(
                Write,
                fn_constructor_args=(run,),
                compute=ActorPoolStrategy(min_size=1, max_size=max_io_actors),
                num_cpus=0,
            )
        )
        dataset.set_name("ecre-extract")
        return dataset


class _Actor:
    """An actor that carries a failure to the driver as a value, which Ray does not wrap."""

    def __call__(self, row: DatasetRow) -> DatasetRow:
        try:
            return self._process(row)
        except RunFailed as error:
            return row | {"work": pickle.dumps(error)}

    def _process(self, row: DatasetRow) -> DatasetRow:
        raise NotImplementedError


class _Stage(_Actor):
    """An actor that runs a stage under fault isolation. Ray's dashboard shows its class's name."""

    def __init__(
        self,
        tracker: RemoteCrashTracker,
        start: Callable[[], Callable[[Work, FaultIsolator], None]],
    ) -> None:
        self._tracker = tracker
        try:
            self._stage = start()
        except (RunFailed, InputError) as error:
            self._stage = partial(_fail, error)
        # A unit is a million small objects, which Python would keep searching for cycles.
        gc.freeze()
        gc.set_threshold(50_000)

    def _process(self, row: DatasetRow) -> DatasetRow:
        name = f"{type(self).__name__} of {row['name']}"
        node = ray.get_runtime_context().get_node_id()
        with isolate_faults(self._tracker, name, node) as isolator:
            return _apply(lambda work: self._stage(work, isolator), row)


class ReadAndTokenize(_Stage):
    """The actor that runs a `UnitReader`."""


class Extract(_Stage):
    """The actor that runs a `Replica`."""


class Write(_Actor):
    """The actor that stages a unit's result files.

    As a task, it would get a new process for each unit, since Ray ends idle ones.
    """

    def __init__(self, run: RunContext) -> None:
        self._stage = partial(writing.write, run)

    def _process(self, row: DatasetRow) -> DatasetRow:
        return _apply(self._stage, row)


def _fail(error: Exception, *_: object) -> None:
    raise RunFailed(str(error))


def _apply(stage: Callable[[Work], None], row: DatasetRow) -> DatasetRow:
    """Run a stage on a row's work, or pass on the error that an earlier stage left there."""
    work = pickle.loads(row["work"])
    if isinstance(work, Work):
        stage(work)
    return row | {"work": pickle.dumps(work)}
