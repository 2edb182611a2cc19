"""Two nodes and a job server, over S3: the documented lines, and a kill of each part."""

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest
import safetensors.torch
import torch
import yaml

from tests import tiny
from tests.jobs.runtime.cluster.nodes import REPOSITORY, Cluster, kill_tree
from tests.jobs.spies import Gate
from tests.jobs.tables import assert_exact

ECRE = [sys.executable, "-m", "ray_jobs"]
FP32 = {"device": "cpu", "precision": "fp32"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), [tiny.free_port() for _ in range(4)])
    try:
        cluster.head = cluster.start_head(num_cpus=2, num_gpus=2)
        cluster.other = cluster.add_node(num_cpus=2, num_gpus=1)
        yield cluster
    finally:
        cluster.stop()


def spied(cluster, folder, *arguments):
    return cluster.driver(sys.executable, "-m", "tests.jobs.spies", folder, *arguments)


def ends(process, code=0):
    assert process.wait(600) == code, process.log.read_text()
    return process.log.read_text()


def while_it_runs(process, condition):
    tiny.wait_until(lambda: condition() or process.poll() is not None)
    assert process.poll() is None, process.log.read_text()


def submit(cluster, bucket, *command):
    return cluster.driver(*command, RAY_ADDRESS=cluster.dashboard, BUCKET=bucket.path)


def documented(command):
    blocks = re.findall("```sh\n(.*?)```", (REPOSITORY / "docs/operations.md").read_text(), re.S)
    [lines] = [
        block for block in blocks if re.match(f"ray job submit.*ecre {command}", block, re.S)
    ]
    return "sh", "-c", lines


def metrics(cluster):
    """Return each of ecre's metrics, added up over its labels."""
    totals, page = Counter(), cluster.get("/metrics", cluster.metrics_port)
    for name, value in re.findall(r"^(ray_ecre_\w+)\{.*\} (\S+)$", page, re.M):
        totals[name] += float(value)
    return totals


def charted(prefix):
    return set(re.findall(prefix + r"\w+", (REPOSITORY / "deploy/grafana.json").read_text()))


def assert_no_secret(cluster, bucket):
    shown = [cluster.get(path) for path in ("/api/jobs/", "/api/v0/actors?detail=1")]
    logs = [*cluster.folder.glob("*.log"), *Path(cluster.head.logs).rglob("*")]
    places = [text.encode() for text in shown] + [f.read_bytes() for f in logs if f.is_file()]
    places += [(bucket / name).read() for name in bucket.files()]
    assert not any(os.environ["AWS_SECRET_ACCESS_KEY"].encode() in place for place in places)


def test_training_outlives_a_node_and_its_driver_and_gives_what_one_worker_gives(
    cluster, bucket, ecre, encoder, tmp_path
):
    """Each epoch's last batch has one row, and the validation rows do not divide evenly."""
    stories = [row for row in tiny.labelled("emotion-cause", 50) if row["pairs"]]
    for name, rows in [("train", stories[:21]), ("valid", stories[-7:])]:
        file = tiny.write(tmp_path / "labels.parquet", rows)
        (bucket / f"labels/{name}.parquet").write(file.read_bytes())
    settings = {
        "encoder": {"name": str(tiny.copy(encoder, bucket / "encoder")), "dropout": 0},
        "training": {"epochs": 2, "batch_size": 5, "learning_rate": 1e-3},
        "compute": FP32 | {"workers": 2, "threads": 2, "batch_tokens": 100},
        "checkpoint_seconds": 0,
    }
    (bucket / "config/train.yaml").write(yaml.dump(settings).encode())

    def command(model):
        data = [bucket / "labels/train.parquet", model, "--valid", bucket / "labels/valid.parquet"]
        return ["train", "emotion-cause", *data, "--config", bucket / "config/train.yaml"]

    model, gates = bucket / "models/emotion-cause", [Gate(tmp_path, f"step{n}") for n in (2, 7)]
    spare = cluster.add_node(num_cpus=2)
    run = spied(cluster, tmp_path, *command(model), "--set", "compute.workers=null")
    while_it_runs(run, lambda: len(gates[0].waiting()) == 3)
    nodes = {node.id for node in (cluster.head, cluster.other, spare)}
    assert {worker["node"] for worker in gates[0].waiting()} == nodes
    kill_tree(spare)
    gates[0].open()
    while_it_runs(run, lambda: len(gates[1].waiting()) == 2)
    while_it_runs(run, lambda: charted("ray_ecre_train_") <= metrics(cluster).keys())
    while_it_runs(run, lambda: 3 <= metrics(cluster)["ray_ecre_train_steps_left"] <= 5)
    assert "Resuming after step 2 of 10, on 2 workers" in run.log.read_text()
    run.kill()
    run.wait()

    refused = ecre(*command(model), "--set", "training.epochs=3", "--set", "compute.threads=1")
    assert (refused.code, "differs in its settings" in refused.err) == (2, True), refused.err
    resumed = ends(submit(cluster, bucket, *documented("train")))
    assert "Resuming after step 7 of 10" in resumed
    assert all(name.startswith("emotion-cause/") for name in (bucket / "models").files())

    alone = ends(cluster.driver(*ECRE, *command(bucket / "alone"), "--workers", 1))
    epochs = re.compile(r"epoch \d: .* of 7 labels")
    assert len(epochs.findall(alone)) == 2
    assert epochs.findall(run.log.read_text() + resumed) == epochs.findall(alone)
    two, one = (
        safetensors.torch.load((folder / "model.safetensors").read())
        for folder in (model, bucket / "alone")
    )
    start = tiny.untrained_model("emotion-cause", encoder).network.state_dict()
    name = "encoder.model.encoder.layer.0.output.dense.weight"
    assert (one[name] - start[name]).abs().max() > 1e-3
    # A key's bias has no true gradient, so Adam magnifies its rounding noise.
    for name in [name for name in one if not name.endswith("key.bias")]:
        torch.testing.assert_close(two[name], one[name], atol=1e-4, rtol=0, msg=name)
    assert_no_secret(cluster, bucket)


