"""Train both extractors on the sample, and apply them to a corpus that they have not seen."""

import json
import logging
import shlex
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from ecre_models.errors import InputError
from ecre_models.tasks.registry import TASKS
from ray_jobs.commands.demo.findings import describe
from ray_jobs.commands.report.output import write_report
from ray_jobs.config import Layer
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.job import extract
from ray_jobs.io import parquet
from ray_jobs.io.storage import Location
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources import workers
from ray_jobs.training.config import Options, train_settings
from ray_jobs.training.job import train

log = logging.getLogger(__name__)
_SAMPLE = Location.parse(Path(__file__).with_name("sample"))
_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_TERMS = {"terms": "ecre's sample: model-written and model-labelled, under Apache-2.0."}
_SETTINGS = {
    "emotion-cause": {
        "encoder": {"name": _ENCODER},
        "training": {"epochs": 6, "batch_size": 8, "frozen_layers": 3},
    },
    # Which relation holds is learned at once, and its direction only after some seven epochs.
    "relations": {
        "encoder": {"name": _ENCODER, "dropout": 0},
        "training": {"epochs": 11, "patience": 11, "batch_size": 8, "learning_rate": 3e-4},
    },
}


def demo(folder: Location, layers: Sequence[Layer]) -> str:
    """Run the demo in a folder, and return what to print. `layers` change both tasks' settings."""
    recipes = {task: [Layer("the demo", own | _TERMS), *layers] for task, own in _SETTINGS.items()}
    # Both tasks' settings are checked before anything starts. They have the same `compute`.
    checked = [train_settings(TASKS[task], "default", recipes[task]) for task in recipes]
    compute = checked[0].compute
    if not cluster.has_cluster():
        workers.check_fits_here(compute)
    _claim(folder)

    corpus, output = folder / "corpus", folder / "output"
    rows = [json.loads(line) for line in (_SAMPLE / "corpus.jsonl").read().splitlines()]
    models = {task: folder / "models" / task for task in recipes}
    with cluster.connect():
        for task, model in models.items():
            data, valid = _SAMPLE / task / "train.jsonl", _SAMPLE / task / "valid.jsonl"
            options = Options(layers=recipes[task], overwrite=True, restart=True)
            log.info("%s", train(TASKS[task], data, valid, model, options))
        (corpus / "sample.parquet").write(parquet.encode(pa.Table.from_pylist(rows)))
        settings = ExtractSettings(compute=compute, missing="keep", replace=True)
        log.info("%s", extract([corpus], output, list(models.values()), settings))

    page, texts = folder / "report.html", {row["id"]: row["text"] for row in rows}
    write_report(output, page)
    command = ["ecre", "extract", corpus, output]
    for model in models.values():
        command += ["--model", model]
    return (
        f"{describe(output, [TASKS[task] for task in models], texts)}\n\n"
        "These models only show the workflow. They learned from a few hundred short, model-written "
        "and model-labelled texts, and will often be wrong on yours.\n"
        f"The tables are in {output}. Add files to the corpus, and extract just those with:\n"
        f"  {shlex.join(map(str, command))}\n"
        f"To see the findings in their text, open {page}"
    )


def _claim(folder: Location) -> None:
    """Mark a folder as the demo's, so that the demo replaces only its own models and results."""
    folder.check_folder()
    mark = folder / ".ecre-demo"
    if not mark.exists():
        for name in ("models", "corpus", "output", "report.html"):
            if (folder / name).exists():
                raise InputError(f"{folder / name} is not the demo's; give the demo a new folder")
        mark.write(b"")
