"""On a cluster, refuse a path that the driver can use and some node cannot."""

import uuid
from collections.abc import Sequence
from contextlib import suppress

import ray
from ray.exceptions import RayError

from ecre_models.errors import InputError
from ray_jobs.errors import StorageFailed
from ray_jobs.io.storage import Location
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources.placement import on_node


def check_shared(read: Sequence[Location], written: Location) -> None:
    """Raise an `InputError` unless every node sees `read`, and a new file in `written`."""
    if cluster.is_private():
        return
    probe = written / f".ecre-probe-{uuid.uuid4().hex}"
    paths = {str(location): str(location) for location in read} | {str(written): str(probe)}
    check_paths = ray.remote(max_retries=0)(_first_unseen)
    probe.write(b"")
    try:
        answers = {
            node["NodeID"]: (
                node["NodeManagerAddress"],
                check_paths.options(name="ecre-check-paths", **on_node(node["NodeID"])).remote(
                    paths
                ),
            )
            for node in ray.nodes()
            if node["Alive"]
        }
        for address, answer in answers.values():
            with suppress(RayError):  # The node is being lost.
                if unseen := ray.get(answer):
                    raise InputError(
                        f"the node at {address} cannot see {unseen}. Use object storage or a "
                        "shared disk, and give every node the same access to it"
                    )
    finally:
        probe.delete()


def _first_unseen(paths: dict[str, str]) -> str | None:
    for name, url in paths.items():
        try:
            if not Location.parse(url).exists():
                return name
        except (InputError, OSError, StorageFailed) as error:
            return f"{name} ({error})"
    return None
