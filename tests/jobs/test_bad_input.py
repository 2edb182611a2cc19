"""A mistake exits 2 with one line that names its place, and changes nothing."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests import tiny

TRAIN = "train emotion-cause {} new --valid {} --encoder encoder"
GOOD_TRAIN = TRAIN.format("good.jsonl", "good.jsonl")
DISTIL = GOOD_TRAIN.replace("--encoder encoder", "--teacher emotion")
EXTRACT = "extract {} out --model emotion"


@pytest.fixture
def folder(tmp_path, monkeypatch, encoder, emotion_model):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(encoder, "encoder")
    shutil.copytree(emotion_model, "emotion")
    good = tiny.labelled("emotion-cause", 5)
    files = {
        "good.jsonl": good,
        "empty.jsonl": [],
        "range.parquet": [*good, {"clauses": ["tea"], "pairs": [{"emotion": 0, "cause": 7}]}],
        "null.jsonl": [*good, {"clauses": ["tea"]}],
        "negative.jsonl": [{"clauses": ["tea"], "pairs": []}],
        "fear.jsonl": [
            {"clauses": ["a"], "pairs": [{"emotion": 0, "cause": 0, "category": "fear"}]}
        ],
        "body.parquet": [{"body": "tea", "key": 1.5}],
        "numbers.parquet": [{"text": 5, "pairs": []}],
        "flat.parquet": [{"clauses": "tea", "pairs": []}],
        "moods.parquet": [{"text": "tea", "emotions": e} for e in ([], ["joy"])],
        "mine.training/.notes": [],
        "corpus/a.parquet": tiny.corpus(2),
    }
    for name, rows in files.items():
        tiny.write(tmp_path / name, rows)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "fragments"),
    [
        (TRAIN.format("nowhere", "good.jsonl"), ["no file or folder", "nowhere"]),
        (TRAIN.format("empty.jsonl", "good.jsonl"), ["empty.jsonl has no rows"]),
        (TRAIN.format("corpus", "good.jsonl"), ["a.parquet has no column `pairs`"]),
        (TRAIN.format("range.parquet", "good.jsonl"), ["range.parquet, row 5", "cause` is 7"]),
        (TRAIN.format("good.jsonl", "range.parquet"), ["range.parquet, row 5", "from 0 to 0"]),
        (TRAIN.format("null.jsonl", "good.jsonl"), ["null.jsonl, row 5", "write []"]),
        (TRAIN.format("negative.jsonl", "good.jsonl"), ["negative.jsonl", "add rows"]),
        (TRAIN.format("good.jsonl", "negative.jsonl"), ["negative.jsonl has no positive label"]),
        (TRAIN.format("flat.parquet", "good.jsonl"), ["flat.parquet, row 0", "lists of strings"]),
        (GOOD_TRAIN + " --set training.epoch=1", ["`training.epoch`", "`training.epochs`"]),
        (GOOD_TRAIN + " --config nowhere.yaml", ["nowhere.yaml"]),
        (GOOD_TRAIN + " --recipe best", ["'best'", "default, paper"]),
        (GOOD_TRAIN + " --workers 9999", ["9999", "more than this machine has"]),
        (GOOD_TRAIN + " --device gpu --workers 99", ["99 × 1 GPU", "more than this machine has"]),
        (GOOD_TRAIN.replace("emotion-cause", "moods"), ["'moods'", "emotion-cause, relations"]),
        (GOOD_TRAIN.replace("new", "emotion"), ["already holds a model", "--overwrite"]),
        (GOOD_TRAIN.replace("new", "corpus") + " --overwrite", ["corpus is not a model"]),
        (GOOD_TRAIN.replace("new", "good.jsonl/model"), ["good.jsonl is a file"]),
        (GOOD_TRAIN.replace("new", "mine"), ["mine.training is not a training run"]),
        (GOOD_TRAIN + " --init emotion", ["--init brings its own encoder"]),
        (GOOD_TRAIN + " --teacher emotion", ["--teacher brings its own encoder"]),
        (GOOD_TRAIN + " --unlabelled corpus", ["give --teacher too"]),
        (GOOD_TRAIN + " --set compute.precision=int8", ["not for training"]),
        (DISTIL + " --init emotion", ["--teacher or --init"]),
        (DISTIL + " --set encoder.layers=3", ["emotion has only 2 layers"]),
        (DISTIL + " --set method.negatives=false", ["its teacher's questions"]),
        (DISTIL + " --unlabelled body.parquet", ["body.parquet has no column `text`"]),
        (DISTIL + " --unlabelled empty.jsonl", ["no row of", "empty.jsonl"]),
        (DISTIL.replace("good", "fear", 1), ["cannot teach the label 'fear'"]),
        ("train relations a new --valid a --init emotion", ["a model for emotion-cause"]),
        ("evaluate encoder good.jsonl", ["encoder is not an ecre model"]),
        ("evaluate good.jsonl good.jsonl", ["good.jsonl is not an ecre model"]),
        ("evaluate emotion range.parquet", ["range.parquet, row 5"]),
        (EXTRACT.format("nowhere"), ["no file or folder", "nowhere"]),
        (EXTRACT.format("body.parquet"), ["body.parquet has no column `text`", "--text-column"]),
        (EXTRACT.format("numbers.parquet"), ["numbers.parquet, row 0", "must hold strings"]),
        (EXTRACT.format("moods.parquet"), ["moods.parquet, row 1", "lists of integers"]),
        (EXTRACT.format("good.jsonl --id-column id"), ["no column `id`"]),
        (EXTRACT.format("corpus --id-column key"), ["no column `key`"]),
        (EXTRACT.format("body.parquet --text-column body --id-column key"), ["`key` must hold"]),
        (EXTRACT.format("corpus --model emotion"), ["both emotion-cause models"]),
        (EXTRACT.format("corpus --workers 9999"), ["more than this machine has"]),
        (EXTRACT.format("corpus --device gpu --set compute.precision=int8"), ["only on a CPU"]),
        (EXTRACT.format("corpus --limit 0"), ["`limit`"]),
        (EXTRACT.format("."), ["inside INPUT"]),
        ("extract corpus encoder --model emotion", ["no ledger", "new or empty OUTPUT"]),
        ("extract corpus out --model nowhere", ["nowhere is not an ecre model"]),
        ("prepare imdb out", ["'imdb'", "ecpe, ecf, dwie"]),
        ("prepare ecpe out --fold 11", ["--fold 1 to 10"]),
        ("prepare ecpe out --fold 1 --split 1", ["either"]),
        ("prepare ecpe out --from corpus", ["fold1_train.json", "--from"]),
        ("demo .", ["corpus is not the demo's"]),
    ],
)
def test_bad_input(ecre, folder, command, fragments):
    before = tiny.snapshot(folder), set(folder.iterdir())
    result = ecre(*shlex.split(command))
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1), result.err
    assert [fragment for fragment in fragments if fragment not in result.err] == [], result.err
    assert (tiny.snapshot(folder), set(folder.iterdir())) == before


def test_help_imports_neither_torch_nor_ray():
    command = [sys.executable, "-X", "importtime", "-m", "ray_jobs", "extract", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--text-column" in result.stdout
    assert "typer" in imported
    assert not imported & {"torch", "ray"}
