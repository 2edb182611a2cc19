"""DWIE: entities and their relations in English news, as a benchmark and for real use."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from ray_jobs.commands.prepare.benchmark import (
    NAMES,
    STRINGS,
    Benchmark,
    BenchmarkFiles,
    BenchmarkRow,
    Selection,
)
from ray_jobs.commands.prepare.repository import Repository
from ray_jobs.io.storage import in_parallel

_REPOSITORY = Repository(
    "Emvista/DWIE-FR", "6171524c7139d082e7c4304b284d843bd986df7b", "dwie.sha256"
)
_CREDIT = (
    "DWIE was labelled by Zaporojets et al. (2021), under GPL-3.0. Its text is Deutsche Welle's."
)
_TYPES = {
    "person": "person",
    "organization": "organization",
    "gpe0": "country",
    "location": "location",
    **dict.fromkeys(["gpe0-x", "gpe1-x", "gpe2-x", "loc-x"], "demonym"),
    "event": "event",
    "time": "time",
    "money": "money",
    "role": "role",
    "footer": "byline",
}
"""An entity has several of DWIE's tags. The first that is listed here gives its type."""

_NOT_NAMES = {"time", "money", "role", "byline"}
_PLAIN_LABELS = {
    **dict.fromkeys(["in0", "in1", "in2"], "located_in"),
    **dict.fromkeys(["based_in0", "based_in1", "based_in2"], "based_in"),
    **dict.fromkeys(["event_in", "event_in0", "event_in2"], "held_in"),
    "agent_of": "official_of",
    "appears_in": "competes_in",
    "head_of_gov": "head_of_government_of",
    "head_of_state": "head_of_state_of",
    "is_meeting": "meets",
    "player_of": "plays_for",
    "plays_in": "acts_in",
    "present_in0": "present_in",
    "publisher": "published_by",
    "sibling": "sibling_of",
    "vs": "competes_against",
    "won_vs": "defeated",
}


def _parts(
    revise: Callable[[BenchmarkRow], BenchmarkRow], files: BenchmarkFiles, selection: Selection
) -> dict[str, list[BenchmarkRow]]:
    """Return the benchmark's test articles, and every tenth of the others for validation."""
    is_test = {}

    def parse(content: bytes) -> list[BenchmarkRow]:
        article = json.loads(content)
        is_test[article["id"]] = "test" in article["tags"]
        return [revise(_row(article))]

    by_file = in_parallel(lambda path: files.rows(path, parse), _REPOSITORY.paths())
    rows = [row for own in by_file for row in own]
    others = [row for row in rows if not is_test[row["id"]]]
    return {
        "train": [row for n, row in enumerate(others) if n % 10],
        "valid": others[::10],
        "test": [row for row in rows if is_test[row["id"]]],
    }


def _row(article: dict[str, Any]) -> BenchmarkRow:
    """Return an article without the relations of the entities that its text does not mention."""
    types = {}
    for concept in article["concepts"]:
        tags = concept["tags"] or []
        own = (name for tag, name in _TYPES.items() if f"type::{tag}" in tags)
        types[concept["concept"]] = next(own, "other")
    mentions = [
        {"start": m["begin"], "end": m["end"], "type": types[m["concept"]], "entity": m["concept"]}
        for m in article["mentions"]
    ]
    triples = [(one["s"], one["o"], one["p"]) for one in article["relations"]]
    return _labelled(article["id"], article["content"], mentions, triples)


def _labelled(
    name: str, text: str, mentions: list[BenchmarkRow], triples: list[tuple[Any, Any, str]]
) -> BenchmarkRow:
    mentions = [mention | {"entity": str(mention["entity"])} for mention in mentions]
    mentioned = {mention["entity"] for mention in mentions}
    labels: dict[tuple[str, str], list[str]] = {}
    for subject, other, label in dict.fromkeys(triples):
        if {str(subject), str(other)} <= mentioned:
            labels.setdefault((str(subject), str(other)), []).append(label)
    relations = [{"subject": s, "object": o, "labels": own} for (s, o), own in labels.items()]
    return {"id": name, "text": text, "mentions": mentions, "relations": relations}


def _for_real_use(row: BenchmarkRow) -> BenchmarkRow:
    """Keep only the names, and the relations that are not about a word such as "German"."""
    mentions = [mention for mention in row["mentions"] if mention["type"] not in _NOT_NAMES]
    demonyms = {mention["entity"] for mention in mentions if mention["type"] == "demonym"}
    triples = [
        (one["subject"], one["object"], _PLAIN_LABELS.get(label, label))
        for one in row["relations"]
        for label in one["labels"]
        if demonyms.isdisjoint([one["subject"], one["object"]])
        and not label.endswith("-x")
        and not label.startswith("gpe")
    ]
    return _labelled(row["id"], row["text"], mentions, triples)


_MENTION = {"start": pa.int32(), "end": pa.int32(), "type": pa.string(), "entity": pa.string()}
_SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "mentions": pa.list_(pa.struct(_MENTION)),
        "relations": pa.list_(pa.struct(NAMES | {"labels": STRINGS})),
    }
)
DWIE = Benchmark("relations", _REPOSITORY, _CREDIT, partial(_parts, dict), _SCHEMA)
RELATIONS_EN = Benchmark("relations", _REPOSITORY, _CREDIT, partial(_parts, _for_real_use), _SCHEMA)
