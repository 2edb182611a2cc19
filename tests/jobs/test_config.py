import pytest

from ecre_models.errors import InputError
from ecre_models.tasks.registry import TASKS
from ray_jobs.config import user_layers
from ray_jobs.runtime.resources.compute import Compute
from ray_jobs.runtime.resources.workers import Machine, choose
from ray_jobs.training.config import train_settings


def settings(file=None, *assignments, task="relations", recipe="paper"):
    return train_settings(TASKS[task], recipe, user_layers(file and str(file), assignments, {}))


def test_the_file_overrides_the_recipe_and_set_overrides_the_file(tmp_path):
    file = tmp_path / "run.yaml"
    file.write_text("training:\r\n  epochs: 3\r\n  learning_rate: 1e-4\r\n", encoding="utf-8-sig")
    training = settings(file, "training.epochs=2", "training.head_learning_rate=null").training
    assert (training.epochs, training.learning_rate, training.patience) == (2, 1e-4, 20)


def test_the_paper_recipes_are_the_papers():
    for task, rate, batch in [("emotion-cause", 1e-5, 2), ("relations", 3e-5, 6)]:
        training = settings(task=task).training
        assert (training.learning_rate, training.batch_size, training.epochs) == (rate, batch, 20)
        assert training.head_learning_rate is None
    assert settings(task="emotion-cause").method.marked_distance is None
    assert not settings().method.pool_mentions
    assert settings(recipe="default").method.pool_mentions


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("training.epocs=2", "no setting `training.epocs`; did you mean `training.epochs`"),
        ("trainng.seed=2", "no setting `trainng.seed`; did you mean `training.seed`"),
        ("layers=2", "did you mean `encoder.layers`"),
        ("method.gate_try=2", "did you mean `method.gate_tries`"),
        ("training.epochs=many", "--set: `training.epochs`: Input should be a valid number"),
        ("unit_rows=5", "no setting `unit_rows`; it has `encoder`, `training`"),
        ("training.epochs", "key.sub=value"),
    ],
)
def test_a_mistake_names_the_key(assignment, message):
    with pytest.raises(InputError, match=message):
        settings(None, assignment)


@pytest.mark.parametrize("content", ["training: {epocs: 2}", "a: [", "- 1"])
def test_a_mistake_in_a_file_names_the_file(tmp_path, content):
    (tmp_path / "run.yaml").write_text(content)
    with pytest.raises(InputError, match=r"run\.yaml"):
        settings(tmp_path / "run.yaml")


@pytest.mark.parametrize(
    ("compute", "machines", "expected"),
    [
        ({}, [(2, 0)], (1, 2, False)),
        ({"workers": 2}, [(2, 0)], (2, 1, False)),
        ({}, [(0, 0), (16, 0), (6, 0)], (5, 4, False)),
        ({}, [(4, 0), (8, 2), (8, 1)], (3, 1, True)),
        ({"precision": "int8"}, [(8, 2)], (2, 4, False)),
        ({"replicas_per_gpu": 3}, [(8, 2), (2, 1)], (8, 1, True)),
        ({"device": "cpu", "threads": 3}, [(8, 2)], (2, 3, False)),
        ({"device": "gpu", "workers": 8}, [(4, 0)], (8, 1, True)),
    ],
)
def test_workers_fill_the_machines(compute, machines, expected):
    workers = choose(
        Compute(**compute), [Machine(*machine) for machine in machines], most_threads=4
    )
    assert (workers.count, workers.threads, workers.on_gpu) == expected
