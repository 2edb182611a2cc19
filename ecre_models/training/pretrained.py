"""Choose a pretrained encoder for some training data, and put a new head on it."""

from collections.abc import Sequence

import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ecre_models.config import EncoderSettings, Settings
from ecre_models.data.records import Document
from ecre_models.errors import InputError
from ecre_models.extractor import Extractor
from ecre_models.manifest import Manifest
from ecre_models.nn.encoder.families import family_of, keep_layers, set_dropout
from ecre_models.nn.encoder.model import Encoder
from ecre_models.nn.hardware import Hardware
from ecre_models.tasks.base import AnyTask
from ecre_models.text.languages import Language, language_of, main_scripts, sample_of
from ecre_models.text.tokenizer import Tokenizer

DEFAULT_ENCODERS: dict[Language, str] = {
    "en": "google-bert/bert-base-uncased",
    "zh": "google-bert/bert-base-chinese",
    "other": "google-bert/bert-base-multilingual-cased",
}
MAX_UNKNOWN_TOKENS = 0.1


def default_encoder(documents: Sequence[Document]) -> str:
    """Return the hub id of the default encoder for the documents' language."""
    return DEFAULT_ENCODERS[language_of(documents)]


def untrained(
    task_type: type[AnyTask],
    documents: Sequence[Document],
    method: Settings,
    labels: list[str],
    name: str,
    settings: EncoderSettings,
    seed: int,
) -> Extractor:
    """Return the model that training starts from: a pretrained encoder with a new head."""
    torch.manual_seed(seed)
    tokenizer, encoder = _load_pretrained(name, settings, documents)
    manifest = manifest_for(task_type, documents, method, labels, settings, encoder)
    task = task_type(manifest, tokenizer)
    return Extractor(task, task.network(encoder), Hardware.choose("cpu"))


def manifest_for(
    task_type: type[AnyTask],
    documents: Sequence[Document],
    method: Settings,
    labels: list[str],
    settings: EncoderSettings,
    encoder: Encoder,
) -> Manifest:
    """Return the manifest of a new model, whose threshold training has yet to choose."""
    return Manifest(
        task=task_type.name,
        method=method.model_dump(mode="json"),
        labels=labels,
        threshold=0.5,
        max_tokens=min(settings.max_tokens, encoder.max_tokens),
        scripts=main_scripts(documents),
    )


def _load_pretrained(
    name: str, settings: EncoderSettings, documents: Sequence[Document]
) -> tuple[Tokenizer, Encoder]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        options = family_of(config.model_type, name).options
        keep_layers(config, settings.layers or config.num_hidden_layers, name)
        set_dropout(config, settings)
        source = AutoTokenizer.from_pretrained(settings.tokenizer or name, trust_remote_code=False)
        if len(source) > config.vocab_size:
            raise InputError(f"{name} has fewer tokens than the tokenizer; set `encoder.tokenizer`")
        tokenizer = Tokenizer.adapted(source.backend_tokenizer.to_str())
        check_vocabulary(name, tokenizer, documents)
        model = AutoModel.from_pretrained(name, config=config, dtype=torch.float32, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load the encoder {name} ({str(error).splitlines()[0]}). "
            "Give --encoder a Hugging Face id or a folder that transformers can open"
        ) from None
    config.name_or_path = ""
    encoder = Encoder(config)
    encoder.model.load_state_dict(model.state_dict())
    return tokenizer, encoder


def check_vocabulary(name: str, tokenizer: Tokenizer, documents: Sequence[Document]) -> None:
    """Raise an `InputError` if too many of the documents' tokens are unknown to a tokenizer."""
    ids = [token for text in sample_of(documents) for token in tokenizer.ids(text)]
    unknown = sum(token == tokenizer.unknown for token in ids)
    if unknown > MAX_UNKNOWN_TOKENS * len(ids):
        raise InputError(
            f"{name} does not know {unknown / len(ids):.0%} of the training data's tokens (the "
            f"limit is {MAX_UNKNOWN_TOKENS:.0%}). Give --encoder one for the data's language, "
            f"such as {default_encoder(documents)}"
        )
