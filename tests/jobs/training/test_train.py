"""`ecre train` on a real Ray."""

import json
import re
import shutil

import pytest
import safetensors.torch
import torch
from tensorboardX.proto.event_pb2 import Event

import ecre_models
from tests import tiny
from tests.jobs.tables import FP32

pytestmark = pytest.mark.usefixtures("ray_up")


@pytest.fixture
def train(ecre, encoder, tmp_path):
    def run(task, model, *settings, rows=200, options=()):
        data = tiny.write(tmp_path / "train.parquet", tiny.labelled(task, rows))
        valid = tiny.write(tmp_path / "valid.parquet", tiny.labelled(task, 31, seed=1))
        assignments = [word for setting in settings for word in ("--set", setting)]
        paths = [data, tmp_path / model, "--valid", valid, "--encoder", encoder]
        return ecre("train", task, *paths, *assignments, *options)

    return run


@pytest.fixture
def teacher(encoder, tmp_path):
    model = tiny.untrained_model("emotion-cause", encoder)
    batches = (tiny.labelled("emotion-cause", 6, seed=10 + step) for step in range(200))
    return tiny.save(tiny.teach(model, batches), tmp_path / "teacher")


def scalars(file, tag):
    """A record is its length, a checksum, an event, and another checksum."""
    content, values = file.read_bytes(), []
    while content:
        end = 12 + int.from_bytes(content[:8], "little")
        summary, content = Event.FromString(content[12:end]).summary, content[end + 4 :]
        values += [value.simple_value for value in summary.value if value.tag == tag]
    return values


def test_it_learns_stops_early_and_keeps_the_best(train, ecre, tmp_path, relation_model):
    shutil.copytree(relation_model, tmp_path / "model")
    (tmp_path / "model/notes.txt").write_text("mine")
    settings = ["training.learning_rate=3e-3", "training.epochs=30", "training.patience=4"]
    options = ["--overwrite", "--workers", 1, "--set", "compute.threads=1", *FP32]
    result = train("relations", "model", *settings, options=options)

    assert result.code == 0, result.err
    history = [float(f1) for f1 in re.findall(r"epoch \d+: validation F1 ([\d.]+)", result.err)]
    assert max(history) > 90
    assert len(history) == history.index(max(history)) + 5 < 30
    assert f"(epoch {len(history) - 4})" in result.out
    report = json.loads(
        ecre("evaluate", tmp_path / "model", tmp_path / "valid.parquet", "--json", *FP32).out
    )
    assert next(iter(report["scores"].values()))["f1"] == pytest.approx(max(history), abs=0.01)
    assert {path.name for path in tmp_path.iterdir()} == {"model", "train.parquet", "valid.parquet"}
    assert (tmp_path / "model/notes.txt").read_text() == "mine"
    assert f"F1 {max(history):.2f}" in (tmp_path / "model/README.md").read_text()
    [events] = (tmp_path / "model/logs").iterdir()
    assert scalars(events, "f1") == pytest.approx(history, abs=0.01)
    assert scalars(events, "loss")[-1] < scalars(events, "loss")[0]
    manifest = json.loads((tmp_path / "model/ecre.json").read_text())
    assert sorted(manifest["labels"]) == ["child_of", "works_for"]
    assert manifest["evaluation_thresholds"] == {}


def test_a_student_learns_from_its_teacher_on_unlabelled_text(ecre, tmp_path, teacher):
    """Two labelled rows could not teach it."""
    data = tiny.write(tmp_path / "train.parquet", tiny.labelled("emotion-cause", 2))
    valid = tiny.write(tmp_path / "valid.parquet", tiny.labelled("emotion-cause", 30, seed=1))
    stories = [{"clauses": row["clauses"]} for row in tiny.labelled("emotion-cause", 300, seed=2)]
    corpus = tiny.write(tmp_path / "corpus.jsonl", [{"text": ""}, *stories])
    options = ["--valid", valid, "--teacher", teacher, "--unlabelled", corpus, "--workers", 1]
    settings = ["training.epochs=3", "training.learning_rate=1e-2", "unlabelled_rows=201"]
    options += [*FP32, *(f"--set={setting}" for setting in [*settings, "compute.threads=1"])]
    result = ecre("train", "emotion-cause", data, tmp_path / "student", *options)

    assert result.code == 0, result.err
    assert "only its first 201 rows" in result.err
    assert "skipping 1 of 201 rows (the text is empty)" in result.err
    assert float(re.search(r"F1 ([\d.]+)", result.out)[1]) > 80
    assert json.loads((tmp_path / "student/config.json").read_text())["num_hidden_layers"] == 1
    assert "200 unlabelled rows" in (tmp_path / "student/README.md").read_text()


def test_init_goes_on_from_a_model_with_a_new_label(ecre, tmp_path, relation_model):
    """The only step has one sequence, so one worker has no share of it."""
    relation = {"subject": "Guest", "object": "Host", "labels": ["boss_of"]}
    row = {"turns": ["Guest: a", "Host: b"], "relations": [relation], "entity_pairs": [relation]}
    data = tiny.write(tmp_path / "data", [row])
    settings = ["training.epochs=1", "training.learning_rate=1e-6", "training.warmup=0"]
    settings += ["training.head_learning_rate=1e-6", "compute.workers=2", "compute.device=cpu"]
    old = shutil.copytree(relation_model, tmp_path / "old")
    manifest = json.loads((old / "ecre.json").read_text()) | {"terms": ["Research_only."]}
    (old / "ecre.json").write_text(json.dumps(manifest))
    options = ["--valid", data, "--init", tmp_path / "old", *(f"--set={s}" for s in settings)]
    result = ecre("train", "relations", data, tmp_path / "new", *options)
    assert result.code == 0, result.err

    old, new = (ecre_models.load(folder) for folder in (relation_model, tmp_path / "new"))
    labels = new.task.manifest.labels
    assert new.task.manifest.terms == ["Not stated.", "Research_only."]
    assert r"starting model's: Research\_only." in (tmp_path / "new/README.md").read_text()
    assert new.task.manifest.evaluation_thresholds.keys() == {"given"}
    assert not new.task.manifest.thresholds
    assert sorted(labels) == ["boss_of", "child_of", "works_for"]
    kept = [labels.index(label) for label in old.task.manifest.labels]
    for name, weights in new.network.state_dict().items():
        shared = weights[kept] if name.startswith(f"{new.network.label_layer}.") else weights
        torch.testing.assert_close(shared, old.network.state_dict()[name], atol=1e-2, rtol=0)


def test_the_paper_recipe_trains_in_mixed_precision(train, tmp_path):
    settings = ["training.epochs=0.5", "compute.precision=bf16"]
    result = train("emotion-cause", "模型 [1]", *settings, rows=12, options=["--recipe", "paper"])
    assert result.code == 0, result.err
    assert "bf16" in (tmp_path / "模型 [1]/README.md").read_text()
    weights = safetensors.torch.load_file(tmp_path / "模型 [1]/model.safetensors")
    assert {tensor.dtype for tensor in weights.values()} == {torch.float32}


def test_a_failed_run_leaves_the_old_model_alone(train, tmp_path, relation_model):
    before = tiny.snapshot(shutil.copytree(relation_model, tmp_path / "model"))
    settings = ["training.learning_rate=1e30", "training.epochs=1"]
    result = train("relations", "model", *settings, rows=30, options=["--overwrite"])
    assert (result.code, "training failed" in result.err) == (1, True)
    assert tiny.snapshot(tmp_path / "model") == before
    assert not list(tmp_path.glob("model.*"))
