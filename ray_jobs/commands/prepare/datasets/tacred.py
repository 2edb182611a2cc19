"""TACRED: the relation between two entities of a sentence. It is licensed, and never downloaded."""

import json
from functools import partial
from itertools import accumulate

from ecre_models.errors import InputError
from ray_jobs.commands.prepare.benchmark import (
    FILES,
    SENTENCES,
    Benchmark,
    BenchmarkFiles,
    BenchmarkRow,
    Selection,
    explain_format_errors,
    pair_with_offsets,
)
from ray_jobs.io.storage import Location

_ROLES = "subj", "obj"
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


def _parts(files: BenchmarkFiles, selection: Selection) -> dict[str, list[BenchmarkRow]]:
    if files.copy is None:
        raise InputError("TACRED is licensed by the LDC (LDC2018T24); give your copy with --from")
    parts = {}
    for part, name in FILES.items():
        patch = _patch(selection.revisit, name) if selection.revisit and part != "train" else {}
        path = _find(files.copy, f"{name}.json", ["data/json/", "dataset/tacred/", ""])
        parts[part] = files.rows(path, partial(_rows, patch))
        if absent := patch.keys() - {row["id"] for row in parts[part]}:
            raise InputError(
                f"{files.copy}/{path} lacks {len(absent)} of the rows that Revisit corrects; "
                "give the whole of TACRED, as the LDC ships it"
            )
    return parts


def _find(folder: Location, name: str, places: list[str]) -> str:
    for place in places:
        if (folder / f"{place}{name}").is_file():
            return f"{place}{name}"
    raise InputError(f"there is no {name} in {folder}, or in its {places[0]}; check the path")


def _patch(folder: Location, name: str) -> dict[str, str]:
    file = folder / _find(folder, f"{name}_patch.json", ["patch/", ""])
    with explain_format_errors(str(file)):
        return {row["id"]: row["relation"] for row in json.loads(file.read())}


def _rows(patch: dict[str, str], content: bytes) -> list[BenchmarkRow]:
    rows = []
    for row in json.loads(content):
        words = [_BRACKETS.get(token, token) for token in row["token"]]
        starts = [0, *accumulate(len(word) + 1 for word in words)]
        spans = [(starts[row[f"{a}_start"]], starts[row[f"{a}_end"] + 1] - 1) for a in _ROLES]
        text, label = " ".join(words), patch.get(row["id"], row["relation"])
        pair = pair_with_offsets(text, *spans)
        relation = pair | {"labels": [] if label == "no_relation" else [label]}
        rows.append(
            {"id": row["id"], "text": text, "entity_pairs": [pair], "relations": [relation]}
        )
    return rows


TACRED = Benchmark(
    "relations",
    None,
    "TACRED was labelled by Zhang et al. (2017), and Revisit by Alt et al. (2020). It is under the "
    "LDC's licence.",
    _parts,
    SENTENCES,
    options=("revisit",),
    advice="Train with `--set method.sentences=true`.",
)
