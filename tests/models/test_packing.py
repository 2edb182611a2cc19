from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from ecre_models.packing import Prompt, pack


@given(st.lists(st.integers(1, 60)), st.integers(1, 100))
def test_each_prompt_is_packed_once_within_the_budget(lengths, budget):
    batches = pack([Prompt([0] * length, 1, 1) for length in lengths], budget)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    sizes = [sum(lengths[index] for index in batch) for batch in batches]
    assert all(size <= budget or len(b) == 1 for size, b in zip(sizes, batches, strict=True))
    assert all(first + second > budget for first, second in pairwise(sizes))
