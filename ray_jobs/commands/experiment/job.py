"""The driver: plan every run, carry out those that have no scores yet, and show the table."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import ray

from ray_jobs.commands.experiment.plan import ExperimentRun, Request, chosen_rows, plan
from ray_jobs.commands.experiment.run import carry_out, join_cluster
from ray_jobs.commands.experiment.summary import summary
from ray_jobs.commands.experiment.table import read_table
from ray_jobs.config import Layer
from ray_jobs.errors import RunFailed
from ray_jobs.io.storage import Location
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources import workers

log = logging.getLogger(__name__)


def experiment(
    config: Location, request: Request, parallel: int, show: Callable[[str], None]
) -> None:
    """Carry out a table's runs that have no scores yet, and show the table.

    A run that fails does not stop the others. Its error is raised after the table is shown.
    """
    table, every = read_table(config)
    rows = chosen_rows(every, request)
    request.folder.check_folder()
    if parallel > 1:
        request = request._replace(layers=[_parallel_settings(parallel), *request.layers])
    runs = plan(rows, table.figures, request)
    by_model: dict[str, list[ExperimentRun]] = defaultdict(list)
    for run in runs:
        if not run.scores.exists():
            by_model[str(run.model)].append(run)
    log.info("%d of %d runs are left", sum(map(len, by_model.values())), len(runs))
    failures = _carry_out_all(list(by_model.values()), parallel) if by_model else []
    show(summary(table, rows, runs))
    if failures:
        raise RunFailed("\n".join(["the same command tries these again:", *failures]))


def _parallel_settings(parallel: int) -> Layer:
    """Return settings that keep the first run from taking every worker that fits."""
    threads = None if cluster.has_cluster() else max(workers.this_machine().cpus // parallel, 1)
    return Layer("--parallel", {"compute": {"workers": 1, "threads": threads}})


def _carry_out_all(groups: Sequence[Sequence[ExperimentRun]], parallel: int) -> list[str]:
    if not cluster.has_cluster():
        workers.check_fits_here(groups[0][0].compute)
    with cluster.connect():
        address, pool = ray.get_runtime_context().gcs_address, ThreadPoolExecutor(parallel)
        try:
            return list(filter(None, pool.map(_as_a_job, groups, [address] * len(groups))))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _as_a_job(runs: Sequence[ExperimentRun], address: str) -> str | None:
    """Carry out one model's runs in a process of their own, and return the error, if any."""
    with ProcessPoolExecutor(1, get_context("spawn"), join_cluster, (address,)) as process:
        try:
            process.submit(carry_out, runs).result()
        except Exception as error:
            log.warning("[%s] failed: %s", runs[0].name, error)
            return f"{runs[0].name}: {error}"
    return None
