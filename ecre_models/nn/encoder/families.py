"""The families of encoder that ecre can run, and what they differ in."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from ecre_models.config import EncoderSettings
from ecre_models.errors import InputError


@dataclass(frozen=True)
class Family:
    """The names and options in which one family of encoders differs. The defaults are BERT's."""

    title: str
    layers: str = "encoder.layer"
    dropout: str = "hidden_dropout_prob"
    attention_dropout: str = "attention_probs_dropout_prob"
    options: Mapping[str, Any] = field(default_factory=lambda: {"add_pooling_layer": False})
    counts_from_padding: bool = False
    """Whether the first position is the one after the padding token's id."""


_FAMILIES = {
    "bert": Family("BERT"),
    "roberta": Family("RoBERTa", counts_from_padding=True),
    "xlm-roberta": Family("XLM-R", counts_from_padding=True),
    "modernbert": Family("ModernBERT", "layers", "mlp_dropout", "attention_dropout", options={}),
}


def family_of(model_type: str, name: str = "the encoder") -> Family:
    """Return the family of a transformers model type, or raise an `InputError` if it has none."""
    if model_type not in _FAMILIES:
        *others, last = (family.title for family in _FAMILIES.values())
        raise InputError(
            f"{name} is a {model_type} model; choose a {', '.join(others)} or {last} encoder"
        )
    return _FAMILIES[model_type]


def stored_config(content: bytes) -> PreTrainedConfig:
    """Return the encoder's configuration from the content of a model's `config.json`."""
    config: PreTrainedConfig = AutoConfig.for_model(**json.loads(content))
    return config


def set_dropout(config: PreTrainedConfig, settings: EncoderSettings) -> None:
    """Set the dropout rates in a configuration, under the names that its family uses."""
    family = family_of(config.model_type)
    config.update(
        {family.dropout: settings.dropout, family.attention_dropout: settings.attention_dropout}
    )


def keep_layers(config: PreTrainedConfig, count: int, name: str) -> None:
    """Cut the configuration of the encoder called `name` down to its first `count` layers."""
    if count > config.num_hidden_layers:
        raise InputError(f"`encoder.layers`: {name} has only {config.num_hidden_layers} layers")
    config.num_hidden_layers = count
    if kinds := getattr(config, "layer_types", None):
        config.update({"layer_types": kinds[:count]})
