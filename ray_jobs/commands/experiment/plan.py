"""From a table's rows to their runs.

Data, models and scores are stored under a hash of all that they depend on. So tables share the runs
that they have in common, and a run with other settings is never taken for this one.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from ecre_models.errors import InputError
from ecre_models.tasks.abilities import candidate_modes_of, measures_of
from ecre_models.tasks.base import RESULTS_VERSION
from ecre_models.tasks.registry import TASKS
from ray_jobs.commands.experiment.table import ExperimentRow
from ray_jobs.commands.prepare.benchmark import Selection
from ray_jobs.commands.prepare.job import benchmark_named, prepare
from ray_jobs.config import Layer, check_choices
from ray_jobs.io.storage import Location
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.training.config import TrainSettings, train_settings


class Request(NamedTuple):
    """What the user asked of `ecre experiment`, apart from the table."""

    folder: Location
    copy: Location | None = None
    revisit: Location | None = None
    layers: Sequence[Layer] = ()
    only: Sequence[str] = ()
    most_runs: int | None = None


@dataclass(frozen=True)
class ExperimentRun:
    """One training and one evaluation: a row of the table, on one fold with one seed."""

    row: str
    name: str
    task: str
    recipe: str
    layers: Sequence[Layer]
    compute: Compute
    data: Location
    model: Location
    part: str
    candidates: str | None
    measures: list[str]
    scores: Location
    changes: Mapping[str, object]
    """The settings in which the user departs from the table."""


def chosen_rows(rows: Mapping[str, ExperimentRow], request: Request) -> dict[str, ExperimentRow]:
    """Return the rows that `--only` selects, or all of them."""
    if unknown := [name for name in request.only if name not in rows]:
        raise InputError(f"there is no row {unknown[0]!r}; choose from {', '.join(rows)}")
    chosen = {name: row for name, row in rows.items() if name in (request.only or rows)}
    for name, row in chosen.items():
        if row.revisit and not request.revisit:
            raise InputError(f"the row {name!r} needs --revisit; or choose others, with --only")
    return chosen


def selections_and_seeds(
    row: ExperimentRow, revisit: Location | None = None
) -> list[tuple[Selection, int]]:
    """Return the data and the seed of each of a row's runs."""
    parts = [Selection(fold=n) for n in row.folds] + [Selection(split=n) for n in row.splits]
    if not parts:
        parts = [Selection(revisit=revisit if row.revisit else None)]
    return list(product(parts, row.seeds))


def plan(
    rows: Mapping[str, ExperimentRow], metrics: Sequence[str], request: Request
) -> list[ExperimentRun]:
    """Return the runs of some rows, after checking their settings and preparing their data."""
    prepared: dict[str, str] = {}
    return [
        run for name, row in rows.items() for run in _runs(name, row, metrics, request, prepared)
    ]


def _runs(
    name: str,
    row: ExperimentRow,
    metrics: Sequence[str],
    request: Request,
    prepared: dict[str, str],
) -> list[ExperimentRun]:
    task, runs = TASKS[benchmark_named(row.dataset).task], []
    measures = [metric for metric in metrics if metric in measures_of(task)]
    for selection, seed in islice(selections_and_seeds(row, request.revisit), request.most_runs):
        own = [Layer(f"row {name}", row.settings), Layer("seeds", {"training": {"seed": seed}})]
        layers = [*own, *request.layers]
        settings = train_settings(task, row.recipe, layers)
        if settings.training.seed != seed:
            raise InputError("`training.seed` would make every run the same; set `seeds` in CONFIG")
        modes = [row.candidates] if row.candidates else []
        check_choices(task.name, "candidates:", modes, candidate_modes_of(task, settings.method))
        given, usual = (
            _model_settings(settings),
            _model_settings(train_settings(task, row.recipe, own)),
        )
        data_name = _data_name(row.dataset, selection)
        data = request.folder / "data" / data_name
        if data_name not in prepared:
            prepared[data_name] = _prepared(row.dataset, data, request.copy, selection)
        training = _hash([prepared[data_name], settings.compute.precision, sorted(given.items())])
        model = f"{data_name}-{training}"
        scoring = _hash([row.part, row.candidates, measures])
        runs.append(
            ExperimentRun(
                row=name,
                name=f"{name}, {data_name}, seed {settings.training.seed}",
                task=task.name,
                recipe=row.recipe,
                layers=layers,
                compute=settings.compute,
                data=data,
                model=request.folder / "models" / model,
                part=row.part,
                candidates=row.candidates,
                measures=measures,
                scores=request.folder / "scores" / f"{model}-{scoring}.json",
                changes={key: value for key, value in given.items() if value != usual[key]},
            )
        )
    return runs


def _prepared(dataset: str, folder: Location, copy: Location | None, selection: Selection) -> str:
    """Prepare a dataset and return its digest. A copy with other rows than before is refused."""
    files = [folder / f"{part}.parquet" for part in ("train", "valid", "test")]
    if copy or not all(file.exists() for file in files):
        prepare(dataset, folder, copy, selection)
    return hashlib.sha256(b"".join(file.read() for file in files)).hexdigest()


def _data_name(dataset: str, selection: Selection) -> str:
    numbers = [f"{key}{n}" for key, n in selection._asdict().items() if isinstance(n, int)]
    name = "-".join([dataset, *numbers])
    return f"{name}-revisit" if selection.revisit else name


def _model_settings(settings: TrainSettings) -> dict[str, object]:
    """Return the settings that a trained model depends on, by their dotted names."""
    sections = settings.model_dump(mode="json", include={"encoder", "training", "method"})
    return {f"{name}.{key}": value for name, own in sections.items() for key, value in own.items()}


def _hash(values: object) -> str:
    return hashlib.sha256(repr((RESULTS_VERSION, values)).encode()).hexdigest()[:12]
