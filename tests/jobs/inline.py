"""The pipeline's real stages, one after another in this process, with no Ray."""

from contextlib import nullcontext

from ray_jobs.extraction import job
from ray_jobs.extraction.faults.isolation import CrashTracker, isolate_faults
from ray_jobs.extraction.run import Work
from ray_jobs.extraction.stages import dispatch, writing
from ray_jobs.extraction.stages.reading import UnitReader
from ray_jobs.extraction.stages.replica import Replica
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources.workers import this_machine


class InlinePipeline:
    """A stand-in for `Pipeline`, which lists the units that it has run in `done`."""

    replica = Replica
    done = []

    def __init__(self, run, workers, unit_rows):
        self._run, self._workers = run, workers

    def run(self, units):
        stages = UnitReader(self._run), self.replica(self._run, self._workers)
        for unit in units:
            work = Work(unit)
            for stage in stages:
                with isolate_faults(CrashTracker(lambda node: True), unit.name, "here") as isolator:
                    stage(work, isolator)
            writing.write(self._run, work)
            self.done.append(unit)
            yield work


def install(monkeypatch):
    """Make extraction run in this process."""
    monkeypatch.setattr(InlinePipeline, "done", [])
    monkeypatch.setattr(dispatch, "Pipeline", InlinePipeline)
    monkeypatch.setattr(job, "check_shared", lambda read, written: None)
    monkeypatch.setattr(cluster, "connect", nullcontext)
    monkeypatch.setattr(
        "ray_jobs.runtime.resources.workers.cluster_machines", lambda: [this_machine()]
    )
