"""Text in, results out: the two extractors, with no Ray and no storage."""

from __future__ import annotations

import os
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
    from ecre_models.checkpoint.folder import Checkpoint
    from ecre_models.checkpoint.sources import reader
    from ecre_models.extractor import Extractor
    from ecre_models.nn.hardware import Hardware

    name = model if isinstance(model, str) else os.path.abspath(model)
    return Extractor.load(Checkpoint(name, reader(name)), Hardware.choose())
