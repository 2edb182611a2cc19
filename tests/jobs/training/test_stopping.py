from ray_jobs.training.stopping import EarlyStopping


def test_patience_runs_out_only_after_something_was_learned():
    stopping = EarlyStopping(patience=2)
    history = [(stopping.is_best(f1), stopping.should_stop) for f1 in (0, 0, 0, 50, 40, 60, 60, 10)]
    assert [best for best, _ in history] == [True, True, True, True, False, True, False, False]
    assert [stop for _, stop in history] == [False] * 7 + [True]
