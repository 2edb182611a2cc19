"""From the leading worker to the driver, and on to the terminal, TensorBoard and Prometheus."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ray.util.metrics import Gauge
from ray.util.queue import Queue

from ray_jobs.placement import beside_the_driver
from ray_jobs.progress import Meter, metered
from ray_jobs.training.boards import Board
from ray_jobs.training.workspace import Workspace

log = logging.getLogger(__name__)
_GAUGES = {
    "loss": "The mean loss for a document, since the last report.",
    "f1": "Validation F1 after the last epoch.",
    "tokens_per_second": "Over all workers, since the last report.",
    "steps_left": "Unless the run stops early.",
}


class Report(NamedTuple):
    step: int
    line: str | None
    gauges: dict[str, float]


@contextmanager
def relayed(workspace: Workspace) -> Iterator[Queue]:
    """A queue for reports."""
    reports = Queue(actor_options=beside_the_driver())
    gauges = {name: Gauge(f"ecre_train_{name}", text, ("model",)) for name, text in _GAUGES.items()}

    def relay(meter: Meter, board: Board) -> None:
        for step, line, values in iter(reports.get, None):
            for name, value in values.items():
                gauges[name].set(value, {"model": workspace.label})
            board.add(step, values)
            if "loss" in values:
                meter.show(step, step + values["steps_left"], f"loss {values['loss']:.3f}")
            if line:
                log.info("%s", line)

    with (
        metered("steps") as meter,
        TemporaryDirectory() as scratch,
        closing(Board(Path(scratch), workspace.folder)) as board,
    ):
        thread = threading.Thread(target=relay, args=(meter, board), daemon=True)
        thread.start()
        try:
            yield reports
        finally:
            reports.put(None)
            thread.join()
            reports.shutdown()
