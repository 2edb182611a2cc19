"""Fault isolation finds the rows that make a worker raise or crash, and rejects only those.

Ray runs a crashed actor's task again, without end. Each worker therefore reports the rows that it
is processing to a `CrashTracker`, which outlives it, and the next attempt takes those rows in
smaller groups.
"""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol, TypeVar

from ecre_models.errors import Rejected
from ray_jobs.errors import RunFailed, storage_failure

log = logging.getLogger(__name__)
T = TypeVar("T")
R = TypeVar("R")

Group = tuple[str, int, int]
"""The name of a step, and the start and stop of a range of its items."""

CrashCounts = Counter[Group | None]
"""The number of crashes in each group, and under None the number between groups."""

CRASHES_TO_REJECT_A_ROW = 2
"""A row has to crash this many workers by itself, because one crash may be chance."""

MAX_UNEXPLAINED_CRASHES = 4
"""The run fails when this many workers have crashed on a unit between groups."""

_SUBGROUPS = 32
"""A failed group is cut into this many, since each level can cost a worker's start."""


class CrashTracking(Protocol):
    """The calls with which a worker reports its progress. `work` names a stage of a unit."""

    def begin(self, work: str, node: str) -> CrashCounts:
        """Record that an attempt starts on a node, and return the earlier attempts' crashes."""

    def set_group(self, work: str, group: Group | None) -> None:
        """Record the group that the worker is processing, or None between groups."""

    def end(self, work: str) -> None:
        """Record that the attempt has finished."""


class CrashTracker:
    """The record of crashed attempts, which implements `CrashTracking`.

    If work begins again before it has ended, the earlier attempt must have crashed.
    """

    def __init__(self, is_alive: Callable[[str], bool]) -> None:
        self._is_alive = is_alive
        self._open: dict[str, tuple[str, Group | None]] = {}
        self._crashes: dict[str, CrashCounts] = defaultdict(Counter)

    def begin(self, work: str, node: str) -> CrashCounts:
        # A worker that went down with its node says nothing about its rows.
        if work in self._open:
            last_node, last_group = self._open[work]
            if self._is_alive(last_node):
                self._crashes[work][last_group] += 1
        self._open[work] = node, None
        return Counter(self._crashes.get(work))

    def set_group(self, work: str, group: Group | None) -> None:
        if work in self._open:
            node, _ = self._open[work]
            self._open[work] = node, group

    def end(self, work: str) -> None:
        self._open.pop(work, None)
        self._crashes.pop(work, None)


class FaultIsolator:
    """A runner for one attempt at one stage of a unit, which narrows failures down to rows."""

    def __init__(self, tracker: CrashTracking, work: str, crashes: CrashCounts) -> None:
        self._tracker, self._work, self.crashes = tracker, work, crashes
        self.has_rejected = False

    def map(
        self,
        step: str,
        items: Sequence[T],
        process: Callable[[Sequence[T]], Sequence[R]],
        is_healthy: Callable[[], bool] = lambda: True,
    ) -> list[R | Rejected]:
        """Return `process(items)`, with a `Rejected` for each item that fails when it is alone."""

        def attempt(start: int, stop: int) -> list[R | Rejected] | None:
            """Return a group's results, or None if it failed and has to be cut smaller."""
            group, is_alone = (step, start, stop), stop - start == 1
            failure = "it killed its worker"
            if self.crashes[group] < (CRASHES_TO_REJECT_A_ROW if is_alone else 1):
                self._tracker.set_group(self._work, group)
                try:
                    results: list[R | Rejected] = list(process(items[start:stop]))
                except Exception as error:
                    if problem := storage_failure(error):  # No row is to blame for that.
                        raise problem from None
                    # Only the error's class is stored, since its message may quote the text.
                    failure = f"it raised {type(error).__name__}"
                    log.exception("%s failed in %s, at %d to %d", self._work, step, start, stop)
                    if not is_healthy():  # After some errors, a GPU fails whatever it is given.
                        os._exit(1)
                    self._tracker.set_group(self._work, None)
                else:
                    self._tracker.set_group(self._work, None)
                    return results
            if not is_alone:
                return None
            self.has_rejected = True
            return [Rejected(f"{failure} when run alone")]

        done: list[R | Rejected] = []
        waiting = [(0, len(items))] if items else []
        while waiting:
            start, stop = waiting.pop()
            outcome = attempt(start, stop)
            if outcome is not None:
                done += outcome
            else:
                size = math.ceil((stop - start) / _SUBGROUPS)
                waiting += reversed([(n, min(n + size, stop)) for n in range(start, stop, size)])
        return done


@contextmanager
def isolate_faults(tracker: CrashTracking, work: str, node: str) -> Iterator[FaultIsolator]:
    """Report an attempt's start and end to the tracker, and yield its `FaultIsolator`."""
    crashes = tracker.begin(work, node)
    if crashes[None] >= MAX_UNEXPLAINED_CRASHES:
        raise RunFailed(
            f"workers died {crashes[None]} times in {work}, and no row is to blame. "
            "If they ran out of memory, lower `unit_rows` or --workers"
        )
    yield FaultIsolator(tracker, work, crashes)
    tracker.end(work)
