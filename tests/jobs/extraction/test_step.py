"""`ExtractStep` on one batch, with no Ray. tests/jobs/test_docs.py runs it in a pipeline."""

from types import SimpleNamespace

import pyarrow as pa
import pytest
import ray

from ecre_models.errors import InputError
from ray_jobs.extraction.step import ExtractStep


def test_column_names_match_as_they_do_in_files(emotion_model, monkeypatch):
    context = SimpleNamespace(get_assigned_resources=dict)
    monkeypatch.setattr(ray, "get_runtime_context", lambda: context)
    step = ExtractStep(emotion_model)
    for name, value in [("Text ", "she was glad"), ("Turns", ["she: was glad"])]:
        [row] = step(pa.table({name: [value]})).to_pylist()
        assert (row[name], row["pairs_status"]) == (value, "ok")
    with pytest.raises(InputError, match="two columns for `text`"):
        step(pa.table({"Text": ["a"], "TEXT": ["b"]}))
