"""Every use of a name that Ray does not publish. They are why Ray's range of versions is narrow.

In tests/jobs/runtime, test_private_names.py checks that no other module uses such a name, and
test_private_ray.py watches a real command for what these functions prevent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from ray._private import auto_init_hook, node, ray_constants, utils


def usable_cpus() -> int:
    """Return the number of CPUs that Ray would use, which respects a container's limit."""
    return int(utils.get_num_cpus())


def forbid_automatic_start() -> None:
    """Keep a late call to Ray from starting another Ray, which would have none of our settings."""
    auto_init_hook.enable_auto_connect = False


@contextmanager
def without_signal_handlers() -> Iterator[None]:
    """Keep out Ray's SIGTERM handlers, which print a native stack trace and end Ray under a run."""
    with (
        _replaced(utils, "set_sigterm_handler", _do_nothing),
        _replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        yield


@contextmanager
def off_the_network() -> Iterator[None]:
    """Keep a new Ray on loopback, and leave out its dashboard's process.

    That process calls cloud metadata addresses, even when the dashboard is switched off.
    """
    with (
        _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False),
        _replaced(node.Node, "start_api_server", _do_nothing),
    ):
        yield


def leave_sigint_alone(trainer: object) -> None:
    """Keep out a trainer's SIGINT handler, which stays for good and makes Ctrl-C exit 0 or 1."""
    trainer._register_sigint_handler = _do_nothing  # type: ignore[attr-defined]


def raised_in_worker(error: Exception) -> BaseException:
    """Return the exception that a training worker raised, from Ray's wrapper around it."""
    return getattr(error, "_base_exc", error)


def batch_to_arrow(batch: Any) -> pa.Table:
    """Return a batch of `Dataset.map_batches`, in any `batch_format`, as an Arrow table."""
    from ray.data.block import BlockAccessor  # Only some commands need Ray Data, which is large.

    return BlockAccessor.for_block(BlockAccessor.batch_to_block(batch)).to_arrow()


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _do_nothing(*arguments: object, **options: object) -> None:
    pass
