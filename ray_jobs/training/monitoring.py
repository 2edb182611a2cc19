"""Ray Train's reports, on their way to the driver's terminal, TensorBoard and Prometheus."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from ray.train import UserCallback
from ray.util.metrics import Gauge
from ray.util.queue import Queue

from ray_jobs.runtime.progress import Meter, metered
from ray_jobs.runtime.resources.placement import beside_the_driver
from ray_jobs.training.tensorboard import TensorBoardLog
from ray_jobs.training.workspace import Workspace

log = logging.getLogger(__name__)
_GAUGES = {
    "loss": "The mean loss for a document, since the last report.",
    "f1": "Validation F1 after the last epoch.",
    "tokens_per_second": "Over all workers, since the last report.",
    "steps_left": "Unless the run stops early.",
}

Reports = Sequence[Mapping[str, Any]]
"""The metrics that each worker gave to one call of `ray.train.report`."""


class _ToDriver(UserCallback):
    """Passes reports on to the driver. Ray calls it in its controller, which has no terminal."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    def after_report(self, run_context: Any, metrics: Reports, checkpoint: Any) -> None:
        self._queue.put(metrics)


@contextmanager
def monitored(workspace: Workspace, steps: int) -> Iterator[UserCallback]:
    """Yield a callback for Ray Train, and show what it reports until the block ends."""
    queue = Queue(actor_options=beside_the_driver())
    gauges = {name: Gauge(f"ecre_train_{name}", text, ("model",)) for name, text in _GAUGES.items()}

    def show(meter: Meter, tensorboard: TensorBoardLog) -> None:
        for reports in iter(queue.get, None):
            step, values = reports[0]["step"], _gauge_values(reports, steps)
            for name, value in values.items():
                gauges[name].set(value, {"model": workspace.label})
            tensorboard.add(step, values)
            if "loss" in values:
                meter.show(step, steps, f"loss {values['loss']:.3f}")
            _log_event(reports, steps)

    with (
        metered("steps") as meter,
        TemporaryDirectory() as scratch,
        closing(TensorBoardLog(Path(scratch), workspace.folder)) as tensorboard,
    ):
        thread = threading.Thread(target=show, args=(meter, tensorboard), daemon=True)
        thread.start()
        try:
            yield _ToDriver(queue)
        finally:
            queue.put(None)
            thread.join()
            queue.shutdown()


def _gauge_values(reports: Reports, steps: int) -> dict[str, float]:
    leader, values = reports[0], {}
    if "loss" in leader:
        values["loss"] = fmean(report["loss"] for report in reports)
        values["tokens_per_second"] = sum(report["tokens_per_second"] for report in reports)
        values["steps_left"] = steps - leader["step"]
    if "f1" in leader:
        values["f1"] = leader["f1"]
    return values


def _log_event(reports: Reports, steps: int) -> None:
    leader = reports[0]
    if "resumed" in leader:
        count = "1 worker" if len(reports) == 1 else f"{len(reports)} workers"
        log.info("Resuming after step %d of %d, on %s", leader["step"], steps, count)
    if "f1" in leader:
        log.info(
            "epoch %(epoch)d: validation F1 %(f1).2f, at threshold %(threshold)g; "
            "found %(correct)d of %(gold)d labels",
            leader,
        )
