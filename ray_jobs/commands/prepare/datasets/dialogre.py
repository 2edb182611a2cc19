"""DialogRE: relations in dialogues."""

import json
from functools import partial
from typing import Any

import pyarrow as pa

from ray_jobs.commands.prepare.benchmark import (
    FILES,
    NAMES,
    STRINGS,
    Benchmark,
    BenchmarkFiles,
    BenchmarkRow,
    Selection,
)
from ray_jobs.commands.prepare.repository import Repository


def _parts(
    folder: str, files: BenchmarkFiles, selection: Selection
) -> dict[str, list[BenchmarkRow]]:
    return {
        part: files.rows(f"{folder}/{name}.json", partial(_rows, name))
        for part, name in FILES.items()
    }


def _rows(name: str, content: bytes) -> list[BenchmarkRow]:
    return [
        {
            "id": f"{name}-{number}",
            "turns": turns,
            "entity_pairs": [{"subject": pair["x"], "object": pair["y"]} for pair in pairs],
            "relations": [_relation(pair) for pair in pairs],
        }
        for number, (turns, pairs) in enumerate(json.loads(content))
    ]


def _relation(pair: dict[str, Any]) -> BenchmarkRow:
    triggers = dict(zip(pair["r"], pair["t"], strict=True))
    triggers.pop("unanswerable", None)
    return {
        "subject": pair["x"],
        "object": pair["y"],
        "labels": list(triggers),
        "triggers": list(triggers.values()),
    }


_COMMIT = "b23e6cd7d811a68cf0aafa40e299143b857964e2"
DIALOGRE_V1, DIALOGRE_EN, DIALOGRE_ZH = (
    Benchmark(
        "relations",
        Repository("nlpdata/dialogre", _COMMIT, "dialogre.sha256"),
        "DialogRE was labelled by Yu et al. (2020). It is for non-commercial research only.",
        partial(_parts, folder),
        pa.schema(
            {
                "id": pa.string(),
                "turns": STRINGS,
                "entity_pairs": pa.list_(pa.struct(NAMES)),
                "relations": pa.list_(pa.struct(NAMES | {"labels": STRINGS, "triggers": STRINGS})),
            }
        ),
    )
    for folder in ("data", "data_v2/en/data", "data_v2/cn/data")
)
