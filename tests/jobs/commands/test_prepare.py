"""Made-up files in the benchmarks' formats, read from a folder and from a local web server."""

import hashlib
import json
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from ray_jobs.commands.prepare import repository
from ray_jobs.commands.prepare.benchmark import Selection
from ray_jobs.commands.prepare.datasets.dialogre import DIALOGRE_EN
from ray_jobs.commands.prepare.job import BENCHMARKS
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
    for path in [f"data_v2/en/data/{name}.json" for name in ("train", "dev", "test")]:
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
    asked = set()
    for name, benchmark in BENCHMARKS.items():
        source = SimpleNamespace(
            rows=lambda path, _, r=benchmark.repository: asked.add((r, path)) or []
        )
        selections = (
            [Selection(fold=1), Selection(split=1), Selection(split=2)]
            if name == "ecpe"
            else [Selection()]
        )
        for selection in selections if benchmark.repository else []:
            benchmark.parts(source, selection)
    assert asked == {(r, pin.split()[1]) for r, _ in asked for pin in r.pins()}


def test_ecf_keeps_a_conversation_with_no_pair(ecre, tmp_path):
    turns = "1 | Host | neutral | It rains . | 0:01\n2 | Guest | joy | Good ! | 0:02\n"
    (tmp_path / "data").mkdir()
    for name in ("train", "dev", "test"):
        (tmp_path / f"data/{name}.txt").write_text(f"7 2\n(2,1),(2,2)\n{turns}9 2\n\n{turns}")
    result = ecre("prepare", "ecf", tmp_path / "out", "--from", tmp_path)
    assert (result.code, "Wang et al." in result.err, "GPL-3.0" in result.err) == (0, True, True)
    first, second = read(tmp_path / "out")[0]
    assert first["turns"][1] == {"speaker": "Guest", "text": "Good !"}
    assert first["pairs"] == [{"emotion": 1, "cause": n, "category": "joy"} for n in (0, 1)]
    assert (second["id"], second["pairs"]) == ("9", [])

    (tmp_path / "data/test.txt").write_text(f"7 3\n(2,1)\n{turns}")
    result = ecre("prepare", "ecf", tmp_path / "cut", "--from", tmp_path)
    assert (result.code, "test.txt is not in the benchmark's format" in result.err) == (2, True)


def test_semeval_has_its_direction_in_the_subject(ecre, tmp_path):
    labels = ["Cause-Effect(e2,e1)", "Cause-Effect(e1,e2)", *["Other"] * 8]
    sentence = '"The <e1>smoke</e1> of a "<e2>fire</e2>"."'
    content = "".join(f"{n}\t{sentence}\r\n{x}\r\nComment:\r\n\r\n" for n, x in enumerate(labels))
    for pin in BENCHMARKS["semeval2010"].repository.pins():
        (file := tmp_path / pin.split()[1]).parent.mkdir(parents=True)
        file.write_bytes(content.encode())
    assert ecre("prepare", "semeval2010", tmp_path / "out", "--from", tmp_path).code == 0
    train, valid, test = read(tmp_path / "out")
    assert (len(train), [row["id"] for row in valid], len(test)) == (9, ["9"], 10)
    assert train[0]["text"] == 'The smoke of a "fire".'
    assert [pair["subject"] for pair in train[0]["entity_pairs"]] == ["smoke", "fire"]
    found = [(r["subject"], r["subject_start"], r["labels"]) for t in train for r in t["relations"]]
    assert found[:3] == [
        ("fire", 16, ["Cause-Effect"]),
        ("smoke", 4, ["Cause-Effect"]),
        ("smoke", 4, []),
    ]


def test_tacred_comes_from_a_copy_and_takes_revisits_labels(ecre, tmp_path):
    row = {
        "id": "a",
        "relation": "no_relation",
        "token": ["The", "mill", "-LRB-", "Leeds", "-RRB-"],
    }
    row |= {"subj_start": 0, "subj_end": 1, "obj_start": 3, "obj_end": 3}
    for name in ("train", "dev", "test"):
        put(tmp_path / f"ldc/data/json/{name}.json", [row])
        put(tmp_path / f"tacrev/patch/{name}_patch.json", [{"id": "a", "relation": "org:city"}])
    result = ecre("prepare", "tacred", tmp_path / "out")
    assert (result.code, "licensed" in result.err) == (2, True)

    options = ["--from", tmp_path / "ldc", "--revisit", tmp_path / "tacrev"]
    assert ecre("prepare", "tacred", tmp_path / "out", *options).code == 0
    [train], _, [test] = read(tmp_path / "out")
    [label] = test["relations"]
    assert (test["text"], label["subject"], label["object"]) == (
        "The mill ( Leeds )",
        "The mill",
        "Leeds",
    )
    assert (train["relations"][0]["labels"], label["labels"]) == ([], ["org:city"])

    put(tmp_path / "tacrev/patch/dev_patch.json", [{"id": "b", "relation": "org:city"}])
    assert "lacks 1 of the rows" in ecre("prepare", "tacred", tmp_path / "other", *options).err
    assert "ecpe has no --revisit" in ecre("prepare", "ecpe", tmp_path / "other", *options).err


@pytest.fixture
def dwie(tmp_path, monkeypatch):
    """Eleven training articles and one test article, which are all the same."""
    text = "German Mayor Ada of Bonn, Germany. Ada"
    tags = {"German": "gpe0-x", "Mayor": "role", "Ada": "person", "Bonn": "location"}
    tags |= {"Germany": "gpe0", "Europe": "location"}
    concepts = [{"concept": n, "tags": [f"type::{tag}"]} for n, tag in enumerate(tags.values())]
    mentions = [
        {"begin": word.start(), "end": word.end(), "concept": list(tags).index(word[0])}
        for word in re.finditer(r"[A-Z]\w+", text)
    ]
    triples = [(0, "gpe0", 4), (3, "in0", 4), (3, "in0-x", 0), (2, "mayor_of", 3), (4, "in0", 5)]
    relations = [dict(zip("spo", triple, strict=True)) for triple in triples]
    article = {"content": text, "concepts": concepts, "mentions": mentions, "relations": relations}
    pins = []
    for n in range(12):
        file = tmp_path / f"copy/{n}.json"
        put(file, article | {"id": f"DW_{n}", "tags": ["test" if n == 5 else "train"]})
        pins.append(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}")
    monkeypatch.setattr(repository.Repository, "pins", lambda self: pins)
    return tmp_path / "copy"


@pytest.mark.parametrize(
    ("name", "labels", "types"),
    [
        ("dwie", "gpe0 in0 in0-x mayor_of", "demonym role person location country person"),
        ("relations-en", "located_in mayor_of", "demonym person location country person"),
    ],
)
def test_dwie_has_entities_and_validates_on_training_articles(
    ecre, dwie, tmp_path, name, labels, types
):
    assert ecre("prepare", name, tmp_path / "out", "--from", dwie).code == 0
    train, valid, [test] = read(tmp_path / "out")
    assert (len(train), [row["id"] for row in valid], test["id"]) == (9, ["DW_0", "DW_11"], "DW_5")
    assert [label for one in test["relations"] for label in one["labels"]] == labels.split()
    assert [mention["type"] for mention in test["mentions"]] == types.split()
    checked = ecre("check", tmp_path / "out/train.parquet")
    assert (checked.code, "cannot be found" in checked.out) == (0, False)
