import json
import shutil
import subprocess
import sys

import pytest

import ecre_models
from ecre_models.checkpoint.card import model_card
from ray_jobs.io.storage import Location, open_model
from tests import tiny


@pytest.fixture
def copy(relation_model, tmp_path):
    return shutil.copytree(relation_model, tmp_path / "model")


def edit_manifest(folder, **changes):
    manifest = json.loads((folder / "ecre.json").read_text())
    (folder / "ecre.json").write_text(json.dumps(manifest | changes))


@pytest.mark.parametrize("task", ["emotion-cause", "relations"])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_saved_model_gives_the_same_results(encoder, tmp_path, task, recipe):
    model = tiny.talkative(task, encoder, recipe)
    loaded = ecre_models.load(tiny.save(model, tmp_path))
    model = type(model)(model.task, model.network, loaded.hardware)
    texts = [row["text"] for row in tiny.corpus(10)]
    assert any(result.findings for result in model.extract(texts))
    model.network.encoder.optimize_for_inference(model.hardware)
    assert loaded.extract(texts) == model.extract(texts)


def test_the_hash_covers_what_changes_results_and_not_the_card(copy, encoder, tmp_path):
    original = open_model(Location.parse(copy)).hash
    (copy / "README.md").write_text("notes")
    edit_manifest(copy)
    assert open_model(Location.parse(copy)).hash == original
    edit_manifest(copy, threshold=0.25)
    other = tiny.save(tiny.talkative("relations", encoder, seed=1), tmp_path / "other")
    assert len({original, *(open_model(Location.parse(f)).hash for f in (copy, other))}) == 3


@pytest.mark.parametrize(
    "name", ["model.safetensors", "tokenizer.json", "config.json", "ecre.json"]
)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(ecre_models.InputError, match=f"{name} is damaged"):
        ecre_models.load(copy)
    (copy / name).unlink()
    with pytest.raises(ecre_models.InputError, match=f"has no {name}"):
        ecre_models.load(copy)


def test_a_newer_format_is_refused(copy):
    edit_manifest(copy, format_version=99, novelty=True)
    with pytest.raises(ecre_models.InputError, match="upgrade"):
        ecre_models.load(copy)


def test_labels_stay_text_in_the_card(copy):
    edit_manifest(copy, labels=["<b>|x", "a\n# b"])
    card = model_card(open_model(Location.parse(copy)).manifest, {})
    assert r"| Labels | \<b\>\|x, a \# b |" in card


def test_a_format_3_models_terms_come_from_its_card(copy):
    (copy / "README.md").write_text("| Terms of the data | Research\\_only. |\n")
    assert open_model(Location.parse(copy)).terms() == []
    edit_manifest(copy, format_version=3)
    assert open_model(Location.parse(copy)).terms() == ["Research_only."]


def test_reading_documents_loads_no_torch():
    code = "import ecre_models.checkpoint.folder, sys; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
