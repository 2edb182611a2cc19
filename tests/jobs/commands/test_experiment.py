"""`ecre experiment`, on made-up files in the benchmarks' formats."""

import json
import re
from pathlib import Path

import pytest
import yaml

from ray_jobs.commands.experiment import plan
from ray_jobs.commands.experiment.summary import summary
from ray_jobs.commands.experiment.table import read_table
from ray_jobs.config import user_layers
from ray_jobs.io.storage import Location
from tests import tiny

TABLES = Path(__file__).parents[3] / "configs/tables"


@pytest.fixture
def planned(monkeypatch, tmp_path):
    monkeypatch.setattr(plan, "_prepared", lambda dataset, folder, *_: folder.name)

    def runs(name, *settings, most=None):
        table, rows = read_table(Location.parse(TABLES / name))
        folder, layers = Location.parse(tmp_path), user_layers(None, settings, {})
        request = plan.Request(folder, None, folder, layers, most_runs=most)
        return table, rows, plan.plan(rows, table.figures, request)

    return runs


@pytest.mark.parametrize("name", sorted(path.name for path in TABLES.iterdir()))
def test_every_run_of_a_table_is_another(planned, name):
    table, rows, runs = planned(name)
    assert len({run.scores for run in runs}) == len(runs) >= len(rows) > 1
    assert all(row.published.keys() <= set(table.figures) for row in rows.values())


def test_runs_are_shared_only_where_the_model_is_the_same(planned):
    def models(*arguments):
        return {run.model for run in planned(*arguments)[2]}

    variants = models("mmr-variants.yaml")
    assert len(variants & models("mmr-queries.yaml")) == 10
    assert models("mmr-ece.yaml", "compute.workers=2") < variants
    assert not models("mmr-variants.yaml", "training.epochs=1") & variants


def test_the_table_has_the_mean_and_spread_and_owns_up_to_a_reduced_run(planned):
    def shown(*settings, most=None):
        table, rows, runs = planned("mmr-splits.yaml", *settings, most=most)
        for run, f1 in zip(runs, [70, 74, 80, 80], strict=False):
            scores = {"scores": {"pairs": {"f1": f1}}, "epoch_seconds": 90, "documents": 195}
            run.scores.write(json.dumps(scores).encode())
        return " ".join(summary(table, rows, runs).split())

    assert "| MM-R | 2 of 2 | | 91.88 | | 78.45 | 72.00 ± 2.83 | 77.06 | 1.50 ± 0.00 |" in shown()
    assert "no reproduction" not in shown("compute.workers=2")
    assert "no reproduction of the published figures: encoder.layers=2." in shown(
        "encoder.layers=2"
    )
    assert "some runs are left out" in shown(most=1)


@pytest.mark.slow
def test_a_failed_run_spares_the_others_and_a_rerun_does_only_what_is_left(ecre, encoder, tmp_path):
    stories = [row for row in tiny.labelled("emotion-cause", 12) if row["pairs"]]
    documents = [
        {
            "doc_id": str(n),
            "clauses": [{"clause": text, "emotion_category": "null"} for text in row["clauses"]],
            "pairs": [[pair["emotion"] + 1, pair["cause"] + 1] for pair in row["pairs"]],
        }
        for n, row in enumerate(stories)
    ]
    (tmp_path / "data/split20").mkdir(parents=True)
    for part in ("train", "valid", "test"):
        (tmp_path / f"data/split20/fold1_{part}.json").write_text(json.dumps(documents))
    settings = {"encoder": {"name": str(encoder)}, "training": {"epochs": 1}}
    rows = {
        "deep": {"settings": {"encoder": {"layers": 9}}},
        "found": {"published": {"pairs": 77.06}},
        "given": {"candidates": "given"},
    }
    table = {"title": "T", "figures": ["pairs"], "rows": rows}
    table["every_row"] = {"dataset": "ecpe", "settings": settings}
    (tmp_path / "table.yaml").write_text(yaml.dump(table))
    command = ["experiment", tmp_path / "table.yaml", tmp_path / "out", "--from", tmp_path]

    result = ecre(*command, "--parallel", 2)
    assert result.code == 1, result.err
    assert re.search(r"deep, ecpe, seed 0: .* has only 2 layers", result.err)
    assert re.search(r"found +\| 1 of 1 \| [\d.]+ +\| 77.06 +\| [\d.]+", result.out)
    [model] = (tmp_path / "out/models").iterdir()
    data = tmp_path / "out/data/ecpe/test.parquet"
    direct = json.loads(ecre("evaluate", model, data, "--candidates", "given", "--json").out)
    assert re.search(rf"given +\| 1 of 1 \| {direct['scores']['pairs']['f1']:.2f}", result.out)

    before = tiny.snapshot(tmp_path / "out")
    again = ecre(*command, "--only", "found", "--only", "given")
    assert (again.code, "0 of 2 runs are left" in again.err) == (0, True)
    assert tiny.snapshot(tmp_path / "out") == before
    assert "there is no row 'x'" in ecre(*command, "--only", "x").err
    assert "set `seeds`" in ecre(*command, "--set", "training.seed=7").err
    (tmp_path / "data/split20/fold1_test.json").write_text(json.dumps(documents[:2]))
    assert "exists, with other rows" in ecre(*command).err
