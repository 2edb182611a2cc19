"""The speed benchmark's free job replaces stages by name, which a rename would silently undo."""

import runpy

from ray_jobs import cli
from ray_jobs.extraction.stages import pipeline


def test_the_free_job_replaces_stages_that_the_pipeline_uses(monkeypatch):
    before = dict(vars(pipeline))
    for name, value in before.items():
        monkeypatch.setitem(vars(pipeline), name, value)  # This restores it after the test.
    monkeypatch.setattr(cli, "main", lambda: None)
    runpy.run_module("benchmarks.speed.free_job", run_name="__main__")

    replaced = {name for name, value in vars(pipeline).items() if value is not before.get(name)}
    assert len(replaced) == 2
    assert replaced <= set(pipeline.Pipeline._dataset.__code__.co_names)