def test_a_path_that_only_the_driver_sees_is_refused(cluster, corpus, emotion_model):
    run = cluster.driver(*ECRE, "extract", corpus.folder, "memory://out", "--model", emotion_model)
    assert "cannot see memory:///out" in ends(run, 2)


def test_extraction_outlives_an_actor_a_node_and_its_driver(
    cluster, bucket, corpus, emotion_model, relation_model, tmp_path
):
    corpus.put("0.parquet", [{"id": n, "text": "first, she was glad"} for n in range(24)])
    corpus.put("y.jsonl", [{"text": "tea"}, {"text": 5}])
    corpus.put("z.parquet", [{"id": "z", "text": "last, he was angry"}])
    tiny.copy(corpus.folder, bucket / "corpus")
    models = {"emotion-cause": emotion_model, "relations": relation_model}
    options = ["--set", "unit_rows=2", "--set", "compute.precision=fp32"]
    for task, model in models.items():
        options += ["--model", tiny.copy(model, bucket / "models" / task)]
    (bucket / "config/extract.yaml").write(yaml.dump({"compute": FP32}).encode())

    first, last = Gate(tmp_path, "first"), Gate(tmp_path, "last")
    run = spied(cluster, tmp_path, "extract", bucket / "corpus", bucket / "output", *options)
    while_it_runs(run, lambda: len(first.waiting()) == 3)
    replicas = {(replica["node"], replica["gpus"]): replica["pid"] for replica in first.waiting()}
    head, other = cluster.head.id, cluster.other.id
    assert replicas.keys() == {(head, "0"), (head, "1"), (other, "0")}
    assert "(Extract)" in cluster.get("/api/v0/actors")

    psutil.Process(replicas[head, "0"]).kill()
    kill_tree(cluster.other)
    first.open()
    done = 2 * (sum(map(len, corpus.files.values())) - 1)  # All but the last row, in each task.
    while_it_runs(run, lambda: metrics(cluster)["ray_ecre_documents_total"] == done)
    assert metrics(cluster)["ray_ecre_units_left"] == 1
    assert charted("ray_ecre_(?!train)") <= metrics(cluster).keys()
    run.kill()
    run.wait()
    last.open()

    assert "read 1 row of" in ends(submit(cluster, bucket, *documented("extract")))
    tiny.copy(bucket / "output", tmp_path / "output")
    assert_exact(tmp_path / "output", corpus.files, models.values())
    assert "nothing to read" in ends(submit(cluster, bucket, "deploy/nightly.sh"))
    assert_no_secret(cluster, bucket)


def test_a_night_whose_job_is_stopped_fails(cluster, bucket, tmp_path):
    """The job's own `ecre` stands still. `ray job submit` alone would exit 0."""
    (tmp_path / "ray").write_text(
        '#!/bin/sh\n[ "$2" = submit ] && set -- "$1" "$2" "$3" "$4" -- sleep 600\n'
        f'exec {Path(sys.executable).with_name("ray")} "$@"'
    )
    (tmp_path / "ray").chmod(0o755)
    path = f"PATH={tmp_path}:{cluster.environment['PATH']}"
    night = submit(cluster, bucket, "env", path, "deploy/nightly.sh")

    def running():
        jobs = json.loads(cluster.get("/api/jobs/"))
        return [j["submission_id"] for j in jobs if j["status"] == "RUNNING" and j["submission_id"]]

    [job] = tiny.wait_until(running)
    ends(submit(cluster, bucket, "ray", "job", "stop", job))
    ends(night, 1)
