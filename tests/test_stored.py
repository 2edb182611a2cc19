"""What users stored with any release must open in every release. Never regenerate these files."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

from ecre_models.extractor import Extractor
from ecre_models.nn.hardware import Hardware
from ray_jobs.extraction.forgetting.forgotten import Forgotten, text_digest
from ray_jobs.io import parquet
from ray_jobs.io.columns import Columns
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Unaccepted
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.files.schemas import SCHEMAS, schema_of
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import claim, leftovers

STORED = Path(__file__).with_name("stored")


def with_weights(stored, folder):
    """The repository holds the weights' names and shapes. Their values come from a formula."""
    shutil.copytree(stored, folder)
    weights = {}
    for n, (name, shape) in enumerate(json.loads((folder / "shapes.json").read_text()).items()):
        steps = torch.arange(torch.Size(shape).numel()) + n
        weights[name] = ((steps * steps * 37 + steps * 11) % 101 / 200 - 0.25).reshape(shape)
        weights[name] += name.endswith(("LayerNorm.weight", "classifier.bias"))
    content = safetensors.torch.save(weights)
    (folder / "model.safetensors").write_bytes(content)
    manifest = json.loads((folder / "ecre.json").read_text())
    manifest["files"]["model.safetensors"] = hashlib.sha256(content).hexdigest()
    (folder / "ecre.json").write_text(json.dumps(manifest))
    return folder


def restore(stored, folder):
    """Git keeps no file times, and the ledger has the root where the corpus then was."""
    for name in ("corpus", "output"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(STORED / stored / name, folder / name)
    for file in (folder / "output/_ledger").iterdir():
        file.write_text(json.dumps(json.loads(file.read_text()) | {"root": str(folder / "corpus")}))
    for part in Journal(Location.parse(folder / "output")).state.parts.values():
        for piece in part.slices:
            if (file := folder / "corpus" / piece.file).exists():
                os.utime(file, ns=(int(piece.version.split("-")[1]),) * 2)


@pytest.mark.parametrize(
    "name",
    [
        "emotion-cause-1",
        "relations-1",
        "scenes-1",
        "sentences-2",
        "screened-3",
        "read-once-4",
        "entities-4",
    ],
)
def test_a_model_gives_the_same_findings(tmp_path, name):
    folder = with_weights(STORED / name, tmp_path / "model")
    model = Extractor.load(open_model(Location.parse(folder)), Hardware.choose("cpu", "fp32"))
    case = json.loads((folder / "expected.json").read_text())
    [result] = model.extract([case["row"]])
    assert result.findings
    expected = [pytest.approx(finding, abs=1e-4) for finding in case["findings"]]
    columns = set(case["findings"][0])
    assert [finding.model_dump(include=columns) for finding in result.findings] == expected


def test_a_format_1_models_hash_stays():
    assert open_model(Location.parse(STORED / "relations-1")).hash == "7976143e26d1b023"


def test_a_format_1_output_opens_whole_and_can_be_changed(tmp_path):
    output = Location.parse(shutil.copytree(STORED / "output-1", tmp_path / "output"))
    journal = Journal(output)
    state = journal.state

    def documents():
        files = [file for file in state.result_files() if file.startswith("documents/")]
        return sorted(row["doc_id"] for f in files for row in parquet.read(output / f).to_pylist())

    assert documents() == sorted(["0-0", "0-1", "2-0", "2-1"] * 2)
    for file in state.result_files():
        stored = parquet.read(output / file).schema
        assert list(stored) == list(SCHEMAS[layout.folder_of(file)])[: len(stored)]
    parts = state.parts.values()
    versions = {piece.file: piece.version for part in parts for piece in part.slices}
    goal = planner.Goal(versions, {part.task: part.setup for part in parts})
    assert planner.unfinished(state, goal) == []
    assert leftovers(journal, layout.stored_files(output)) == []

    with claim(journal, state.root) as writer:
        writer.retire(planner.files_by_part(state, ["day=1/a.parquet"]))
    assert documents() == sorted(["2-0", "2-1"] * 2)


def test_a_compacted_format_2_output_opens_whole_and_knows_what_it_forgot():
    output = Location.parse(STORED / "output-2")
    state = Journal(output).state
    tables = [parquet.read(output / part.documents_file) for part in state.parts.values()]
    assert [table["doc_id"].to_pylist() for table in tables] == [["kept"], ["later"]]
    rows = [{"id": "erased"}, {"text": "he was angry"}, {"id": "kept", "text": "she was glad"}]
    assert list(map(Forgotten(state.forgotten).holds, rows)) == [True, True, False]
    assert Forgotten(state.forgotten).holds({"text": "he was angry", "clauses": ["he was"]})


def test_a_format_3_digest_of_several_columns_keeps_its_row_out():
    digest = hashlib.sha256(b'["a, b", ["a", "b"]]').hexdigest()[:32]
    assert Forgotten({"text:text": {digest}}).holds({"text": "a, b", "clauses": ["a", "b"]})


def test_a_format_4_output_knows_what_it_forgot_and_what_it_has_not_accepted():
    output = Location.parse(STORED / "output-4")
    journal = Journal(output)
    state, forgotten = journal.state, Forgotten(journal.state.forgotten)
    assert layout.stored_files(output) == state.result_files()
    [part] = state.parts.values()
    assert parquet.read(output / part.documents_file)["doc_id"].to_pylist() == ["kept", "a.jsonl:2"]
    digests = parquet.read(output / part.digests_file)["text_digest"].to_pylist()
    assert digests == [text_digest({"text": "she was glad"}, Columns()), None]
    assert state.batches.unaccepted == (Unaccepted(task=part.task, batch=part.batch, rows=3),)
    assert forgotten.holds({"text": "he was\r\nangry "})
    assert [forgotten.holds_position(file, 1) for file in ("a.jsonl", "b.jsonl")] == [False, True]


def test_a_format_3_output_opens_whole_and_knows_its_columns_types():
    output = Location.parse(STORED / "output-3")
    [part] = Journal(output).state.parts.values()
    assert part.setup.kept_columns == (("day", "date"), ("stars", "int64"))
    for file in part.files:
        schema = schema_of(layout.folder_of(file), part.setup.kept_columns)
        assert parquet.read(output / file).schema == schema
