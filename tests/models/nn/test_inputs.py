from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from ecre_models.nn.inputs import MAX_PADDING, SequenceInput, count_tokens, group_by_sequence, pack


def sequence(length):
    return SequenceInput([0] * length, 1, 1)


def question(*sequences, head_size=1):
    return SimpleNamespace(sequences=sequences, head_size=head_size)


@given(st.lists(st.integers(1, 60) | st.just(1)), st.integers(1, 100))
def test_batches_keep_the_order_and_are_as_full_as_the_budget_allows(lengths, budget):
    def fits(batch):
        own = [lengths[index] for index in batch]
        return sum(own) <= budget and len(own) * max(own) <= MAX_PADDING * budget

    batches = pack([sequence(length) for length in lengths], budget)
    assert [index for batch in batches for index in batch] == list(range(len(lengths)))
    assert all(fits(batch) or len(batch) == 1 for batch in batches)
    assert not any(fits([*batch, batch[-1] + 1]) for batch in batches[:-1])


def test_one_long_sequence_does_not_pad_many_short_ones():
    assert pack([sequence(50), *(sequence(1) for _ in range(9))], 100) == [[*range(8)], [8, 9]]


def test_a_shared_sequence_counts_once_and_the_heads_work_counts_each_time():
    first, second = sequence(60), sequence(30)
    inputs = [question(first), question(first, second), question(second), question(first)]
    assert (count_tokens(inputs), pack(inputs, 100)) == (90, [[0, 1, 2, 3]])
    assert group_by_sequence(inputs) == [[0, 1, 3], [2]]
    assert pack([question(first, head_size=40)] * 3, 100) == [[0, 1], [2]]
