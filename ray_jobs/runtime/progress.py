"""A command's progress: a bar in a terminal, and a line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

log = logging.getLogger(__name__)
_OURS = logging.getLogger("ray_jobs")
_SECONDS_BETWEEN_LINES = 30


class _Handler(logging.Handler):
    def __init__(self, prefix: str) -> None:
        super().__init__()
        self.prefix = prefix

    def emit(self, record: logging.LogRecord) -> None:
        try:
            # A progress bar replaces `sys.stderr` while it is shown, so we look it up each time.
            print(f"{self.prefix}{record.getMessage()}", file=sys.stderr, flush=True)
        except Exception:
            self.handleError(record)


def show_progress(prefix: str = "") -> None:
    """On standard error. Processes that share it each have a `prefix`, and no bar."""
    _OURS.handlers = [_Handler(prefix)]
    _OURS.setLevel(logging.INFO)
    _OURS.propagate = False


class Meter:
    """The time left is reckoned from the first report on, which leaves out starting up."""

    def __init__(self, noun: str, bar: Any) -> None:
        self._noun, self._bar = noun, bar
        self._first: tuple[float, int] | None = None
        self._spoken = time.monotonic()
        if bar:
            self._task = bar.add_task("starting", total=None)

    def show(self, done: int, total: int, note: str = "") -> None:
        now = time.monotonic()
        since, before = self._first = self._first or (now, done)
        words = [f"{done:,} of {total:,} {self._noun}", note]
        if done > before:
            left = timedelta(seconds=round((now - since) * (total - done) / (done - before)))
            words.append(f"{left} left")
        line = ", ".join(filter(None, words))
        if self._bar:
            self._bar.update(self._task, completed=done, total=total, description=line)
        elif now - self._spoken > _SECONDS_BETWEEN_LINES:
            self._spoken = now
            log.info("%s", line)


@contextmanager
def metered(noun: str) -> Iterator[Meter]:
    has_the_terminal = any(isinstance(h, _Handler) and not h.prefix for h in _OURS.handlers)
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
