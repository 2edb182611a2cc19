"""The driver of a training run: it checks everything, runs Ray Train, and publishes the model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ecre_models.checkpoint.folder import CARD, MANIFEST, MODEL_FILES
from ecre_models.errors import InputError, Skipped
from ecre_models.extractor import Extractor
from ecre_models.tasks.base import AnyTask
from ray_jobs.io.storage import Location, is_hidden, open_model
from ray_jobs.ledger import lease
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources.workers import check_fits_here
from ray_jobs.runtime.sharing import check_shared
from ray_jobs.training import trainer
from ray_jobs.training.config import Options, TrainSettings, train_settings
from ray_jobs.training.setup.initial_model import starting_model
from ray_jobs.training.setup.sources import Sources
from ray_jobs.training.tensorboard import publish_logs
from ray_jobs.training.worker.loop import LoopConfig
from ray_jobs.training.worker.validation import validation_rows
from ray_jobs.training.workspace import Progress, Workspace

log = logging.getLogger(__name__)
_FILES = (CARD, *MODEL_FILES, MANIFEST)
"""The manifest is published last, since a folder counts as a model once it has one."""


@dataclass(frozen=True)
class Trained:
    """A finished training run: where its model is, and how its best epoch scored."""

    location: Location
    hash: str
    f1: float
    epoch: int
    epoch_seconds: float
    """The time of one whole epoch's steps, without validation and checkpoints."""

    def __str__(self) -> str:
        return (
            f"{self.location}: model {self.hash}, validation F1 {self.f1:.2f} (epoch {self.epoch})"
        )


def train(
    task: type[AnyTask],
    train_data: Location,
    valid_data: Location | None,
    model: Location,
    options: Options,
) -> Trained:
    """Train a model, or go on with an interrupted run, and write the best epoch to `model`."""
    # The quick checks come first, and nothing is written before every row has been read.
    base_model = open_model(path) if (path := options.teacher or options.init) else None
    settings = train_settings(
        task, options.recipe, options.layers, base_model, is_teacher=options.teacher is not None
    )
    workspace = Workspace(model)
    model.check_folder()
    lease.check_free(workspace.lease, model)
    before = workspace.progress()
    _check_destination(model, options.overwrite, was_publishing=before.is_finished)
    if not cluster.has_cluster():
        check_fits_here(settings.compute)

    sources = Sources.read(task, train_data, valid_data, base_model, options, settings)
    identity = sources.identity(settings)
    is_resumed = before.step > 0 and not options.restart
    if is_resumed:
        workspace.check_is(identity)

    start = starting_model(task, sources, settings)
    prepared = sources.training.prepare(start.task.training_document)
    documents = [document for document in prepared if not isinstance(document, Skipped)]
    held_out = validation_rows(start.task, sources.validation)
    facts = _card_facts(sources, start, options, settings, len(documents))
    config = LoopConfig(
        workspace, settings.training, settings.checkpoint_seconds, len(documents), facts
    )

    with cluster.connect():
        workers = trainer.choose_workers(settings.compute, settings.training.batch_size)
        with _holding(workspace, model):
            if not is_resumed:
                manifest = start.task.manifest.model_copy(update={"terms": sources.terms(settings)})
                workspace.begin(identity, start.files(manifest))
            del start  # The workers load their own copies.
            if not workspace.progress().is_finished:
                if sources.teacher:
                    documents = sources.teacher.teach(documents, workers, workspace.folder)
                    config = replace(config, rows=len(documents))
                trainer.fit(config, workers, documents, held_out)
            done = workspace.progress()
            workspace.check_is(identity)
            _check_destination(model, options.overwrite, was_publishing=before.is_finished)
            _publish(workspace, done, model)
    workspace.delete()

    if done.step < config.steps:
        log.info("Stopping early, after %d epochs with no gain", settings.training.patience)
    epoch_seconds = done.seconds / done.step * config.epoch_steps
    return Trained(model, open_model(model).hash, done.best_f1, done.best_epoch, epoch_seconds)


def _check_destination(model: Location, overwrite: bool, was_publishing: bool) -> None:
    """Refuse a folder that holds other files, or a model that the user has not given up."""
    model.check_folder()
    files = [name for name in model.files() if not is_hidden(name)]
    is_half_published = was_publishing and set(files) < set(_FILES)
    if files and MANIFEST not in files and not is_half_published:
        raise InputError(f"{model} is not a model, and holds {files[0]}; give a new folder")
    if MANIFEST in files and not overwrite:
        raise InputError(f"{model} already holds a model; give a new folder, or --overwrite")


def _card_facts(
    sources: Sources, start: Extractor, options: Options, settings: TrainSettings, rows: int
) -> dict[str, str]:
    """Return the lines of the model's card that are known before training."""
    training, validation, teacher = sources.training, sources.validation, sources.teacher
    is_held_out = validation.location is training.location
    layers = start.network.encoder.config.num_hidden_layers
    facts = {
        "Encoder": f"{sources.origin_name}, {layers} layers",
        "Recipe": options.recipe,
        "Training settings": str(settings.training),
        "Training data": f"{training.location.name}, {rows} rows",
        "Validation data": f"{'held out' if is_held_out else validation.location.name}, "
        f"{len(validation.documents)} rows",
    }
    if teacher:
        facts["Teacher"] = f"ecre model {teacher.hash}, {len(teacher.featurized)} unlabelled rows"
    return facts


@contextmanager
def _holding(workspace: Workspace, model: Location) -> Iterator[None]:
    """Keep other runs out of the workspace. After a failure, keep it only if it can resume."""
    check_shared([], workspace.folder)
    lease.check_free(workspace.lease, model)
    with lease.held(workspace.lease):
        try:
            yield
        except BaseException:
            progress = workspace.progress()
            if progress.step:
                log.warning("The same command resumes after step %d", progress.step)
            else:
                workspace.delete()
            if progress.best_epoch:
                log.warning("The best model so far is kept in %s", workspace.best(progress))
            raise


def _publish(workspace: Workspace, progress: Progress, model: Location) -> None:
    """Copy the best epoch and move the copy, so that `model` changes in a moment."""
    best, draft = workspace.best(progress), workspace.folder / "final"
    for name in _FILES:
        (draft / name).write((best / name).read())
    for name in _FILES:
        (draft / name).move_to(model / name)
    publish_logs(workspace.folder, model)
