"""Pure functions from a listing and the ledger to the work that is left."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ecre_models.tasks.base import RESULTS_VERSION
from ray_jobs.ledger.entries import Part, Setup, Slice
from ray_jobs.ledger.state import State

ROW_BYTES = 2000
"""In a unit's size, a row longer than this counts as several."""

UNIT_FILES = 200
"""The largest number of files in a unit, since even a small file takes a few requests."""


@dataclass(frozen=True)
class Goal:
    """The results that the tables should come to hold: these tasks' for these file versions."""

    versions: Mapping[str, str]
    setups: Mapping[str, Setup]
    redo_old_releases: bool = False
    lost: Set[str] = frozenset()
    """The parts whose files were deleted behind the ledger's back."""

    misread: Set[str] = frozenset()
    """The files whose results from older releases are redone in any case."""

    def keeps(self, part: Part, piece: Slice) -> bool:
        """Return whether a part's results for a slice belong to the goal."""
        redo_if_old = self.redo_old_releases or piece.file in self.misread
        return (
            piece.version == self.versions[piece.file]
            and part.name not in self.lost
            and part.setup == self.setups[part.task]
            and (part.results_version >= RESULTS_VERSION or not redo_if_old)
        )


class Gap(NamedTuple):
    """A slice that some tasks lack, whose rows each count as `weight` rows in a unit's size."""

    tasks: tuple[str, ...]
    piece: Slice
    weight: int


class Unit(NamedTuple):
    """The rows of one partition that are read, run and committed together."""

    tasks: tuple[str, ...]
    slices: list[Slice]
    is_retry: bool = False
    """Whether these are the rejected rows of one stored part."""

    @property
    def name(self) -> str:
        """A name that no other pending unit has."""
        return f"{'+'.join(self.tasks)} from {self.slices[0].file}, row {self.slices[0].start}"

    @property
    def rows(self) -> int:
        """The number of rows in the unit."""
        return sum(piece.rows for piece in self.slices)


def partition_of(file: str) -> tuple[str, ...]:
    """Return the `key=value` folders above a file."""
    return tuple(folder for folder in file.split("/")[:-1] if folder.find("=") > 0)


def unfinished(state: State, goal: Goal) -> list[str]:
    """Return the files that some task has not covered, without opening any of them."""
    return [
        file
        for file in goal.versions
        if not all(_is_whole(_results(state, goal, file, task).kept) for task in goal.setups)
    ]


