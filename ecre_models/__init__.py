"""The extraction models, which turn text into results. They need no Ray and no storage."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from ecre_models.errors import InputError

if TYPE_CHECKING:
    from ecre_models.extractor import Extractor

__all__ = ["InputError", "load"]


def load(model: str | PathLike[str]) -> Extractor:
    """Open a model made by `ecre train`, on a GPU if there is one.

    `model` is its folder, the folder's http(s) address, or a Hugging Face id.
    """
    from ecre_models.checkpoint.sources import model_address, open_checkpoint
    from ecre_models.extractor import Extractor
    from ecre_models.nn.hardware import Hardware

    return Extractor.load(open_checkpoint(model_address(model)), Hardware.choose())
