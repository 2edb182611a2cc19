"""The settings that every task shares."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

Share = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "bf16", "fp16", "fp32", "int8", "fp8"]
QUANTIZED_PRECISIONS = {"int8": "cpu", "fp8": "gpu"}
"""The precisions that serve only for inference, and the one kind of device that runs each."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EncoderSettings(Settings):
    name: str | None = None
    """A hub id or a folder. By default, the bert-base for the data's language."""

    tokenizer: str | None = None
    """A hub id or a folder, for an encoder that was published without its tokenizer's settings."""

    layers: PositiveInt | None = None
    """Keep only this many of the first layers."""

    max_tokens: int = Field(default=512, ge=128)
    dropout: Share = 0.1
    attention_dropout: Share = 0.0
    """Off by default, since the fused attention kernels do not have it."""


class TrainingSettings(Settings):
    epochs: PositiveFloat = 10
    batch_size: PositiveInt = 6
    """Documents in one step, over all workers."""

    learning_rate: PositiveFloat | None = None
    """By default 5e-5 for a base-size encoder, and more for a smaller one."""

    head_learning_rate: PositiveFloat | None = 1e-3
    """For the layers that are not pretrained. If null, `learning_rate`."""

    frozen_layers: NonNegativeInt | None = None
    """Keep the encoder's embeddings, and this many of its lowest layers, as they are."""

    weight_decay: Share = 0.01
    warmup: Share = 0.1
    patience: PositiveInt = 4
    """Stop after this many epochs with no better validation F1."""

    seed: NonNegativeInt = 0
