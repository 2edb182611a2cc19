"""Every way by its name, and the loop that takes their samples in turn."""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context

from benchmarks.speed.ceiling import Ceiling
from benchmarks.speed.free_job import FreeJob
from benchmarks.speed.job import Job
from benchmarks.speed.paper import PaperNetwork
from benchmarks.speed.training import Training
from benchmarks.speed.ways import Authors, Case, Ecre, Found, Peer, Sample, Way


def _onnx(case: Case) -> Way:
    from benchmarks.speed.onnx_peer import OnnxPeer

    return OnnxPeer(case)


WAYS: dict[str, Callable[[Case], Way]] = {
    "authors": Authors,
    "peer": Peer,
    "onnx": _onnx,
    "paper": PaperNetwork,
    "ecre": Ecre,
    "found": Found,
    "fp32": partial(Ecre, precision="fp32"),
    "int8": partial(Ecre, precision="int8"),
    "compiled": partial(Ecre, compile=True),
    "fp8": partial(Ecre, precision="fp8", compile=True),
    "job": Job,
    "ceiling": Ceiling,
    "plain-training": partial(Training, plain=True),
    "training": partial(Training, plain=False),
    "free-job": FreeJob,
}
_ONLY_FOR = {
    **dict.fromkeys(["onnx", "fp32", "int8"], "cpu"),
    **dict.fromkeys(["compiled", "fp8"], "cuda"),
    "found": "relations",
    "paper": "emotion-cause",
}
_built: dict[str, Way] = {}


def usual_ways(device: str, task: str) -> list[str]:
    ways = [name for name in WAYS if _ONLY_FOR.get(name, device) in (device, task)]
    return [name for name in ways if name != "fp8" or find_spec("torchao")]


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
