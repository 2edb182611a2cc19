"""The driver: check everything, run Ray Train or resume it, and publish the best epoch."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from ecre_models.checkpoint.folder import CARD, MANIFEST, MODEL_FILES, Checkpoint
from ecre_models.config import Settings
from ecre_models.errors import InputError, Skipped
from ecre_models.tasks.base import AnyTask
from ecre_models.training.pretrained import default_encoder
from ray_jobs.config import Layer
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location, is_hidden, open_model
from ray_jobs.ledger import lease
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources import workers
from ray_jobs.runtime.sharing import check_shared
from ray_jobs.training import trainer
from ray_jobs.training.config import TrainSettings, train_settings
from ray_jobs.training.setup.holdout import hold_out
from ray_jobs.training.setup.initial_model import starting_model
from ray_jobs.training.setup.teacher import Teacher
from ray_jobs.training.tensorboard import publish_logs
from ray_jobs.training.worker.loop import LoopConfig
from ray_jobs.training.worker.validation import validation_rows
from ray_jobs.training.workspace import Identity, Workspace

log = logging.getLogger(__name__)
_FILES = (CARD, *MODEL_FILES, MANIFEST)


@dataclass(frozen=True)
class Options:
    recipe: str = "default"
    layers: Sequence[Layer] = ()
    init: Location | None = None
    overwrite: bool = False
    restart: bool = False
    teacher: Location | None = None
    unlabelled: Location | None = None

    def __post_init__(self) -> None:
        if self.teacher and self.init:
            raise InputError("a student starts from its teacher; give --teacher or --init")
        if self.unlabelled and not self.teacher:
            raise InputError("only a teacher can use --unlabelled rows; give --teacher too")


@dataclass(frozen=True)
class Trained:
    location: Location
    hash: str
    f1: float
    epoch: int
    epoch_seconds: float
    """Of a whole epoch's steps, without validation and checkpoints."""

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
    is_taught = options.teacher is not None
    init = open_model(source) if (source := options.teacher or options.init) else None
    settings = train_settings(task, options.recipe, options.layers, init, is_teacher=is_taught)
    workspace = Workspace(model)
    model.check_folder()
    lease.check_free(workspace.lease, model)
    stored = workspace.progress()
    _check_destination(model, options.overwrite, was_publishing=stored.is_finished)
    if not cluster.has_cluster():
        workers.check_fits_here(settings.compute)
    training = Labelled.read(train_data, task)
    if valid_data:
        validation = Labelled.read(valid_data, task)
    else:
        gold = training.prepare(partial(task.gold, settings.method))
        training, validation = hold_out(training, gold)
    origin = init or settings.encoder.name or default_encoder(training.documents)
    teacher = None
    if init and options.teacher:
        teacher = Teacher.prepare(
            options.teacher, init, options.unlabelled, settings.unlabelled_rows
        )
    identity = _identity(training, validation, origin, teacher, settings)
    if is_resumed := stored.step and not options.restart:
        _check_same(workspace, identity)

    start = starting_model(task, training, origin, settings, is_teacher=is_taught)
    prepared = training.prepare(start.task.training_document)
    examples = [one for one in prepared if not isinstance(one, Skipped)]
    held_out = validation_rows(start.task, validation)
    layers = start.network.encoder.config.num_hidden_layers
    if (settings.training.frozen_layers or 0) > layers:
        raise InputError(f"`training.frozen_layers`: the encoder has only {layers} layers")
    terms = [settings.terms or training.terms() or "Not stated.", *(init.terms() if init else [])]
    facts = {
        "Encoder": f"{identity['starting model']}, {layers} layers",
        "Recipe": options.recipe,
        "Training settings": str(settings.training),
        "Training data": f"{train_data.name}, {len(examples)} rows",
        "Validation data": f"{valid_data.name if valid_data else 'held out'}, "
        f"{len(validation.documents)} rows",
    }
    if teacher:
        facts["Teacher"] = f"ecre model {teacher.hash}, {len(teacher.featurized)} unlabelled rows"

    config_for = partial(
        LoopConfig, workspace, settings.training, settings.checkpoint_seconds, facts=facts
    )
    with cluster.connect():
        team = trainer.gather(settings.compute, settings.training.batch_size)
        check_shared([], workspace.folder)
        lease.check_free(workspace.lease, model)
        with lease.held(workspace.lease):
            try:
                if not is_resumed:
                    manifest = start.task.manifest.model_copy(update={"terms": terms})
                    workspace.begin(identity, start.files(manifest))
                del start
                if not workspace.progress().is_finished:
                    if teacher:
                        examples = teacher.teach(examples, team, workspace.folder)
                    trainer.fit(config_for(len(examples)), team, examples, held_out)
                done = workspace.progress()
                _check_same(workspace, identity)
                _check_destination(model, options.overwrite, was_publishing=stored.is_finished)
                _publish(workspace.best(done), workspace.folder / "final", model)
                publish_logs(workspace.folder, model)
            except BaseException:
                _keep_only_a_checkpoint(workspace)
                raise
    workspace.delete()
    config = config_for(len(examples))
    if done.step < config.steps:
        log.info("Stopping early, after %d epochs with no gain", settings.training.patience)
    epoch_seconds = done.seconds / done.step * config.epoch_steps
    return Trained(model, open_model(model).hash, done.best_f1, done.best_epoch, epoch_seconds)


def _check_destination(model: Location, overwrite: bool, was_publishing: bool) -> None:
    model.check_folder()
    files = [name for name in model.files() if not is_hidden(name)]
    is_half_published = was_publishing and set(files) < set(_FILES)
    if files and MANIFEST not in files and not is_half_published:
        raise InputError(f"{model} is not a model, and holds {files[0]}; give a new folder")
    if MANIFEST in files and not overwrite:
        raise InputError(f"{model} already holds a model; give a new folder, or --overwrite")


def _identity(
    training: Labelled,
    validation: Labelled,
    origin: str | Checkpoint,
    teacher: Teacher | None,
    settings: TrainSettings,
) -> Identity:
    """All that the result depends on. The workers are not among it."""
    sections: list[Settings] = [settings.encoder, settings.training, settings.method]
    return {
        "training data": _digest(row.model_dump_json() for row in training.documents),
        "validation data": _digest(row.model_dump_json() for row in validation.documents),
        "starting model": origin if isinstance(origin, str) else f"ecre model {origin.hash}",
        "teaching": _digest(map(repr, teacher.rows)) if teacher else "",
        "settings": _digest(section.model_dump_json() for section in sections),
        "release": version("ecre"),
    }


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def _check_same(workspace: Workspace, identity: Identity) -> None:
    stored = workspace.identity()
    if changed := [name for name in identity if identity[name] != stored.get(name, "")]:
        raise InputError(
            f"{workspace.folder} holds an interrupted run, which differs in its {changed[0]}; "
            "repeat its command to resume it, or give --restart to discard it"
        )


def _publish(checkpoint: Location, draft: Location, model: Location) -> None:
    """Copy first, so that the checkpoint stays whole and MODEL changes in a moment."""
    for name in _FILES:
        (draft / name).write((checkpoint / name).read())
    for name in _FILES:
        (draft / name).move_to(model / name)


def _keep_only_a_checkpoint(workspace: Workspace) -> None:
    progress = workspace.progress()
    if not progress.step:
        workspace.delete()
        return
    log.warning("The same command resumes after step %d", progress.step)
    if progress.best_epoch:
        log.warning("The best model so far is kept in %s", workspace.best(progress))
