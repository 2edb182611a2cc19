"""Training's metrics as TensorBoard's event files, on any store."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from ray_jobs.errors import StorageFailed
from ray_jobs.io.storage import Location

LOGS = "logs"
_ENDING = ".ecre"
_SECONDS_BETWEEN_COPIES = 30


class TensorBoardLog:
    """A writer of one TensorBoard event file.

    An object in a store cannot be appended to, so the file grows in `scratch` and is copied to
    `folder` now and then.
    """

    def __init__(self, scratch: Path, folder: Location) -> None:
        self._writer = EventsWriter(str(scratch / "events"))
        [self._file] = scratch.iterdir()
        self._target = folder / LOGS / f"events.out.tfevents.{time.time_ns()}{_ENDING}"
        self._copied = 0.0

    def add(self, step: int, values: Mapping[str, float]) -> None:
        """Record some metrics at a step."""
        for name, value in values.items():
            summary = scalar(name, value)
            self._writer.write_event(Event(wall_time=time.time(), step=step, summary=summary))
        if time.monotonic() - self._copied > _SECONDS_BETWEEN_COPIES:
            with suppress(OSError, StorageFailed):  # The next copy holds it all.
                self._copy()

    def close(self) -> None:
        """Copy the event file a last time, and close it."""
        self._copy()
        self._writer.close()

    def _copy(self) -> None:
        self._writer.flush()
        self._copied = time.monotonic()
        self._target.write(self._file.read_bytes())


def publish_logs(workspace: Location, model: Location) -> None:
    """Copy a run's event files into the model's folder, replacing those of an earlier model."""
    for name in (model / LOGS).files():
        if name.endswith(_ENDING):
            (model / LOGS / name).delete()
    for name in (workspace / LOGS).files():
        (model / LOGS / name).write((workspace / LOGS / name).read())
