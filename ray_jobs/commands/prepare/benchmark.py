"""What `ecre prepare` needs to know of a benchmark, and what the benchmarks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from ecre_models.errors import InputError
from ray_jobs.commands.prepare.repository import Repository
from ray_jobs.io.storage import Location

Row = dict[str, Any]
FILES = {"train": "train", "valid": "dev", "test": "test"}
"""What most benchmarks call the three parts."""

STRINGS = pa.list_(pa.string())
PAIRS = pa.list_(pa.struct({"emotion": pa.int32(), "cause": pa.int32(), "category": pa.string()}))
NAMES = {"subject": pa.string(), "object": pa.string()}
_PLACES = {f"{role}_{edge}": pa.int32() for role in NAMES for edge in ("start", "end")}
SENTENCES = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "entity_pairs": pa.list_(pa.struct(NAMES | _PLACES)),
        "relations": pa.list_(pa.struct(NAMES | _PLACES | {"labels": STRINGS})),
    }
)


class Selection(NamedTuple):
    fold: int | None = None
    split: int | None = None
    revisit: Location | None = None


@dataclass(frozen=True)
class Source:
    repository: Repository | None
    copy: Location | None
    schema: pa.Schema

    def rows(self, path: str, parse: Callable[[bytes], list[Row]]) -> list[Row]:
        if self.repository:
            content = self.repository.read(path, self.copy)
        else:
            assert self.copy
            content = (self.copy / path).read()
        with in_format(f"{self.copy}/{path}"):
            return list(pa.Table.from_pylist(parse(content), self.schema).to_pylist())


@dataclass(frozen=True)
class Benchmark:
    task: str
    repository: Repository | None
    """None if it cannot be downloaded."""

    credit: str
    """Who labelled it, and on what terms it may be used."""

    parts: Callable[[Source, Selection], dict[str, list[Row]]]
    """The rows of train, valid and test."""

    schema: pa.Schema
    options: tuple[str, ...] = ()
    """The fields of `Selection` that it reads."""

    advice: str = ""


@contextmanager
def in_format(file: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{file} is not in the benchmark's format ({type(error).__name__}: {error}); "
            "give an unchanged copy"
        ) from None


def placed_pair(text: str, subject: tuple[int, int], other: tuple[int, int]) -> Row:
    """Two spans of a sentence, as an item of `entity_pairs`."""
    pair: Row = {}
    for role, (start, end) in zip(NAMES, (subject, other), strict=True):
        pair |= {role: text[start:end], f"{role}_start": start, f"{role}_end": end}
    return pair
