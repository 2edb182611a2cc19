"""Start training from a trained model, which may have to learn new labels."""

from collections.abc import Sequence

import safetensors.torch
import torch

from ecre_models.checkpoint.folder import ENCODER_CONFIG, WEIGHTS, Checkpoint
from ecre_models.config import EncoderSettings, Settings
from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.extractor import Extractor
from ecre_models.nn.encoder.families import keep_layers, set_dropout, stored_config
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.training.pretrained import check_vocabulary, manifest_for


def continued(
    trained: Checkpoint,
    documents: Sequence[Document],
    method: Settings,
    labels: list[str],
    settings: EncoderSettings,
    seed: int,
) -> Extractor:
    """Return a model that has every weight of a trained one, to be trained on new documents.

    The weights of a new label or a new layer are initialized as in any training.
    """
    torch.manual_seed(seed)
    old, tokenizer = trained.manifest, trained.task().tokenizer
    check_vocabulary(trained.location, tokenizer, documents)
    config = stored_config(trained.file(ENCODER_CONFIG))
    set_dropout(config, settings)
    encoder = Encoder(config)
    manifest = manifest_for(trained.task_type, documents, method, labels, settings, encoder)
    scripts = sorted({*old.scripts, *manifest.scripts})
    task = trained.task_type(manifest.model_copy(update={"scripts": scripts}), tokenizer)
    network = task.network(encoder)

    weights = network.state_dict()
    for name, learned in safetensors.torch.load(trained.file(WEIGHTS)).items():
        if name in weights and name.startswith(f"{network.label_layer}."):
            weights[name][[labels.index(label) for label in old.labels]] = learned
        elif name.startswith(network.growing_layers) and len(weights.get(name, ())) > len(learned):
            weights[name][: len(learned)] = learned
        elif name in weights and weights[name].shape == learned.shape:
            weights[name].copy_(learned)
        else:
            raise InputError(
                f"with these `method` settings, {trained.location} would lose what it has learned "
                f"in `{name}`; leave them as they are, or train without --init"
            )
    return Extractor(task, network, Hardware.choose("cpu"))


def student_of(
    teacher: Checkpoint,
    documents: Sequence[Document],
    labels: list[str],
    settings: EncoderSettings,
    seed: int,
) -> Extractor:
    """Return a student, which has the teacher's heads on the teacher's first layers.

    It has a quarter of the layers, unless `settings.layers` is set.
    """
    known = teacher.manifest.labels
    if unknown := [label for label in labels if label not in known]:
        raise InputError(
            f"{teacher.location} cannot teach the label {unknown[0]!r}, which it does not know; "
            "first train it on these rows, with --init"
        )
    student = continued(teacher, documents, teacher.task().method, known, settings, seed)
    encoder = student.network.encoder
    layers = settings.layers or max(len(encoder.stack) // 4, 1)
    keep_layers(encoder.config, layers, teacher.location)
    del encoder.stack[layers:]
    return student
