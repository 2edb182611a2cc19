"""A task that writes a second table. It has a process of its own, as the schemas are constants."""

import subprocess
import sys

from tests import tiny
from tests.jobs.tables import read

PROGRAM = """
import sys
import pytest
from ecre_models.tasks.emotion_cause import EmotionCause
from ecre_models.tasks.base import TableRow

class Clause(TableRow):
    table = "clauses"
    words: str

def find(task, featurized, infer, threshold, real=EmotionCause.find):
    found = zip(featurized, real(task, featurized, infer, threshold))
    return [[*(Clause(words=text) for text in one.texts), *pairs] for one, pairs in found]

EmotionCause.other_row_types, EmotionCause.find = (Clause,), find

import ray_jobs
from ray_jobs.commands.forget import forget
from ray_jobs.io.storage import Location
from tests.jobs import inline

inline.install(pytest.MonkeyPatch())
corpus, output, model = sys.argv[1:]
ray_jobs.extract(corpus, output, model)
forget(Location.parse(output), {"erased"})
"""


def test_a_further_table_is_written_and_forgotten_from(tmp_path, emotion_model):
    rows = [{"id": "kept", "text": "tea, she was glad"}, {"id": "erased", "text": "bus, rain"}]
    corpus, output = tiny.write(tmp_path / "in/a.parquet", rows).parent, tmp_path / "output"
    subprocess.run([sys.executable, "-c", PROGRAM, corpus, output, emotion_model], check=True)
    clauses = [(row["doc_id"], row["words"]) for row in read(output, "clauses")]
    assert clauses == [("kept", "tea"), ("kept", "she was glad")]
    [document] = read(output, "documents")
    assert document["findings"] == len(read(output, "pairs"))
