"""`MODEL.training`: all that a run needs to go on after a kill.

A checkpoint's files are stored first, then `progress.json` points to them, and only then do the
older ones go. So a kill at any moment leaves one whole checkpoint.
"""

import re
from collections.abc import Mapping
from urllib.parse import quote

from pydantic import ValidationError

from ecre_models.errors import InputError
from ecre_models.settings import Settings
from ray_jobs.storage import Location, in_parallel

_PROGRESS = "progress.json"
_BEFORE_PROGRESS = re.compile(r"\.+(lease|ecre-probe-|progress\.json\.)")
"""ecre's own files, and their drafts, that can be there without it."""


class Progress(Settings):
    identity: dict[str, str] = {}
    """A digest of each thing that the result depends on."""

    step: int = 0
    seconds: float = 0.0
    """That those steps took."""

    epoch: int = 1
    """The one that is under way."""

    best_epoch: int = 0
    best_f1: float = 0.0
    is_finished: bool = False


class Workspace:
    def __init__(self, model: Location) -> None:
        self.folder = model.parent / f"{model.name}.training"
        self.label = quote(model.name)
        """For the dashboard and the metrics, where Ray takes only ASCII."""

        self.start, self.lease = self.folder / "start", self.folder / ".lease"

    def best(self, progress: Progress) -> Location:
        """A whole model."""
        return self.folder / f"epoch-{progress.best_epoch}"

    def state(self, progress: Progress) -> Location:
        """The weights, the optimizer and the schedule."""
        return self.folder / f"step-{progress.step}.pt"

    def progress(self) -> Progress:
        try:
            return Progress.model_validate_json((self.folder / _PROGRESS).read())
        except (FileNotFoundError, ValidationError):
            if not all(map(_BEFORE_PROGRESS.match, self.folder.files())):
                raise InputError(
                    f"{self.folder} is not a training run that this ecre can resume; move it away"
                ) from None
            return Progress()

    def begin(self, progress: Progress, start: Mapping[str, bytes]) -> None:
        self._reset(progress)
        put(self.start, start)

    def advance(
        self, old: Progress, new: Progress, state: bytes, best: Mapping[str, bytes] | None = None
    ) -> None:
        self.state(new).write(state)
        put(self.best(new), best or {})
        self._record(new)
        if old.step != new.step:
            self.state(old).delete()
        if old.best_epoch != new.best_epoch:
            self.best(old).delete_folder()

    def delete(self) -> None:
        self._reset(Progress())
        self.folder.delete_folder()

    def _reset(self, progress: Progress) -> None:
        self._record(progress)
        others = self.folder.files().keys() - {_PROGRESS, self.lease.name}
        in_parallel(lambda name: (self.folder / name).delete(), others)

    def _record(self, progress: Progress) -> None:
        (self.folder / _PROGRESS).write(progress.model_dump_json(indent=2).encode())


def put(folder: Location, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write(content)
