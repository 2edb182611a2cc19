"""A `CrashTracker` as an actor on the driver's node, where it outlives every worker."""

from dataclasses import dataclass
from typing import Any, Self

import ray

from ray_jobs.extraction.faults.isolation import CrashCounts, CrashTracker, Group
from ray_jobs.runtime.resources.placement import beside_the_driver


def _is_alive(node: str) -> bool:
    return any(other["NodeID"] == node and other["Alive"] for other in ray.nodes())


@dataclass(frozen=True)
class RemoteCrashTracker:
    """A handle to a `CrashTracker` actor, which implements `CrashTracking`."""

    actor: Any

    @classmethod
    def start(cls) -> Self:
        """Start a new tracker on the driver's node."""
        options = ray.remote(**beside_the_driver(), max_restarts=-1, max_task_retries=-1)
        return cls(options(CrashTracker).remote(_is_alive))

    def begin(self, work: str, node: str) -> CrashCounts:
        deaths: CrashCounts = ray.get(self.actor.begin.remote(work, node))
        return deaths

    def set_group(self, work: str, group: Group | None) -> None:
        ray.get(self.actor.set_group.remote(work, group))

    def end(self, work: str) -> None:
        ray.get(self.actor.end.remote(work))
