"""The driver: check everything, run Ray Train, and publish the best checkpoint."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from ecre_models.checkpoint import CARD, MANIFEST, MODEL_FILES
from ecre_models.errors import InputError, Skipped
from ecre_models.extractor import Extractor
from ecre_models.pretrained import default_encoder, untrained
from ecre_models.task import AnyTask
from ray_jobs import cluster, workers
from ray_jobs.config import Layer
from ray_jobs.inputs.labelled import Labelled
from ray_jobs.storage import Location, is_hidden, open_model
from ray_jobs.training.loop import Assignment
from ray_jobs.training.settings import TrainSettings, train_settings
from ray_jobs.training.trainer import fit

log = logging.getLogger(__name__)
_MOST_THREADS = 16


@dataclass(frozen=True)
class Trained:
    location: Location
    hash: str
    f1: float
    epoch: int

    def __str__(self) -> str:
        return (
            f"{self.location}: model {self.hash}, validation F1 {self.f1:.2f} (epoch {self.epoch})"
        )


def train(
    task: type[AnyTask],
    train_data: Location,
    valid_data: Location,
    model: Location,
    *,
    recipe: str = "default",
    layers: Sequence[Layer] = (),
    overwrite: bool = False,
) -> Trained:
    settings = train_settings(task, recipe, layers)
    _check_destination(model, overwrite)
    if not cluster.has_cluster():
        workers.check_fits_here(settings.compute)
    training, validation = Labelled.read(train_data, task), Labelled.read(valid_data, task)
    encoder = settings.encoder.name or default_encoder(training.documents)
    start = _starting_model(task, training, encoder, settings)
    examples = [e for e in training.prepare(start.task.examples) if not isinstance(e, Skipped)]
    validation = validation.posed(start.task.for_validation)
    held_out = list(zip(validation.documents, validation.passages(start.task), strict=True))
    if not any(start.task.score(document, [])[0].model.gold for document, _ in held_out):
        raise InputError(f"{valid_data} has no positive label, so F1 cannot choose a checkpoint")

    facts = {
        "Encoder": f"{encoder}, {start.network.encoder.config.num_hidden_layers} layers",
        "Recipe": recipe,
        "Training settings": str(settings.training),
        "Training data": f"{train_data.name}, {len(examples)} rows",
        "Validation data": f"{valid_data.name}, {len(held_out)} rows",
    }
    scratch = model.parent / f"{model.name}.training-{uuid.uuid4().hex[:8]}"
    try:
        with cluster.connect():
            team = workers.choose(settings.compute, workers.cluster_machines(), _MOST_THREADS)
            if settings.compute.workers is None:
                team = replace(team, count=min(team.count, settings.training.batch_size))
            workers.wait_for(team, team.count)
            log.info("Training %s from %s on %s", task.name, facts["Encoder"], team)
            for name, content in start.files().items():
                (scratch / "start" / name).write(content)
            del start
            assignment = Assignment(
                scratch / "start", settings.training, team, len(examples), facts
            )
            best, f1, epoch = fit(assignment, examples, held_out, scratch)
        _check_destination(model, overwrite)
        _publish(best, scratch / "final", model)
    except BaseException:
        _keep_only_a_checkpoint(scratch)
        raise
    scratch.delete_folder()
    return Trained(model, open_model(model).hash, f1, epoch)


def _check_destination(model: Location, overwrite: bool) -> None:
    model.check_folder()
    files = [name for name in model.files() if not is_hidden(name)]
    if files and MANIFEST not in files:
        raise InputError(f"{model} is not a model, and holds {files[0]}; give a new folder")
    if files and not overwrite:
        raise InputError(f"{model} already holds a model; give a new folder, or --overwrite")


def _starting_model(
    task: type[AnyTask], data: Labelled, encoder: str, settings: TrainSettings
) -> Extractor:
    try:
        prepared = task.fit(settings.method, data.documents)
    except InputError as error:
        raise InputError(f"{data.location}: {error}") from None
    with TemporaryDirectory() as copy:
        if "://" in encoder:
            remote = Location.parse(encoder)
            for name in remote.files():
                (Location.parse(copy) / name).write((remote / name).read())
            encoder = copy
        return untrained(
            task, data.documents, *prepared, encoder, settings.encoder, settings.training.seed
        )


def _publish(checkpoint: Location, draft: Location, model: Location) -> None:
    """Copy first, so that the checkpoint stays whole and MODEL changes in a moment."""
    names = (CARD, *MODEL_FILES, MANIFEST)
    for name in names:
        (draft / name).write((checkpoint / name).read())
    for name in names:
        (draft / name).move_to(model / name)


def _keep_only_a_checkpoint(scratch: Location) -> None:
    """After a failure, spare the hours that the best checkpoint so far stands for."""
    for name in ("start", "final"):
        (scratch / name).delete_folder()
    for name in reversed([name for name in scratch.files() if name.endswith(f"/{MANIFEST}")]):
        with suppress(InputError):  # The newest may have been cut short.
            open_model((scratch / name).parent).verify()
            log.warning("The best model so far is kept in %s", (scratch / name).parent)
            return
    scratch.delete_folder()
