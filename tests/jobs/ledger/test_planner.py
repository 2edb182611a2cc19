from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.tasks.base import RESULTS_VERSION
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Counts, Entry, Part, Setup, Slice
from ray_jobs.ledger.state import State

SETUP = Setup(model="m", text_column="text", id_column="id")
FILES = ["a", "b", "day=1/c", "day=1/x/d", "day=2/e"]
sizes = st.dictionaries(st.sampled_from(FILES), st.tuples(st.integers(0, 30), st.integers(0, 9000)))


def goal_of(files, tasks, version="1", **options):
    return planner.Goal(dict.fromkeys(files, version), dict.fromkeys(tasks, SETUP), **options)


def plan(state, goal, sizes, unit_rows, limit=None):
    return planner.cut(planner.gaps(state, goal, sizes, limit), unit_rows)


def commit(state, units, results_version=RESULTS_VERSION, batch=0):
    for unit in units:
        parts = [
            Part(
                name=f"{len(state.parts)}{task}",
                task=task,
                setup=SETUP,
                results_version=results_version,
                hardware="",
                slices=unit.slices,
                files=[],
                counts=Counts(),
                batch=batch,
            )
            for task in unit.tasks
        ]
        apply(state, added=parts)


def apply(state, **changes):
    state.apply(Entry(run_id="", time=datetime.now(UTC), release="", root="/", **changes))


@given(sizes, st.data())
def test_any_series_of_partial_runs_covers_each_row_once(sizes, data):
    state = State()
    for is_last in (False, False, True):
        tasks = "xy" if is_last else data.draw(st.sampled_from(["x", "y", "xy"]))
        goal, unit_rows = goal_of(sizes, tasks), data.draw(st.integers(1, 40))
        limit = None if is_last else data.draw(st.none() | st.integers(1, 50))
        left = {file: sizes[file] for file in planner.unfinished(state, goal)}
        units = plan(state, goal, left, unit_rows, limit)
        assert limit is None or sum(unit.rows for unit in units) <= limit
        for unit in units:
            assert unit.rows <= unit_rows
            assert len({planner.partition_of(piece.file) for piece in unit.slices}) == 1
        commit(state, [unit for unit in units if is_last or data.draw(st.booleans())])

    covered = Counter(
        (part.task, piece.file, row)
        for part in state.parts.values()
        for piece in part.slices
        for row in range(piece.start, piece.stop)
    )
    rows = [(t, file, row) for t in "xy" for file, (n, _) in sizes.items() for row in range(n)]
    assert covered == Counter(rows)
    assert planner.unfinished(state, goal) == []


def test_small_files_share_a_unit_and_long_rows_count_for_more():
    sizes = {"a": (2, 10), "b": (3, 10), "day=1/c": (4, 4500)}
    units = plan(State(), goal_of(sizes, "x"), sizes, unit_rows=6)
    assert [[(s.file, s.start, s.stop) for s in unit.slices] for unit in units] == [
        [("a", 0, 2), ("b", 0, 3)],
        [("day=1/c", 0, 2)],
        [("day=1/c", 2, 4)],
    ]


def test_old_rows_go_only_when_all_the_new_ones_are_in():
    state, sizes = State(), {"a": (4, 1)}
    commit(state, plan(state, goal_of(sizes, "x"), sizes, 10))
    changed = goal_of(sizes, "x", version="2")
    assert plan(state, changed, sizes, 2, limit=3) == []
    first, second = plan(state, changed, sizes, 2)
    commit(state, [first])
    assert planner.replaced(state, changed, sizes) == {}
    commit(state, [second])
    assert planner.replaced(state, changed, sizes) == {"0x": {"a"}}


def test_an_older_releases_rows_are_redone_only_on_request():
    state, sizes = State(), {"a": (4, 1)}
    commit(state, plan(state, goal_of(sizes, "x"), sizes, 10), results_version=0)
    assert planner.unfinished(state, goal_of(sizes, "x")) == []
    assert planner.unfinished(state, goal_of(sizes, "x", redo_old_releases=True)) == ["a"]


def test_any_run_finishes_a_file_whose_redoing_was_interrupted():
    state, sizes = State(), {"a": (4, 1)}
    goal, redo = goal_of(sizes, "x"), goal_of(sizes, "x", redo_old_releases=True)
    commit(state, plan(state, goal, sizes, 10), results_version=0)
    first, second = plan(state, redo, sizes, 2)
    commit(state, [first])
    assert plan(state, goal, sizes, 2) == [second]
    commit(state, [second])
    assert planner.replaced(state, goal, sizes) == {"0x": {"a"}}


@pytest.mark.parametrize(
    ("old", "old_release", "new", "is_surplus"),
    [
        (Slice("a", "1", 9, 0, 9), RESULTS_VERSION, Slice("a", "2", 9, 0, 9), True),
        (Slice("a", "1", 9, 0, 9), 3, Slice("a", "1", 9, 0, 9), True),
        (Slice("a", "1", 9, 0, 3), 3, Slice("a", "1", 9, 3, 6), False),
    ],
    ids=["a changed file", "a redone file", "no overlap"],
)
def test_rewriting_an_older_part_does_not_make_it_the_latest(old, old_release, new, is_surplus):
    state = State()
    commit(state, [planner.Unit(("x",), [old])], old_release, batch=1)
    commit(state, [planner.Unit(("x",), [new])], batch=2)
    assert planner.doubled(state) == ({"0x": {"a"}} if is_surplus else {})
    apply(state, added=[state.parts["0x"].model_copy(update={"name": "copy"})], retired=["0x"])
    assert planner.doubled(state) == ({"copy": {"a"}} if is_surplus else {})


def test_the_first_unit_can_be_small_and_no_unit_has_too_many_files():
    sizes = {f"{n:04}": (1, 1) for n in range(planner.UNIT_FILES + 8)}
    units = planner.cut(planner.gaps(State(), goal_of(sizes, "x"), sizes), 10_000, first_rows=3)
    assert [unit.rows for unit in units] == [3, planner.UNIT_FILES, 5]


@given(st.lists(st.lists(st.integers(0, 30), max_size=6), min_size=1), st.integers(1, 40))
def test_a_split_unit_keeps_its_rows_and_no_piece_is_too_large(row_sizes, unit_bytes):
    sizes = {f"{n:03}": (len(own), 1) for n, own in enumerate(row_sizes)}
    [unit] = plan(State(), goal_of(sizes, "x"), sizes, unit_rows=10_000)
    units = planner.split(unit, row_sizes, unit_bytes)

    def rows(unit):
        return [(int(s.file), row) for s in unit.slices for row in range(s.start, s.stop)]

    assert [row for smaller in units for row in rows(smaller)] == rows(unit)
    assert {piece.file for smaller in units for piece in smaller.slices} == sizes.keys()
    assert len({smaller.name for smaller in units}) == len(units)
    for smaller in units:
        assert smaller.rows == 1 or sum(row_sizes[n][row] for n, row in rows(smaller)) <= unit_bytes
