"""From the leading worker to the driver, which logs each report and exports it to Prometheus."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ray.util.metrics import Gauge
from ray.util.queue import Queue

from ray_jobs.placement import beside_the_driver

log = logging.getLogger(__name__)
_GAUGES = {
    "loss": "The mean loss for a document, since the last report.",
    "f1": "Validation F1 after the last epoch.",
    "tokens_per_second": "Over all workers, since the last report.",
    "steps_left": "Unless the run stops early.",
}


class Report(NamedTuple):
    line: str | None
    gauges: dict[str, float]


@contextmanager
def relayed(model: str) -> Iterator[Queue]:
    """A queue for reports."""
    reports = Queue(actor_options=beside_the_driver())
    gauges = {name: Gauge(f"ecre_train_{name}", text, ("model",)) for name, text in _GAUGES.items()}

    def relay() -> None:
        for line, values in iter(reports.get, None):
            for name, value in values.items():
                gauges[name].set(value, {"model": model})
            if line:
                log.info("%s", line)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield reports
    finally:
        reports.put(None)
        thread.join()
        reports.shutdown()
