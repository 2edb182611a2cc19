import json
import subprocess
import sys

import pytest

from ray_jobs.io.storage import Location
from ray_jobs.ledger import lease
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import claim
from tests.jobs.tables import assert_exact

CLAIM_AND_DIE = """
import os, sys
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import claim
from ray_jobs.io.storage import Location
with claim(Journal(Location.parse(sys.argv[1])), sys.argv[2]):
    os._exit(0)
"""


def test_a_live_run_keeps_others_out_and_goes_on(
    extract, ecre, corpus, output, tmp_path, monkeypatch
):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.05)
    (tmp_path / "ids").write_text("0-0")
    journal = Journal(Location.parse(output))
    with claim(journal, str(corpus.folder)) as first:
        for second in (extract(), ecre("forget", output, "--ids", tmp_path / "ids")):
            assert (second.code, "another run (process" in second.err) == (1, True)
        assert extract("--dry-run").code == 0
        first.commit([])
    assert extract().code == 0


@pytest.mark.parametrize("machine", ["this", "another"])
def test_a_dead_runs_lease_needs_no_unlocking(
    extract, corpus, output, emotion_model, monkeypatch, machine
):
    monkeypatch.setattr(lease, "DEAD_AFTER_SECONDS", 0.1)
    subprocess.run([sys.executable, "-c", CLAIM_AND_DIE, output, corpus.folder], check=True)
    [file] = output.glob("_ledger/lease-*")
    if machine == "another":
        file.write_text(json.dumps(json.loads(file.read_text()) | {"pid_space": "another"}))
    result = extract()
    assert (result.code, "watching" in result.err) == (0, machine == "another")
    assert not file.exists()
    assert_exact(output, corpus.files, [emotion_model])
