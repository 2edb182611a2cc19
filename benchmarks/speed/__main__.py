"""Run one model in several ways, in turn and repeatedly, and hold ecre to its targets.

    python -m benchmarks.speed MODEL DATA [MODEL DATA] [--documents N] [--repeats N]
        [--only WAY ...]

DATA is labelled rows. It runs on a GPU if there is one, and exits 1 if a target is missed or the
findings differ. docs/performance.md describes each way.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import report
from benchmarks.speed.measuring import WAYS, measure, usual_ways
from benchmarks.speed.ways import Case
from ecre_models.nn.hardware import Hardware
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location, open_model


def main() -> int:
    hardware = Hardware.choose()
    device = hardware.device.type
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--documents", type=int, default=50 if device == "cpu" else 2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WAYS)
    arguments = parser.parse_args()

    verdicts = [report.help_is_quick()]
    for model, data in zip(arguments.paths[::2], arguments.paths[1::2], strict=True):
        task = open_model(Location.parse(str(model))).task_type
        corpus = Labelled.read(Location.parse(str(data)), task).documents
        documents = corpus[: arguments.documents]
        names = arguments.only or usual_ways(device, task.name)
        with TemporaryDirectory() as scratch:
            samples = measure(
                Case(model, documents, corpus, Path(scratch)), names, arguments.repeats
            )
        print(f"\n{task.name}: {model} on {len(documents)} documents; {hardware}")
        verdicts.append(report.show(samples, task.name, device))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
