"""How many workers a job gets, and what each one holds."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

import ray
from ray.exceptions import GetTimeoutError
from ray.util.placement_group import placement_group, remove_placement_group

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.runtime import private_names
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.wording import counted

if TYPE_CHECKING:
    from ecre_models.nn.hardware import Hardware

log = logging.getLogger(__name__)


class Machine(NamedTuple):
    """The number of CPUs and GPUs that one node has."""

    cpus: int
    gpus: int


@dataclass(frozen=True)
class Workers:
    """The workers of a job: how many there are, and the CPU threads and GPU share of each."""

    count: int
    threads: int
    on_gpu: bool
    compute: Compute

    def __str__(self) -> str:
        each = f"{self.gpus:g} GPU" if self.on_gpu else counted(self.threads, "CPU thread")
        return f"{self.count} × {each}"

    @property
    def gpus(self) -> float:
        """Each worker's share of a GPU, rounded down to Ray's four decimals."""
        return 10_000 // self.compute.replicas_per_gpu / 10_000 if self.on_gpu else 0

    @property
    def resources(self) -> dict[str, float]:
        """The Ray resources that one worker reserves."""
        return {"CPU": self.threads, "GPU": self.gpus} if self.on_gpu else {"CPU": self.threads}

    def fitting(self, machines: Sequence[Machine]) -> int:
        """Return how many such workers the machines can hold."""
        each = self.compute.replicas_per_gpu
        return sum(
            min(cpus // self.threads, gpus * each if self.on_gpu else cpus)
            for cpus, gpus in machines
        )

    @property
    def own(self) -> Compute:
        """The `compute` settings that apply within one worker."""
        place = {"device": "gpu" if self.on_gpu else "cpu", "threads": self.threads}
        return self.compute.model_copy(update=place)

    def pin(self) -> Hardware:
        """Set up the Ray worker that calls this, and return its hardware.

        Ray has already hidden the other workers' GPUs from it, and has limited torch to one thread.
        """
        return self.own.claim()


def this_machine() -> Machine:
    """Return this machine's CPUs, and the GPUs that the installed torch sees."""
    cpus = max(1, private_names.usable_cpus())
    if version("torch").endswith("+cpu"):  # Importing it takes seconds.
        return Machine(cpus, 0)
    import torch

    return Machine(cpus, torch.cuda.device_count())


def choose(compute: Compute, machines: Sequence[Machine], most_threads: int) -> Workers:
    """Return the workers that the settings ask for on these machines.

    By default they take every GPU, or else every CPU, with up to `most_threads` for a worker.
    """
    has_gpus = any(machine.gpus for machine in machines)
    on_gpu = compute.device == "gpu" or (compute.device == "auto" and has_gpus)
    most_cpus = max((machine.cpus for machine in machines), default=0)
    widest = 1 if on_gpu else max(min(most_threads, most_cpus), 1)
    thread_counts = [compute.threads] if compute.threads else range(widest, 0, -1)
    for threads in thread_counts:
        room = Workers(1, threads, on_gpu, compute).fitting(machines)
        if room >= (compute.workers or 1):
            break
    return Workers(compute.workers or max(room, 1), threads, on_gpu, compute)


def check_fits_here(compute: Compute) -> None:
    """Raise an `InputError` unless this machine can hold the workers that the settings ask for."""
    machine = this_machine()
    workers = choose(compute, [machine], most_threads=1)
    if workers.on_gpu and machine.gpus:
        from ecre_models.nn.hardware import check_gpu

        check_gpu()
    if workers.fitting([machine]) < workers.count:
        cure = "--device cpu" if workers.on_gpu and not machine.gpus else "fewer workers or threads"
        raise InputError(
            f"{workers} is more than this machine has ({machine.cpus} CPUs, {machine.gpus} GPUs "
            f"that torch can use). Ask for {cure}, or set RAY_ADDRESS to a cluster"
        )


def cluster_machines() -> list[Machine]:
    """Return the live nodes of the Ray cluster."""
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Machine(int(r.get("CPU", 0)), int(r.get("GPU", 0))) for r in resources]


def gather(compute: Compute, most_threads: int) -> Workers:
    """Wait until the cluster has room for one worker, and then return the job's workers.

    They are chosen after the wait, because an empty cluster shows only then what nodes it has.
    """
    wait_for(choose(compute, cluster_machines(), most_threads), 1)
    return choose(compute, cluster_machines(), most_threads)


def wait_for(workers: Workers, count: int) -> None:
    """Give a cluster's autoscaler time to make room for `count` workers, but not for ever."""
    if workers.fitting(cluster_machines()) >= count:
        return
    seconds = workers.compute.wait_seconds
    log.info("Waiting up to %d s for the cluster to grow", seconds)
    group = placement_group([workers.resources] * count)
    try:
        ray.get(group.ready(), timeout=seconds)
    except GetTimeoutError:
        raise RunFailed(
            f"the cluster had no room for {workers} within {seconds} s; "
            "ask for less, add nodes, or raise `compute.wait_seconds`"
        ) from None
    finally:
        remove_placement_group(group)
