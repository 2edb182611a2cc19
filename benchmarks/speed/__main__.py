"""Run one model in several ways, in turn and repeatedly, and hold ecre to its targets.

    python -m benchmarks.speed MODEL DATA [MODEL DATA] [--documents N] [--repeats N]
        [--only WAY ...]

DATA is labelled rows. It runs on a GPU if there is one, and exits 1 if a target is missed or the
findings differ. docs/performance.md describes each way.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import report
from benchmarks.speed.ceiling import Ceiling
from benchmarks.speed.job import FreeJob, Job
from benchmarks.speed.training import Training
from benchmarks.speed.ways import Authors, Case, Ecre, Peer, Sample, Way
from ecre_models.hardware import Hardware
from ray_jobs.inputs.labelled import Labelled
from ray_jobs.storage import Location, open_model


def _onnx(case: Case) -> Way:
    from benchmarks.speed.onnx_peer import OnnxPeer

    return OnnxPeer(case)


WAYS: dict[str, Callable[[Case], Way]] = {
    "authors": Authors,
    "peer": Peer,
    "onnx": _onnx,
    "ecre": Ecre,
    "int8": partial(Ecre, precision="int8"),
    "compiled": partial(Ecre, compile=True),
    "fp8": partial(Ecre, precision="fp8", compile=True),
    "job": Job,
    "ceiling": Ceiling,
    "plain-training": partial(Training, plain=True),
    "training": partial(Training, plain=False),
    "free-job": FreeJob,
}
_ONLY_ON = {"onnx": "cpu", "int8": "cpu", "compiled": "cuda", "fp8": "cuda"}
_built: dict[str, Way] = {}


def _sample(name: str, case: Case) -> Sample:
    """Each way has a process of its own, so that its memory is its own."""
    if name not in _built:
        _built[name] = WAYS[name](case)
    return _built[name].sample()


def measure(case: Case, names: list[str], repeats: int) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    with ExitStack() as stack:
        pools = {
            n: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for n in names
        }
        for repeat in range(1, repeats + 1):
            for name in names:
                samples[name].append(pools[name].submit(_sample, name, case).result())
                print(f"{name} {repeat}: {samples[name][-1].seconds:.2f} s", file=sys.stderr)
    return samples


def main() -> int:
    hardware = Hardware.choose()
    device = hardware.device.type
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--documents", type=int, default=50 if device == "cpu" else 2000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WAYS)
    arguments = parser.parse_args()
    names = arguments.only or [name for name in WAYS if _ONLY_ON.get(name, device) == device]

    verdicts = [report.help_is_quick()]
    for model, data in zip(arguments.paths[::2], arguments.paths[1::2], strict=True):
        task = open_model(Location.parse(str(model))).task_type
        documents = Labelled.read(Location.parse(str(data)), task).documents[: arguments.documents]
        with TemporaryDirectory() as scratch:
            samples = measure(Case(model, documents, Path(scratch)), names, arguments.repeats)
        print(f"\n{task.name}: {model} on {len(documents)} documents; {hardware}")
        verdicts.append(report.show(samples, task.name, device))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
