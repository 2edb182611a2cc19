"""The jobs as functions. They raise `InputError` where a command exits 2, and `RunFailed` for 1."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from ecre_models.tasks.registry import task_named
from ray_jobs.config import dotted_layers, resolve
from ray_jobs.errors import RunFailed
from ray_jobs.extraction import job
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.extraction.step import ExtractStep
from ray_jobs.io.listing.files import parse_input, parse_inputs, parse_optional_input
from ray_jobs.io.storage import Location, open_model
from ray_jobs.runtime.progress import show_progress
from ray_jobs.runtime.resources.compute import Compute

if TYPE_CHECKING:
    from ecre_models.extractor import Extractor
    from ray_jobs.training.job import Trained

__all__ = ["ExtractStep", "RunFailed", "extract", "load", "train"]
Path = str | PathLike[str]


def train(
    task: str,
    data: Path,
    model: Path,
    *,
    valid: Path | None = None,
    recipe: str = "default",
    init: Path | None = None,
    teacher: Path | None = None,
    unlabelled: Path | None = None,
    overwrite: bool = False,
    restart: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Trained:
    """As `ecre train`. `settings` is like `{"training.epochs": 3}`, or nested."""
    from ray_jobs.training import job

    _speak_up()
    start, master = (Location.of_model(name) if name else None for name in (init, teacher))
    layers, corpus = dotted_layers("settings", settings or {}), parse_optional_input(unlabelled)
    options = job.Options(recipe, layers, start, overwrite, restart, master, corpus)
    paths = parse_input(data), parse_optional_input(valid), Location.parse(model)
    return job.train(task_named(task), *paths, options)


def extract(
    corpus: Path | Sequence[Path],
    output: Path,
    models: Path | Sequence[Path],
    *,
    dry_run: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Summary:
    """As `ecre extract`. `settings` is like `{"columns.text": "body"}`, or nested."""
    _speak_up()
    resolved = resolve(ExtractSettings, dotted_layers("settings", settings or {}))
    inputs = parse_inputs([fspath(path) for path in _several(corpus)])
    locations = [Location.of_model(model) for model in _several(models)]
    return job.extract(inputs, Location.parse(output), locations, resolved, dry_run=dry_run)


def load(model: Path, *, settings: Mapping[str, Any] | None = None) -> Extractor:
    """As `ecre_models.load`, and from any fsspec URL. `settings` are those under `compute`."""
    from ecre_models.extractor import Extractor

    compute = resolve(Compute, dotted_layers("settings", settings or {}))
    return Extractor.load(open_model(Location.of_model(model)), compute.claim())


def _several(paths: Path | Sequence[Path]) -> Sequence[Path]:
    return [paths] if isinstance(paths, str | PathLike) else paths


def _speak_up() -> None:
    """Unless the caller has set logging up."""
    if not logging.getLogger("ray_jobs").hasHandlers():
        show_progress()
