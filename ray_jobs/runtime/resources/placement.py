"""Ray's options for a light task or actor that has to run on one node."""

from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


def on_node(node: str) -> dict[str, Any]:
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


def beside_the_driver() -> dict[str, Any]:
    """No other node is sure to last as long as the run."""
    return on_node(ray.get_runtime_context().get_node_id())
