"""What `ecre prepare` needs to know of a benchmark, and what the benchmarks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from ecre_models.errors import InputError
from ray_jobs.commands.prepare.repository import Repository
from ray_jobs.io.storage import Location

BenchmarkRow = dict[str, Any]
FILES = {"train": "train", "valid": "dev", "test": "test"}
"""What most benchmarks call the three parts."""

STRINGS = pa.list_(pa.string())
PAIRS = pa.list_(pa.struct({"emotion": pa.int32(), "cause": pa.int32(), "category": pa.string()}))
NAMES = {"subject": pa.string(), "object": pa.string()}
_OFFSETS = {f"{role}_{edge}": pa.int32() for role in NAMES for edge in ("start", "end")}
SENTENCES = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "entity_pairs": pa.list_(pa.struct(NAMES | _OFFSETS)),
        "relations": pa.list_(pa.struct(NAMES | _OFFSETS | {"labels": STRINGS})),
    }
)


class Selection(NamedTuple):
    """Which fold, split or corrected version of a benchmark the user asked for."""

    fold: int | None = None
    split: int | None = None
    revisit: Location | None = None


@dataclass(frozen=True)
class BenchmarkFiles:
    """A benchmark's original files, in its repository or in the user's copy."""

    repository: Repository | None
    copy: Location | None
    schema: pa.Schema

    def rows(self, path: str, parse: Callable[[bytes], list[BenchmarkRow]]) -> list[BenchmarkRow]:
        """Read one file with `parse`, and return its rows as the schema has them."""
        if self.repository:
            content = self.repository.read(path, self.copy)
        else:
            assert self.copy
            content = (self.copy / path).read()
        with explain_format_errors(f"{self.copy}/{path}"):
            return list(pa.Table.from_pylist(parse(content), self.schema).to_pylist())


@dataclass(frozen=True)
class Benchmark:
    """A public dataset: where its files are, and how they become labelled rows."""

    task: str
    repository: Repository | None
    """This is None if the benchmark cannot be downloaded."""

    credit: str
    """Who labelled it, and on what terms it may be used."""

    parts: Callable[[BenchmarkFiles, Selection], dict[str, list[BenchmarkRow]]]
    """The rows of train, valid and test."""

    schema: pa.Schema
    options: tuple[str, ...] = ()
    """The fields of `Selection` that it reads."""

    advice: str = ""


@contextmanager
def explain_format_errors(file: str) -> Iterator[None]:
    """Turn an error in parsing a benchmark's file into an `InputError` that names the file."""
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{file} is not in the benchmark's format ({type(error).__name__}: {error}); "
            "give an unchanged copy"
        ) from None


def pair_with_offsets(text: str, subject: tuple[int, int], other: tuple[int, int]) -> BenchmarkRow:
    """Return two spans of a sentence as an item of `entity_pairs`."""
    pair: BenchmarkRow = {}
    for role, (start, end) in zip(NAMES, (subject, other), strict=True):
        pair |= {role: text[start:end], f"{role}_start": start, f"{role}_end": end}
    return pair
