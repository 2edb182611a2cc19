"""Text in, results out: the two extractors, with no Ray and no storage."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from ecre_models.errors import InputError

if TYPE_CHECKING:
    from ecre_models.extractor import Extractor

__all__ = ["InputError", "load"]


def load(folder: str | PathLike[str]) -> Extractor:
    """Open a model made by `ecre train`, on a GPU if there is one."""
    from pathlib import Path

    from ecre_models.checkpoint import Checkpoint
    from ecre_models.extractor import Extractor
    from ecre_models.hardware import Hardware

    checkpoint = Checkpoint(str(folder), lambda name: Path(folder, name).read_bytes())
    return Extractor.load(checkpoint, Hardware.choose())
