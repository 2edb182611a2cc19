"""Workers that say where they are, wait at a test's gates, and die of the word "poison".

`python -m tests.jobs.spies FOLDER ARGUMENTS` is ecre with such workers. They compute on the CPU,
even when Ray has given them a logical GPU.
"""

import json
import os
import pickle
import sys
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import ray

from ray_jobs import cli
from ray_jobs.runtime.resources import workers
from ray_jobs.runtime.resources.workers import Workers


@dataclass(frozen=True)
class Spies(Workers):
    """A `Workers` whose processes wait at the gates in a folder."""

    folder: Path

    def pin(self):
        from ecre_models.extractor import Extractor
        from ecre_models.training.stepper import Stepper

        run, step = Extractor.run, Stepper.step

        def spied_run(extractor, featurized, threshold=None):
            content = pickle.dumps(featurized)
            if b"poison" in content:
                os._exit(1)
            self._wait(lambda gate: gate.encode() in content)
            return run(extractor, featurized, threshold)

        def spied_step(stepper, documents):
            self._wait(lambda gate: gate == f"step{stepper.taken}")
            step(stepper, documents)

        Extractor.run, Stepper.step = spied_run, spied_step
        return Workers.pin(replace(self, on_gpu=False))

    def _wait(self, applies):
        for gate in [gate for gate in self.folder.glob("*.gate") if applies(gate.stem)]:
            node = ray.get_runtime_context().get_node_id()
            whereabouts = {
                "pid": os.getpid(),
                "node": node,
                "gpus": os.getenv("CUDA_VISIBLE_DEVICES"),
            }
            with gate.open("a") as waiting:
                print(json.dumps(whereabouts), file=waiting)
            while gate.exists():
                time.sleep(0.05)


class Gate:
    """A file that holds up each replica whose rows contain a word.

    With a word such as `step7`, it holds up each training worker at that step.
    """

    def __init__(self, folder, word):
        self._file = folder / f"{word}.gate"
        self._file.touch()

    def waiting(self):
        """Return the process id, the node and the GPUs of each worker that has come to the gate."""
        return [json.loads(line) for line in self._file.read_text().splitlines()]

    def open(self):
        """Let the workers go on."""
        self._file.unlink()


if __name__ == "__main__":
    workers.Workers = partial(Spies, folder=Path(sys.argv.pop(1)))
    cli.main()