def gaps(
    state: State, goal: Goal, sizes: Mapping[str, tuple[int, int]], limit: int | None = None
) -> list[Gap]:
    """Return the uncovered rows of some files, up to `limit`.

    `sizes` has each file's number of rows, and the mean size of a row in bytes.
    """
    left = sum(rows for rows, _ in sizes.values()) if limit is None else limit
    found = []
    for file, (rows, row_bytes) in sizes.items():
        results = {task: _results(state, goal, file, task) for task in goal.setups}
        ranges = list(_uncovered({task: own.kept for task, own in results.items()}, rows))
        is_redone = any(own.stale for own in results.values())
        # Old rows go only when all the new ones are in, so half a file would leave both.
        if is_redone and sum(len(lacking) for _, lacking in ranges) > left:
            continue
        for tasks, lacking in ranges:
            if (taken := min(len(lacking), left)) or not rows:
                left -= taken
                piece = Slice(file, goal.versions[file], rows, lacking.start, lacking.start + taken)
                found.append(Gap(tasks, piece, 1 + row_bytes // ROW_BYTES))
    return found


def cut(gaps: Iterable[Gap], unit_rows: int, first_rows: int | None = None) -> list[Unit]:
    """Pack gaps into units of up to `unit_rows`.

    The first unit is limited to `first_rows` if that is given, so that it finishes sooner.
    """
    units: list[Unit] = []
    filling: dict[tuple[tuple[str, ...], tuple[str, ...]], tuple[Unit, int]] = {}
    for tasks, gap, weight in gaps:
        key, start = (partition_of(gap.file), tasks), gap.start
        while True:
            unit, room = filling.get(key, (None, 0))
            if unit is None or weight * (gap.stop - start) > room or len(unit.slices) == UNIT_FILES:
                unit, room = Unit(tasks, []), unit_rows if units else first_rows or unit_rows
                units.append(unit)
            stop = min(start + max(room // weight, 1), gap.stop)
            unit.slices.append(replace(gap, start=start, stop=stop))
            filling[key] = unit, room - weight * (stop - start)
            if (start := stop) == gap.stop:
                break
    return units


def split(unit: Unit, sizes: Sequence[Sequence[int]], unit_bytes: int) -> list[Unit]:
    """Cut a unit into units of up to `unit_bytes`, given the size of each row of each slice.

    A row that is larger than that gets a unit of its own.
    """
    groups: list[list[Slice]] = [[]]
    filled = 0
    for piece, row_sizes in zip(unit.slices, sizes, strict=True):
        start = piece.start
        for row, size in enumerate(row_sizes, piece.start):
            has_rows = row > start or any(earlier.rows for earlier in groups[-1])
            if filled + size > unit_bytes and has_rows:
                if row > start:
                    groups[-1].append(replace(piece, start=start, stop=row))
                groups.append([])
                start, filled = row, 0
            filled += size
        groups[-1].append(replace(piece, start=start))
    return [unit._replace(slices=slices) for slices in groups]


def current_results(state: State, goal: Goal, file: str, task: str) -> list[tuple[Part, Slice]]:
    """Return a task's results for a file that are to stay."""
    stale = set(_results(state, goal, file, task).stale)
    return [r for r in state.results_of(file) if r[0].task == task and r[0].name not in stale]


def replaced(state: State, goal: Goal, files: Iterable[str]) -> dict[str, set[str]]:
    """Return, for each part, those of `files` whose rows in it have a complete replacement."""
    return superseded(state, goal, files, only_if_replaced=True)


def superseded(
    state: State, goal: Goal, files: Iterable[str], *, only_if_replaced: bool = False
) -> dict[str, set[str]]:
    """Return, for each part, those of `files` whose rows in it go once the goal is reached."""
    retiring: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for task in goal.setups:
            results = _results(state, goal, file, task)
            if not only_if_replaced or _is_whole(results.kept):
                for name in results.stale:
                    retiring[name].add(file)
    return retiring


def doubled(state: State) -> dict[str, set[str]]:
    """Return, for each part, the files whose rows in it are surplus after an unfinished redo.

    Of a task's several sets of results for a file, the latest whole one stays, or else the latest.
    """
    retiring: dict[str, set[str]] = defaultdict(set)
    for file in state.inputs():
        by_task: dict[str, list[tuple[Part, Slice]]] = defaultdict(list)
        for part, piece in state.results_of(file):
            by_task[part.task].append((part, piece))
        for found in (found for found in by_task.values() if len(found) > 1):
            # A part that is rewritten moves to the ledger's end, but keeps these two numbers.
            found.sort(key=lambda result: (result[0].results_version, result[0].batch_number))
            kinds = {(p.version, part.setup, part.results_version): 0 for part, p in found[::-1]}
            choices = [_kept_and_stale(found, partial(_is_in_set, *kind)) for kind in kinds]
            for name in max(choices, key=lambda choice: _is_whole(choice.kept)).stale:
                retiring[name].add(file)
    return retiring


def outdated_tasks(state: State, goal: Goal) -> set[str]:
    """Return the tasks outside the goal that hold results of files which have changed since."""
    return {
        part.task
        for file, version in goal.versions.items()
        for part, piece in state.results_of(file)
        if part.task not in goal.setups and piece.version != version
    }


def files_by_part(state: State, files: Iterable[str]) -> dict[str, set[str]]:
    """Return, for each part of any task, those of `files` that it has rows of."""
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
    return _kept_and_stale([r for r in state.results_of(file) if r[0].task == task], goal.keeps)


def _is_in_set(version: str, setup: Setup, latest_release: int, part: Part, piece: Slice) -> bool:
    """Return whether a part's slice is in the set of results with this file version and setup."""
    is_same_work = piece.version == version and part.setup == setup
    return is_same_work and part.results_version <= latest_release


def _kept_and_stale(
    stored: Iterable[tuple[Part, Slice]], keeps: Callable[[Part, Slice], bool]
) -> _Results:
    results = _Results([], [])
    by_release: dict[int, list[tuple[Part, Slice]]] = defaultdict(list)
    for part, piece in stored:
        if keeps(part, piece):
            by_release[part.results_version].append((part, piece))
        else:
            results.stale.append(part.name)
    # Once a --replace has begun to redo an older release's rows, any later run finishes the file.
    for _, found in sorted(by_release.items(), reverse=True):
        if results.kept and _overlap([*results.kept, *(piece for _, piece in found)]):
            results.stale.extend(part.name for part, _ in found)
        else:
            results.kept.extend(piece for _, piece in found)
    return results


def _overlap(slices: Iterable[Slice]) -> bool:
    spans = sorted((piece.start, piece.stop) for piece in slices)
    return any(one == other or other[0] < one[1] for one, other in pairwise(spans))


def _is_whole(slices: Sequence[Slice]) -> bool:
    """Return whether slices cover their file. They never overlap, so counting rows is enough."""
    return bool(slices) and sum(piece.rows for piece in slices) == slices[0].file_rows


def _uncovered(
    kept: Mapping[str, list[Slice]], rows: int
) -> Iterator[tuple[tuple[str, ...], range]]:
    """Yield each range of rows that some tasks lack, with those tasks.

    An empty file counts as one range.
    """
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
