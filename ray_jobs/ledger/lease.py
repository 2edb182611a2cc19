"""A lease is a file that a live run keeps rewriting, so that a second run can tell it is there.

No clock is compared with another machine's: a run is dead once its file has long stood still.
"""

import json
import logging
import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from ray_jobs.errors import RunFailed, StorageFailed
from ray_jobs.io.storage import Location

log = logging.getLogger(__name__)
BEAT_SECONDS = 5.0
DEAD_AFTER_SECONDS = 60.0


@contextmanager
def held(file: Location) -> Iterator[None]:
    """Hold a lease: create the file, rewrite it from a thread, and delete it at the end."""
    holder = {"host": socket.gethostname(), "pid": os.getpid(), "pid_space": _pid_space()}
    beats = (json.dumps(holder | {"beat": beat}).encode() for beat in count())
    released = threading.Event()

    def keep_beating() -> None:
        while not released.wait(BEAT_SECONDS):
            with suppress(OSError, StorageFailed):  # The next beat tries again.
                file.write(next(beats))

    file.write(next(beats))
    heartbeat = threading.Thread(target=keep_beating, daemon=True)
    heartbeat.start()
    try:
        yield
    finally:
        released.set()
        heartbeat.join()
        with suppress(OSError, StorageFailed):
            file.delete()


def check_free(file: Location, folder: Location) -> None:
    """Return once the holder is gone or dead, and fail if it shows a sign of life."""
    first = _read(file)
    if first is None:
        return
    holder = json.loads(first)
    who = f"process {holder['pid']} on {holder['host']}"
    if holder["pid_space"] == _pid_space() and not _is_running(holder["pid"]):
        return
    log.info("%s is held by %s; watching for %g s at most", folder, who, DEAD_AFTER_SECONDS)
    # Only the pauses count. A slow read means an outage, in which the holder cannot write either.
    interval = BEAT_SECONDS / 5
    for _ in range(math.ceil(DEAD_AFTER_SECONDS / interval)):
        time.sleep(interval)
        now = _read(file)
        if now is None:
            return
        if now != first:
            raise RunFailed(f"another run ({who}) is writing {folder}; let it finish, or stop it")


def _read(file: Location) -> bytes | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return file.read()
    return None


def _pid_space() -> str:
    """Return a name that two processes share only if a process id means the same to both."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {os.readlink('/proc/self/ns/pid')}"


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
