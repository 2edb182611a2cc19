"""The model that training starts from: a pretrained encoder with a new head, or a trained model."""

from tempfile import TemporaryDirectory

from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.errors import InputError
from ecre_models.extractor import Extractor
from ecre_models.tasks.base import AnyTask
from ecre_models.training.from_model import continued, student_of
from ecre_models.training.pretrained import untrained
from ray_jobs.io.storage import Location
from ray_jobs.training.config import TrainSettings
from ray_jobs.training.setup.sources import Sources


def starting_model(task: type[AnyTask], sources: Sources, settings: TrainSettings) -> Extractor:
    """Return the model that training starts from."""
    model = _build(task, sources, settings)
    layers = model.network.encoder.config.num_hidden_layers
    if (settings.training.frozen_layers or 0) > layers:
        raise InputError(f"`training.frozen_layers`: the encoder has only {layers} layers")
    return model


def _build(task: type[AnyTask], sources: Sources, settings: TrainSettings) -> Extractor:
    data, origin = sources.training, sources.origin
    known = origin.manifest.labels if isinstance(origin, Checkpoint) else []
    try:
        method, labels = task.infer_config(settings.method, data.documents, known)
    except InputError as error:
        raise InputError(f"{data.location}: {error}") from None
    seed = settings.training.seed
    if isinstance(origin, Checkpoint) and sources.teacher:
        return student_of(origin, data.documents, labels, settings.encoder, seed)
    if isinstance(origin, Checkpoint):
        return continued(origin, data.documents, method, labels, settings.encoder, seed)
    with TemporaryDirectory() as copy:
        if "://" in origin:
            remote = Location.parse(origin)
            for name in remote.files():
                (Location.parse(copy) / name).write((remote / name).read())
            origin = copy
        return untrained(task, data.documents, method, labels, origin, settings.encoder, seed)
