"""Pure functions from a listing and the ledger to the work that is left."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ecre_models.task import RESULTS_VERSION
from ray_jobs.ledger.entries import Part, Setup, Slice
from ray_jobs.ledger.state import State

ROW_CHARACTERS = 2000
"""In a unit's size, a row longer than this counts as several."""


@dataclass(frozen=True)
class Goal:
    """What the tables should come to hold: these tasks' results for these file versions."""

    versions: Mapping[str, str]
    setups: Mapping[str, Setup]
    redo_old_releases: bool = False
    lost: Set[str] = frozenset()
    """The parts whose files were deleted behind the ledger's back."""

    def keeps(self, part: Part, piece: Slice) -> bool:
        return (
            piece.version == self.versions[piece.file]
            and part.name not in self.lost
            and part.setup == self.setups[part.task]
            and (part.results_version >= RESULTS_VERSION or not self.redo_old_releases)
        )


class Unit(NamedTuple):
    """Rows of one partition that are read, run and committed together."""

    tasks: tuple[str, ...]
    slices: list[Slice]

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.slices)


def partition_of(file: str) -> tuple[str, ...]:
    """The `key=value` folders above a file."""
    return tuple(folder for folder in file.split("/")[:-1] if folder.find("=") > 0)


def unfinished(state: State, goal: Goal) -> list[str]:
    """The files that some task has not covered. This needs no look inside them."""
    return [
        file
        for file in goal.versions
        if not all(_is_whole(_results(state, goal, file, task).kept) for task in goal.setups)
    ]


def plan(
    state: State,
    goal: Goal,
    sizes: Mapping[str, tuple[int, int]],
    unit_rows: int,
    limit: int | None = None,
) -> list[Unit]:
    """Units for the uncovered rows. `sizes` has each unfinished file's rows, and their length."""
    units: list[Unit] = []
    filling: dict[tuple[tuple[str, ...], tuple[str, ...]], tuple[Unit, int]] = {}
    for tasks, gap in _within(limit, state, goal, sizes):
        weight = min(1 + sizes[gap.file][1] // ROW_CHARACTERS, unit_rows)
        key, step = (partition_of(gap.file), tasks), unit_rows // weight
        for start in range(gap.start, gap.stop, step) or [0]:
            piece = gap.model_copy(update={"start": start, "stop": min(start + step, gap.stop)})
            unit, load = filling.get(key, (None, 0))
            if unit is None or load + weight * piece.rows > unit_rows:
                unit, load = Unit(tasks, []), 0
                units.append(unit)
            unit.slices.append(piece)
            filling[key] = unit, load + weight * piece.rows
    return units


def replaced(state: State, goal: Goal, files: Iterable[str]) -> dict[str, set[str]]:
    """For each part, those of `files` whose rows in it have a complete replacement."""
    retiring: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for task in goal.setups:
            results = _results(state, goal, file, task)
            for name in results.stale if _is_whole(results.kept) else []:
                retiring[name].add(file)
    return retiring


def behind(state: State, goal: Goal) -> set[str]:
    """The tasks outside the goal that hold results of files which have changed since."""
    return {
        part.task
        for file, version in goal.versions.items()
        for part, piece in state.results_of(file)
        if part.task not in goal.setups and piece.version != version
    }


def holding(state: State, files: Iterable[str]) -> dict[str, set[str]]:
    """For each part of any task, those of `files` that it has rows of."""
    found: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for part, _ in state.results_of(file):
            found[part.name].add(file)
    return found


class _Results(NamedTuple):
    kept: list[Slice]
    stale: list[str]
    """The names of the parts with other results for the file."""


def _results(state: State, goal: Goal, file: str, task: str) -> _Results:
    results = _Results([], [])
    by_release: dict[int, list[tuple[Part, Slice]]] = defaultdict(list)
    for part, piece in state.results_of(file):
        if part.task == task and goal.keeps(part, piece):
            by_release[part.results_version].append((part, piece))
        elif part.task == task:
            results.stale.append(part.name)
    # Once a --replace has begun to redo an older release's rows, any later run finishes the file.
    for _, found in sorted(by_release.items(), reverse=True):
        if any(_overlap(piece, newer) for _, piece in found for newer in results.kept):
            results.stale.extend(part.name for part, _ in found)
        else:
            results.kept.extend(piece for _, piece in found)
    return results


def _overlap(one: Slice, other: Slice) -> bool:
    return one == other or max(one.start, other.start) < min(one.stop, other.stop)


def _is_whole(slices: Sequence[Slice]) -> bool:
    """Kept slices never overlap, so it is enough to count their rows."""
    return bool(slices) and sum(piece.rows for piece in slices) == slices[0].file_rows


def _within(
    limit: int | None, state: State, goal: Goal, sizes: Mapping[str, tuple[int, int]]
) -> Iterator[tuple[tuple[str, ...], Slice]]:
    """The gaps, up to `limit` rows in all."""
    left = sum(rows for rows, _ in sizes.values()) if limit is None else limit
    for file, (rows, _) in sizes.items():
        results = {task: _results(state, goal, file, task) for task in goal.setups}
        gaps = list(_gaps({task: found.kept for task, found in results.items()}, rows))
        # Old rows go only when all the new ones are in, so half a file would leave both.
        if any(found.stale for found in results.values()) and sum(len(g) for _, g in gaps) > left:
            continue
        for tasks, gap in gaps:
            if (taken := min(len(gap), left)) or not rows:
                left -= taken
                start, stop, version = gap.start, gap.start + taken, goal.versions[file]
                yield (
                    tasks,
                    Slice(file=file, version=version, file_rows=rows, start=start, stop=stop),
                )


def _gaps(kept: Mapping[str, list[Slice]], rows: int) -> Iterator[tuple[tuple[str, ...], range]]:
    """Each range of rows that some tasks lack, with those tasks. An empty file is one range."""
    changes: dict[int, set[str]] = defaultdict(set, {0: set(), rows: set()})
    for task, slices in kept.items():
        for piece in slices:
            changes[piece.start] ^= {task}
            changes[piece.stop] ^= {task}
    lacking = set(kept)
    for start, stop in pairwise(sorted(changes)):
        lacking ^= changes[start]
        if lacking:
            yield tuple(sorted(lacking)), range(start, stop)
    if not rows and (lacking := {task for task, slices in kept.items() if not slices}):
        yield tuple(sorted(lacking)), range(0)
