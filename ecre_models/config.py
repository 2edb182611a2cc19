"""The settings that every task shares."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

Share = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "bf16", "fp16", "fp32", "int8", "fp8"]
QUANTIZED_PRECISIONS = {"int8": "cpu", "fp8": "gpu"}
"""The precisions that serve only for inference, and the one kind of device that runs each."""


class Settings(BaseModel):
    """The base class of all settings, which are immutable and refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EncoderSettings(Settings):
    """The `encoder` settings, which choose the pretrained encoder and its dropout."""

    name: str | None = None
    """This is a hub id or a folder. The default is the bert-base for the data's language."""

    tokenizer: str | None = None
    """An encoder that was published without its tokenizer needs one from this hub id or folder."""

    layers: PositiveInt | None = None
    """Keep only this many of the first layers."""

    max_tokens: int = Field(default=512, ge=128)
    dropout: Share = 0.1
    attention_dropout: Share = 0.0
    """It is off by default, because the fused attention kernels do not support it."""


class TrainingSettings(Settings):
    """The `training` settings, which control the optimizer and the length of training."""

    epochs: PositiveFloat = 10
    batch_size: PositiveInt = 6
    """The number of documents in one step, over all workers."""

    learning_rate: PositiveFloat | None = None
    """The default is 5e-5 for a base-size encoder, and more for a smaller one."""

    head_learning_rate: PositiveFloat | None = 1e-3
    """The rate for the layers that are not pretrained. If it is null, they use `learning_rate`."""

    frozen_layers: NonNegativeInt | None = None
    """Keep the encoder's embeddings, and this many of its lowest layers, as they are."""

    weight_decay: Share = 0.01
    warmup: Share = 0.1
    patience: PositiveInt = 4
    """Stop after this many epochs with no better validation F1."""

    seed: NonNegativeInt = 0
