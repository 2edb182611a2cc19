"""Everything about Ray, Arrow and storage: the `ecre` command, and the same jobs from Python."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["ExtractStep", "RunFailed", "extract", "load", "train"]

if TYPE_CHECKING:
    from ray_jobs.api import ExtractStep, RunFailed, extract, load, train
else:

    def __getattr__(name):
        """Import a name on first use, so that `ecre --help` does not wait for Ray."""
        if name not in __all__:
            raise AttributeError(f"ray_jobs has no {name!r}")
        return getattr(import_module("ray_jobs.api"), name)
