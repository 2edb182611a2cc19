"""ECPE: emotion-cause pairs in Chinese news."""

import json

import pyarrow as pa

from ecre_models.errors import InputError
from ray_jobs.commands.prepare.benchmark import (
    PAIRS,
    Benchmark,
    BenchmarkFiles,
    BenchmarkRow,
    Selection,
)
from ray_jobs.commands.prepare.repository import Repository

_FOLDS = range(1, 11)


def _parts(files: BenchmarkFiles, selection: Selection) -> dict[str, list[BenchmarkRow]]:
    return {
        part: [row for path in paths for row in files.rows(path, _rows)]
        for part, paths in _files(selection.fold, selection.split).items()
    }


def _files(fold: int | None, split: int | None) -> dict[str, list[str]]:
    if fold is None and split in (None, 1, 2):
        parts = ("train", "valid", "test")
        return {part: [f"data/split20/fold{split or 1}_{part}.json"] for part in parts}
    if split is not None or fold is None or fold not in _FOLDS:
        raise InputError("ecpe takes either --fold 1 to 10, or --split 1 or 2")
    valid = fold % len(_FOLDS) + 1
    folds = {
        "train": [n for n in _FOLDS if n not in (fold, valid)],
        "valid": [valid],
        "test": [fold],
    }
    return {part: [f"data/split10/fold{n}_test.json" for n in ns] for part, ns in folds.items()}


def _rows(content: bytes) -> list[BenchmarkRow]:
    return [
        {
            "id": document["doc_id"],
            "clauses": [clause["clause"] for clause in document["clauses"]],
            "pairs": [
                {"emotion": emotion - 1, "cause": cause - 1, "category": category}
                for emotion, cause in dict.fromkeys(map(tuple, document["pairs"]))
                for category in _categories(document["clauses"][emotion - 1])
            ],
        }
        for document in json.loads(content)
    ]


def _categories(clause: dict[str, str]) -> list[str | None]:
    """Return a clause's emotion categories. A few clauses have two, as in `anger&sadness`."""
    return [None if name == "null" else name for name in clause["emotion_category"].split("&")]


ECPE = Benchmark(
    "emotion-cause",
    Repository("zhoucz97/ECPE-MM-R", "1f6698116e9222e24816297b1c9f80c4bf5112f9", "ecpe.sha256"),
    "ECPE was labelled by Gui et al. (2016) and Xia and Ding (2019). It states no terms of use.",
    _parts,
    pa.schema({"id": pa.string(), "clauses": pa.list_(pa.string()), "pairs": PAIRS}),
    options=("fold", "split"),
)
