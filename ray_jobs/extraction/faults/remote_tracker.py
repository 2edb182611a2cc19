"""A `Witness` as an actor on the driver's node, where it lives as long as the driver needs it."""

from dataclasses import dataclass
from typing import Any, Self

import ray

from ray_jobs.extraction.faults.isolation import Deaths, Group, Witness
from ray_jobs.runtime.resources.placement import beside_the_driver


def _is_alive(node: str) -> bool:
    return any(other["NodeID"] == node and other["Alive"] for other in ray.nodes())


@dataclass(frozen=True)
class RemoteWitness:
    actor: Any

    @classmethod
    def start(cls) -> Self:
        options = ray.remote(**beside_the_driver(), max_restarts=-1, max_task_retries=-1)
        return cls(options(Witness).remote(_is_alive))

    def begin(self, work: str, node: str) -> Deaths:
        deaths: Deaths = ray.get(self.actor.begin.remote(work, node))
        return deaths

    def turn_to(self, work: str, group: Group | None) -> None:
        ray.get(self.actor.turn_to.remote(work, group))

    def end(self, work: str) -> None:
        ray.get(self.actor.end.remote(work))
