"""A command's progress: a bar in a terminal, and a line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

log = logging.getLogger(__name__)
_PACKAGE_LOG = logging.getLogger("ray_jobs")
_SECONDS_BETWEEN_LINES = 30


class _Handler(logging.Handler):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self.prefix = prefix

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # A progress bar replaces `sys.stderr` while it is shown, so it is looked up each time.
            print(f"{self.prefix}{record.getMessage()}", file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def show_progress(prefix: str = "") -> None:
    """Send ecre's log to standard error. Processes that share it get a `prefix`, and no bar."""
    _PACKAGE_LOG.handlers = [_Handler(prefix)]
    _PACKAGE_LOG.setLevel(logging.INFO)
    _PACKAGE_LOG.propagate = False


class Meter:
    """The progress of one piece of work, which is shown as a bar or else logged now and then.

    The time left is estimated from the first report on, so that starting up does not count.
    """

    def __init__(self, noun: str, bar: Any) -> None:
        self._noun, self._bar = noun, bar
        self._first: tuple[float, int] | None = None
        self._last_logged = time.monotonic()
        if bar:
            self._task = bar.add_task("starting", total=None)

    def show(self, done: int, total: int, note: str = "") -> None:
        """Report that `done` of `total` items are finished."""
        now = time.monotonic()
        if self._first is None:
            self._first = now, done
        first_time, first_done = self._first
        words = [f"{done:,} of {total:,} {self._noun}", note]
        if done > first_done:
            seconds_left = (now - first_time) * (total - done) / (done - first_done)
            words.append(f"{timedelta(seconds=round(seconds_left))} left")
        line = ", ".join(filter(None, words))
        if self._bar:
            self._bar.update(self._task, completed=done, total=total, description=line)
        elif now - self._last_logged > _SECONDS_BETWEEN_LINES:
            self._last_logged = now
            log.info("%s", line)


@contextmanager
def metered(noun: str) -> Iterator[Meter]:
    """Yield a meter that counts `noun`. It has a bar if this process has a terminal to itself."""
    has_the_terminal = any(isinstance(h, _Handler) and not h.prefix for h in _PACKAGE_LOG.handlers)
    if not (has_the_terminal and sys.stderr.isatty()):
        yield Meter(noun, None)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    columns = BarColumn(bar_width=24), "{task.description}"
    console = Console(stderr=True, highlight=False, soft_wrap=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        yield Meter(noun, bar)
