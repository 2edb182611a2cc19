"""The jobs as Python functions, which the `ecre` command calls too.

They raise `InputError` where the command exits 2, and `RunFailed` where it exits 1.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from ecre_models.tasks.registry import task_named
from ray_jobs.config import Layer, dotted_layers, resolve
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
UserSettings = Mapping[str, Any] | list[Layer] | None
"""Settings by dotted or nested keys. The `ecre` command passes layers, which name their source."""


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
    settings: UserSettings = None,
) -> Trained:
    """Train a model, as `ecre train` does. `settings` is like `{"training.epochs": 3}`."""
    from ray_jobs.training import job
    from ray_jobs.training.config import Options

    _show_progress_by_default()
    options = Options(
        recipe=recipe,
        layers=_layers(settings),
        init=None if init is None else Location.of_model(init),
        overwrite=overwrite,
        restart=restart,
        teacher=None if teacher is None else Location.of_model(teacher),
        unlabelled=parse_optional_input(unlabelled),
    )
    train_data, valid_data = parse_input(data), parse_optional_input(valid)
    return job.train(task_named(task), train_data, valid_data, Location.parse(model), options)


def extract(
    corpus: Path | Sequence[Path],
    output: Path,
    models: Path | Sequence[Path],
    *,
    dry_run: bool = False,
    settings: UserSettings = None,
) -> Summary:
    """Apply models to a corpus, as `ecre extract` does. `settings` is like `{"limit": 100}`."""
    _show_progress_by_default()
    resolved = resolve(ExtractSettings, _layers(settings))
    inputs = parse_inputs([fspath(path) for path in _as_sequence(corpus)])
    locations = [Location.of_model(model) for model in _as_sequence(models)]
    return job.extract(inputs, Location.parse(output), locations, resolved, dry_run=dry_run)


def load(model: Path, *, settings: Mapping[str, Any] | None = None) -> Extractor:
    """Open a model as `ecre_models.load` does, but also from any fsspec URL.

    `settings` are those of the `compute` section, such as `{"precision": "int8"}`.
    """
    from ecre_models.extractor import Extractor

    compute = resolve(Compute, _layers(settings))
    return Extractor.load(open_model(Location.of_model(model)), compute.hardware())


def _layers(settings: UserSettings) -> list[Layer]:
    return settings if isinstance(settings, list) else dotted_layers("settings", settings or {})


def _as_sequence(paths: Path | Sequence[Path]) -> Sequence[Path]:
    return [paths] if isinstance(paths, str | PathLike) else paths


def _show_progress_by_default() -> None:
    """Show progress on standard error, unless the caller has set up logging."""
    if not logging.getLogger("ray_jobs").hasHandlers():
        show_progress()
