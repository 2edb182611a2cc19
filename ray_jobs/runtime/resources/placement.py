"""Ray's options for a light task or actor that has to run on one node."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


def on_node(node: str) -> dict[str, Any]:
    """Return the options that run a task or an actor on one node, without reserving a CPU."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


def beside_the_driver() -> dict[str, Any]:
    """Return the options for the driver's node, the only one that is sure to outlast the run."""
    return on_node(ray.get_runtime_context().get_node_id())
