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
from ray_jobs.commands.experiment.table import Row
from ray_jobs.commands.prepare.benchmark import Selection
from ray_jobs.commands.prepare.job import benchmark_named, prepare
from ray_jobs.config import Layer, check_choices
from ray_jobs.io.storage import Location
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.training.config import TrainSettings, train_settings


class Request(NamedTuple):
    folder: Location
    copy: Location | None = None
    revisit: Location | None = None
    layers: Sequence[Layer] = ()
    only: Sequence[str] = ()
    most_runs: int | None = None


@dataclass(frozen=True)
class Run:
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


def chosen_rows(rows: Mapping[str, Row], request: Request) -> dict[str, Row]:
    if unknown := [name for name in request.only if name not in rows]:
        raise InputError(f"there is no row {unknown[0]!r}; choose from {', '.join(rows)}")
    chosen = {name: row for name, row in rows.items() if name in (request.only or rows)}
    for name, row in chosen.items():
        if row.revisit and not request.revisit:
            raise InputError(f"the row {name!r} needs --revisit; or choose others, with --only")
    return chosen


def choices(row: Row, revisit: Location | None = None) -> list[tuple[Selection, int]]:
    """Each run's data and seed."""
    parts = [Selection(fold=n) for n in row.folds] + [Selection(split=n) for n in row.splits]
    return list(product(parts or [Selection(revisit=revisit if row.revisit else None)], row.seeds))


def plan(rows: Mapping[str, Row], figures: Sequence[str], request: Request) -> list[Run]:
    """Checks the rows' settings, and prepares their data."""
    prepared: dict[str, str] = {}
    return [run for item in rows.items() for run in _runs(*item, figures, request, prepared)]


def _runs(
    name: str, row: Row, figures: Sequence[str], request: Request, prepared: dict[str, str]
) -> list[Run]:
    task, runs = TASKS[benchmark_named(row.dataset).task], []
    measures = [figure for figure in figures if figure in measures_of(task)]
    for choice, seed in islice(choices(row, request.revisit), request.most_runs):
        own = [Layer(f"row {name}", row.settings), Layer("seeds", {"training": {"seed": seed}})]
        layers = [*own, *request.layers]
        settings = train_settings(task, row.recipe, layers)
        if settings.training.seed != seed:
            raise InputError("`training.seed` would make every run the same; set `seeds` in CONFIG")
        posed = [row.candidates] if row.candidates else []
        check_choices(task.name, "candidates:", posed, candidate_modes_of(task, settings.method))
        given, usual = _flat(settings), _flat(train_settings(task, row.recipe, own))
        label = _label(row.dataset, choice)
        data = request.folder / "data" / label
        if label not in prepared:
            prepared[label] = _prepared(row.dataset, data, request.copy, choice)
        model = (
            f"{label}-{_hash([prepared[label], settings.compute.precision, sorted(given.items())])}"
        )
        scoring = _hash([row.part, row.candidates, measures])
        runs.append(
            Run(
                row=name,
                name=f"{name}, {label}, seed {settings.training.seed}",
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


def _prepared(dataset: str, folder: Location, copy: Location | None, choice: Selection) -> str:
    """A digest of the files. A copy with other rows than an earlier run's is refused."""
    files = [folder / f"{part}.parquet" for part in ("train", "valid", "test")]
    if copy or not all(file.exists() for file in files):
        prepare(dataset, folder, copy, choice)
    return hashlib.sha256(b"".join(file.read() for file in files)).hexdigest()


def _label(dataset: str, choice: Selection) -> str:
    numbers = [f"{key}{n}" for key, n in choice._asdict().items() if isinstance(n, int)]
    return "-".join([dataset, *numbers, *["revisit"] * bool(choice.revisit)])


def _flat(settings: TrainSettings) -> dict[str, object]:
    """Those that a model depends on."""
    sections = settings.model_dump(mode="json", include={"encoder", "training", "method"})
    return {f"{name}.{key}": value for name, own in sections.items() for key, value in own.items()}


def _hash(values: object) -> str:
    return hashlib.sha256(repr((RESULTS_VERSION, values)).encode()).hexdigest()[:12]
