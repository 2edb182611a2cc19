"""Find the rows that make a worker fail or die, and blame no others.

Ray runs a dead actor's task again, without end. So a worker tells a `CrashTracker`
which rows it is on, and the next attempt takes those rows in smaller groups.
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
"""A step of the work, and a range of its items."""

CrashCounts = Counter[Group | None]
"""How often a worker died on each group, and between groups."""

DEATHS_ALONE = 2
"""One death on a row may be chance."""

MAX_UNEXPLAINED_CRASHES = 4
_GROUPS = 32
"""A failed group is cut into this many, since each level can cost a worker's start."""


class CrashTracking(Protocol):
    def begin(self, work: str, node: str) -> CrashCounts: ...
    def set_group(self, work: str, group: Group | None) -> None: ...
    def end(self, work: str) -> None: ...


class CrashTracker:
    """Work that is begun again before it has ended was cut off by a death."""

    def __init__(self, is_alive: Callable[[str], bool]) -> None:
        self._is_alive = is_alive
        self._open: dict[str, tuple[str, Group | None]] = {}
        self._deaths: dict[str, CrashCounts] = defaultdict(Counter)

    def begin(self, work: str, node: str) -> CrashCounts:
        # A worker that went down with its node says nothing about its rows.
        if work in self._open and self._is_alive(self._open[work][0]):
            self._deaths[work][self._open[work][1]] += 1
        self._open[work] = node, None
        return Counter(self._deaths.get(work))

    def set_group(self, work: str, group: Group | None) -> None:
        if work in self._open:
            self._open[work] = self._open[work][0], group

    def end(self, work: str) -> None:
        self._open.pop(work, None)
        self._deaths.pop(work, None)


class FaultIsolator:
    """One attempt at one stage of one unit."""

    def __init__(self, tracker: CrashTracking, work: str, deaths: CrashCounts) -> None:
        self._tracker, self._work, self.crashes = tracker, work, deaths
        self.has_blamed = False

    def map(
        self,
        step: str,
        items: Sequence[T],
        process: Callable[[Sequence[T]], Sequence[R]],
        is_healthy: Callable[[], bool] = lambda: True,
    ) -> list[R | Rejected]:
        """`process(items)`, with a `Rejected` for each item that fails when it is alone."""

        def attempt(start: int, stop: int) -> list[R | Rejected] | None:
            group, is_alone = (step, start, stop), stop - start == 1
            failure = "it killed its worker"
            if self.crashes[group] < (DEATHS_ALONE if is_alone else 1):
                self._tracker.set_group(self._work, group)
                try:
                    results: list[R | Rejected] = list(process(items[start:stop]))
                except Exception as error:
                    if problem := storage_failure(error):  # No row is to blame for that.
                        raise problem from None
                    # Only the error's class is stored, since its message may quote the text.
                    failure = f"it raised {type(error).__name__}"
                    log.exception("%s failed in %s, at %d to %d", self._work, *group)
                    if not is_healthy():  # After some errors, a GPU fails whatever it is given.
                        os._exit(1)
                    self._tracker.set_group(self._work, None)
                else:
                    self._tracker.set_group(self._work, None)
                    return results
            self.has_blamed |= is_alone
            return [Rejected(f"{failure} when run alone")] if is_alone else None

        done: list[R | Rejected] = []
        waiting = [(0, len(items))] if items else []
        while waiting:
            start, stop = waiting.pop()
            if (outcome := attempt(start, stop)) is not None:
                done += outcome
            else:
                size = math.ceil((stop - start) / _GROUPS)
                waiting += reversed([(n, min(n + size, stop)) for n in range(start, stop, size)])
        return done


@contextmanager
def isolate_faults(tracker: CrashTracking, work: str, node: str) -> Iterator[FaultIsolator]:
    deaths = tracker.begin(work, node)
    if deaths[None] >= MAX_UNEXPLAINED_CRASHES:
        raise RunFailed(
            f"workers died {deaths[None]} times in {work}, and no row is to blame. "
            "If they ran out of memory, lower `unit_rows` or --workers"
        )
    yield FaultIsolator(tracker, work, deaths)
    tracker.end(work)
