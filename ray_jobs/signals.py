"""Ctrl-C and SIGTERM, which both end a run in the same orderly way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
_received: set[int] = set()


def is_stopping() -> bool:
    """Return whether a signal has asked the run to end. Any thread may ask."""
    return bool(_received)


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt in this block on either signal, and then exit 143 after a SIGTERM.

    A signal that the program ignores or handles itself is left as it is.
    """
    ours = [
        number for number, usual in _DEFAULT_HANDLERS.items() if signal.getsignal(number) == usual
    ]
    if threading.current_thread() is not threading.main_thread():
        ours = []
    for number in ours:
        signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, _DEFAULT_HANDLERS[number])
        was_terminated = signal.SIGTERM in _received.intersection(ours)
        _received.difference_update(ours)
        if was_terminated:
            raise SystemExit(128 + signal.SIGTERM)


def _interrupt(number: int, frame: object) -> None:
    # `timeout` sends SIGTERM twice, and the second must not cut the cleaning up short.
    is_repeated = number == signal.SIGTERM and is_stopping()
    _received.add(number)
    if not is_repeated:
        raise KeyboardInterrupt
