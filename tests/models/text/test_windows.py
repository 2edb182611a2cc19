from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from ecre_models.text.windows import Pieces

LIMIT = 8
segments = st.lists(st.lists(st.integers(0, 9), max_size=25), max_size=20)


@given(segments)
def test_cutting_loses_nothing(segments):
    pieces = Pieces.cut(segments, LIMIT)
    assert [pieces.tokens(pieces.of_segment(n)) for n in range(len(segments))] == segments
    assert all(1 <= length <= LIMIT for length in pieces.lengths(range(len(pieces))))


@given(segments, st.integers(0, 12), st.integers(0, 30))
def test_tiles_fit_and_answer_for_each_piece_once(segments, margin, spare):
    pieces, budget = Pieces.cut(segments, LIMIT), LIMIT + 2 * margin + spare
    windows = pieces.tile(budget, margin)
    assert [piece for window in windows for piece in window.core] == list(range(len(pieces)))
    assert len(windows) <= 1 or len(pieces.token_ids) > budget
    bounds = pieces.bounds
    for window in windows:
        assert len(pieces.tokens(window.pieces)) <= budget
        start, stop = bounds[window.core.start] - margin, bounds[window.core.stop] + margin
        context = {p for p in range(len(pieces)) if bounds[p] >= start and bounds[p + 1] <= stop}
        assert context <= set(window.pieces)


@given(segments, st.integers(2 * LIMIT, 80))
def test_surroundings_fit_are_symmetric_and_reach_half_the_budget(segments, budget):
    pieces = Pieces.cut(segments, LIMIT)
    around = [pieces.around(piece, budget) for piece in range(len(pieces))]
    assert all(len(pieces.tokens(near)) <= budget for near in around)
    for a, b in product(range(len(pieces)), repeat=2):
        assert (a in around[b]) == (b in around[a])
        if len(pieces.tokens(range(min(a, b), max(a, b) + 1))) <= budget // 2:
            assert a in around[b]
