"""The pipeline's real stages, one after another in this process, with no Ray."""

from contextlib import nullcontext

from ray_jobs.extraction import job
from ray_jobs.extraction.faults.isolation import CrashTracker, isolate_faults
from ray_jobs.extraction.run import Work
from ray_jobs.extraction.stages import dispatch, writing
from ray_jobs.extraction.stages.reading import UnitReader
from ray_jobs.extraction.stages.replica import Replica
from ray_jobs.runtime import cluster
from ray_jobs.runtime.resources import workers


class InlinePipeline:
    replica = Replica
    done = []

    def __init__(self, run, team, unit_rows):
        self._run, self._team = run, team

    def run(self, units):
        stages = UnitReader(self._run), self.replica(self._run, self._team)
        for unit in units:
            work = Work(unit)
            for stage in stages:
                with isolate_faults(CrashTracker(lambda node: True), unit.name, "here") as isolator:
                    stage(work, isolator)
            writing.write(self._run, work)
            self.done.append(unit)
            yield work


def install(monkeypatch):
    monkeypatch.setattr(InlinePipeline, "done", [])
    monkeypatch.setattr(dispatch, "Pipeline", InlinePipeline)
    monkeypatch.setattr(job, "check_shared", lambda read, written: None)
    monkeypatch.setattr(cluster, "connect", nullcontext)
    monkeypatch.setattr(workers, "cluster_machines", lambda: [workers.this_machine()])
