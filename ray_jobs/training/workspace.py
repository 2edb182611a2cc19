"""The folder `MODEL.training`, which holds all that a run needs to go on after a kill.

Ray Train keeps the list of checkpoints there, resumes from the latest, and deletes older ones.
"""

import io
import re
from collections.abc import Mapping
from urllib.parse import quote

import pyarrow as pa
from pyarrow.fs import FSSpecHandler, PyFileSystem
from pydantic import TypeAdapter, ValidationError
from ray.train import Checkpoint, Result

from ecre_models.config import Settings
from ecre_models.errors import InputError
from ray_jobs.io.storage import Location, in_parallel

Identity = dict[str, str]
"""A digest of each thing that a run's result depends on."""

_IDENTITY, _PROGRESS, _STATE = "identity.json", "progress.json", "state.pt"
_BEFORE_IDENTITY = re.compile(r"\.+(lease|ecre-probe-|identity\.json\.)")
"""These are ecre's own files, and their drafts, that can be there before the identity is."""


class Progress(Settings):
    """How far a run has come. Each checkpoint holds this beside the weights and the optimizer."""

    step: int = 0
    seconds: float = 0.0
    """The time that those steps took."""

    epoch: int = 1
    """The epoch that is under way."""

    best_epoch: int = 0
    best_f1: float = 0.0
    is_finished: bool = False


class Workspace:
    """The files of one training run."""

    def __init__(self, model: Location) -> None:
        self.folder = model.parent / f"{model.name}.training"
        self.label = quote(model.name)
        """The model's name for the dashboard and the metrics, where Ray takes only ASCII."""

        self.run_name = f"ecre-train-{self.label}"
        self.start, self.lease = self.folder / "start", self.folder / ".lease"

    @property
    def filesystem(self) -> PyFileSystem:
        """The folder's store, in the form that Ray Train takes."""
        return PyFileSystem(_WholeFiles(self.folder.fs))

    def best(self, progress: Progress) -> Location:
        """Return the folder of the best epoch so far, which is a whole model."""
        return self.folder / f"epoch-{progress.best_epoch}"

    def identity(self) -> Identity:
        """Return the identity of the run in the folder, which is empty if there is none."""
        try:
            return TypeAdapter(Identity).validate_json((self.folder / _IDENTITY).read())
        except (FileNotFoundError, ValidationError):
            if not all(map(_BEFORE_IDENTITY.match, self.folder.files())):
                raise InputError(
                    f"{self.folder} is not a training run that this ecre can resume; move it away"
                ) from None
            return {}

    def check_is(self, identity: Identity) -> None:
        """Refuse to resume the run in the folder with other data or settings."""
        stored = self.identity()
        if changed := [name for name in identity if identity[name] != stored.get(name, "")]:
            raise InputError(
                f"{self.folder} holds an interrupted run, which differs in its {changed[0]}; "
                "repeat its command to resume it, or give --restart to discard it"
            )

    def progress(self) -> Progress:
        """Return the progress at Ray Train's latest checkpoint."""
        run = self.folder / self.run_name
        if not self.identity() or not (run / "checkpoint_manager_snapshot.json").exists():
            return Progress()
        checkpoint = Result.from_path(run.path, self.filesystem).checkpoint
        return self.progress_in(checkpoint) if checkpoint else Progress()

    def progress_in(self, checkpoint: Checkpoint) -> Progress:
        """Return the progress that a checkpoint holds."""
        return Progress.model_validate_json(self._file(checkpoint, _PROGRESS).read())

    def state_in(self, checkpoint: Checkpoint) -> bytes:
        """Return the weights, the optimizer and the schedule that a checkpoint holds."""
        return self._file(checkpoint, _STATE).read()

    def write_checkpoint(self, progress: Progress, state: bytes) -> Checkpoint:
        """Write a checkpoint straight into the run's folder, with no copy on a local disk."""
        folder = self.folder / self.run_name / f"step-{progress.step}-epoch-{progress.epoch}"
        write_files(folder, {_STATE: state, _PROGRESS: progress.model_dump_json().encode()})
        return Checkpoint(folder.path, self.filesystem)

    def begin(self, identity: Identity, start: Mapping[str, bytes]) -> None:
        """Discard any earlier run, and store the new run's identity and its initial model."""
        self._clear()
        write_files(self.start, start)
        (self.folder / _IDENTITY).write(TypeAdapter(Identity).dump_json(identity, indent=2))

    def delete(self) -> None:
        """Remove the folder."""
        self._clear()
        self.folder.delete_folder()

    def _clear(self) -> None:
        """Empty the identity first, so that no run is resumed from half of its files."""
        (self.folder / _IDENTITY).write(b"{}")
        others = self.folder.files().keys() - {_IDENTITY, self.lease.name}
        in_parallel(lambda name: (self.folder / name).delete(), others)

    def _file(self, checkpoint: Checkpoint, name: str) -> Location:
        return Location(self.folder.fs, checkpoint.path) / name


def write_files(folder: Location, files: Mapping[str, bytes]) -> None:
    """Write some files into a folder, in their order."""
    for name, content in files.items():
        (folder / name).write(content)


class _WholeFiles(FSSpecHandler):  # type: ignore[misc]
    """Ray rewrites its list of checkpoints in place, so a kill could leave it empty on a disk."""

    def open_output_stream(self, path: str, metadata: object) -> pa.PythonFile:
        return pa.PythonFile(_WrittenOnClose(Location(self.fs, path)), mode="w")


class _WrittenOnClose(io.BytesIO):
    def __init__(self, target: Location) -> None:
        super().__init__()
        self._target = target

    def close(self) -> None:
        if not self.closed:
            content = self.getvalue()
            super().close()
            self._target.write(content)
