"""Made-up files in the benchmarks' formats, read from a folder and from a local web server."""

import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyarrow.parquet as pq
import pytest

from ray_jobs.datasets import repository
from ray_jobs.datasets.dialogre import DIALOGRE_EN
from ray_jobs.datasets.prepare import BENCHMARKS
from tests import tiny

PARTS = ("train", "valid", "test")
DIALOGUE = [
    ["Speaker 1: Hello, sis.", "Speaker 2: Hello."],
    [
        {"x": "Speaker 1", "y": "Speaker 2", "r": ["per:siblings"], "t": ["sis"]},
        {"x": "Speaker 1", "y": "sis", "r": ["unanswerable"], "t": [""]},
    ],
]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def read(folder):
    return [pq.read_table(folder / f"{part}.parquet").to_pylist() for part in PARTS]


@pytest.fixture
def ecpe(tmp_path):
    clauses = [
        {"clause": "下雨了", "emotion_category": "null"},
        {"clause": "她很高兴", "emotion_category": "happiness&surprise"},
    ]
    names = [f"split10/fold{n}_test" for n in range(1, 11)]
    for name in names + [f"split20/fold{n}_{part}" for n in (1, 2) for part in PARTS]:
        document = {"doc_id": name, "pairs": [[2, 1], [2, 1]], "clauses": clauses}
        put(tmp_path / f"copy/data/{name}.json", [document])
    return tmp_path / "copy"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """DialogRE's folder on a server, with its files pinned as they are now."""
    source = DIALOGRE_EN.repository
    root = tmp_path / "www" / source.name / source.commit
    pins = []
    for path in [path for paths in DIALOGRE_EN.files(None, None).values() for path in paths]:
        put(root / path, [DIALOGUE])
        pins.append(f"{hashlib.sha256((root / path).read_bytes()).hexdigest()}  {path}")
    monkeypatch.setattr(repository.Repository, "pins", lambda self: pins)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(repository, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield root
        server.shutdown()


def test_a_split_counts_from_zero_and_has_each_pair_once(ecre, ecpe, tmp_path):
    result = ecre("prepare", "ecpe", tmp_path / "out", "--from", ecpe, "--split", 2)
    assert result.code == 0
    assert "Xia and Ding" in result.err
    assert "differs from commit" in result.err
    pairs = [{"emotion": 1, "cause": 0, "category": name} for name in ("happiness", "surprise")]
    assert read(tmp_path / "out") == [
        [{"id": f"split20/fold2_{part}", "clauses": ["下雨了", "她很高兴"], "pairs": pairs}]
        for part in PARTS
    ]


@pytest.mark.parametrize("fold", range(1, 11))
def test_a_folds_validation_rows_come_out_of_its_training_rows(ecre, ecpe, tmp_path, fold):
    assert ecre("prepare", "ecpe", tmp_path / "out", "--from", ecpe, "--fold", fold).code == 0
    train, valid, test = ([row["id"] for row in rows] for rows in read(tmp_path / "out"))
    assert test == [f"split10/fold{fold}_test"]
    assert (len(train), len(valid), len({*train, *valid, *test})) == (8, 1, 10)


def test_other_rows_are_not_overwritten(ecre, ecpe, tmp_path):
    command = ["prepare", "ecpe", tmp_path / "out", "--from", ecpe]
    assert ecre(*command).code == ecre(*command).code == 0
    before = tiny.snapshot(tmp_path / "out")
    assert ecre(*command, "--fold", 1).code == 2
    assert tiny.snapshot(tmp_path / "out") == before


def test_dialogre_is_downloaded_with_its_unanswerable_pairs(ecre, served, tmp_path):
    assert ecre("prepare", "dialogre-en", tmp_path / "out").code == 0
    [row] = read(tmp_path / "out")[1]
    assert (row["id"], row["turns"]) == ("dev-0", DIALOGUE[0])
    assert [pair["object"] for pair in row["entity_pairs"]] == ["Speaker 2", "sis"]
    labels = [(relation["labels"], relation["triggers"]) for relation in row["relations"]]
    assert labels == [(["per:siblings"], ["sis"]), ([], [])]


def test_a_changed_or_missing_download_writes_nothing(ecre, served, tmp_path):
    put(served / "data_v2/en/data/test.json", [])
    changed = ecre("prepare", "dialogre-en", tmp_path / "out")
    (served / "data_v2/en/data/test.json").unlink()
    missing = ecre("prepare", "dialogre-en", tmp_path / "out")
    assert (changed.code, missing.code) == (1, 1)
    assert "pinned hash" in changed.err
    assert "cannot download" in missing.err
    assert not (tmp_path / "out").exists()


def test_every_file_that_can_be_asked_for_is_pinned():
    choices = {"ecpe": [(1, None), (None, 1), (None, 2)], "dialogre-en": [(None, None)]}
    for name, benchmark in BENCHMARKS.items():
        asked = {p for c in choices[name] for paths in benchmark.files(*c).values() for p in paths}
        assert asked == {pin.split()[1] for pin in benchmark.repository.pins()}
