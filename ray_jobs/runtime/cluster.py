"""Join the Ray cluster that there is, or else start a private one and leave nothing of it."""

import logging
import os
import secrets
import shutil
import signal
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psutil
import ray
import ray.data

from ray_jobs import signals
from ray_jobs.errors import RunFailed, StorageFailed
from ray_jobs.runtime import private_names
from ray_jobs.runtime.resources.workers import this_machine

_LEAST_FREE_BYTES = 1 << 20
_PRIVATE = "ECRE_PRIVATE_RAY"
_PRIVATE_ENVIRONMENT = {
    _PRIVATE: "1",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, binds to loopback on Linux too.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # Ray would otherwise write one into the home folder.
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}


def is_private() -> bool:
    """Return whether this process, driver or worker, belongs to a Ray that ecre started."""
    return _PRIVATE in os.environ


def has_cluster() -> bool:
    """Return whether Ray is up, or RAY_ADDRESS names a cluster, as under `ray job submit`."""
    return ray.is_initialized() or os.environ.get("RAY_ADDRESS", "") not in ("", "local")


@contextmanager
def connect() -> Iterator[None]:
    """Join or start Ray for the length of a block. If Ray was up before, it stays up."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.enter_context(signals.interruptible())
            stack.enter_context(private_names.without_signal_handlers())
            stack.enter_context(_joined() if has_cluster() else _private())
        yield


@contextmanager
def _joined() -> Iterator[None]:
    try:
        _init()
    except ConnectionError as error:
        raise RunFailed(f"cannot join the cluster at RAY_ADDRESS: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private() -> Iterator[None]:
    _check_room_for_ray()
    me, machine = psutil.Process(), this_machine()
    older = set(me.children())
    services: set[psutil.Process] = set()
    with _environment(_PRIVATE_ENVIRONMENT), private_names.off_the_network():
        try:
            try:
                _init(
                    address="local",
                    num_cpus=machine.cpus,
                    num_gpus=machine.gpus,
                    include_dashboard=False,
                )
            finally:
                services = set(me.children()) - older
            yield
        except Exception:
            _check_room_for_ray()
            raise
        finally:
            _stop(services)


def _check_room_for_ray() -> None:
    """Name a full disk under Ray's temporary folder, since Ray would fail without saying why."""
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    if os.path.isdir(folder) and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise StorageFailed.disk_full(f"Ray's temporary files in {folder}") from None


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    """Set some variables for a block, and then put the whole environment back as it was."""
    before = dict(os.environ)
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _stop(services: set[psutil.Process]) -> None:
    """Shut Ray down and kill its processes, which would otherwise end only in their own time."""
    processes = list(services)
    for service in services:
        with suppress(psutil.NoSuchProcess):
            processes += service.children(recursive=True)
    try:
        ray.shutdown()
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        psutil.wait_procs(processes, timeout=2)


def _init(**options: Any) -> None:
    """Call `ray.init`, and keep Ray's messages off the terminal unless they are asked for."""
    private_names.forbid_automatic_start()
    if os.environ.get("ECRE_VERBOSE"):
        ray.init(**options)
        return
    # The core reports a harmless error for every actor pool, and then reports being told not to.
    terminal = os.dup(2)
    level = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    with open(os.devnull, "w") as nowhere, _environment({"RAY_BACKEND_LOG_LEVEL": level}):
        try:
            os.dup2(nowhere.fileno(), 2)
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
    ray.data.DataContext.get_current().enable_progress_bars = False
    for name in ("ray", "ray.data", "ray.train"):
        for handler in logging.getLogger(name).handlers:
            if handler.name in (None, "console"):
                handler.setLevel(logging.CRITICAL)
