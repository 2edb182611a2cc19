"""The whole command on 10,000 small files, and on one file at two sizes. Exits 1 on a miss.

    python -m benchmarks.scale FOLDER

FOLDER is new, and local or on s3://. The model is the tests' tiny one, so that the job's own costs
show. The large files' rows have about 1,000 characters. All are split and tokenized, and one in a
hundred reaches the network, since the others come with an empty list of `emotions`.
"""

import random
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow as pa

from ray_jobs.io import parquet
from ray_jobs.io.storage import Location, in_parallel
from tests import tiny

FIRST_SECONDS, MEMORY_GROWTH, TIME_GROWTH = 60, 1.2, 11


@dataclass
class Measured:
    seconds: float = 0
    first_commit: float = 0
    peak_mib: int = 0
    """The proportional set sizes of all processes, Ray's included."""

    replica_seconds: dict[int, float] = field(default_factory=dict)

    def __str__(self) -> str:
        replicas = ", ".join(f"{seconds:.0f} s" for seconds in self.replica_seconds.values())
        return (
            f"{self.seconds:.1f} s, first commit at {self.first_commit:.1f} s, "
            f"peak {self.peak_mib} MiB, replicas' CPU time: {replicas or 'none'}"
        )


def measure(name: str, folder: Location, model: Path) -> Measured:
    command = ["extract", folder / "in", folder / "out", "--model", model, "--workers", 2]
    result, started = Measured(), time.monotonic()
    run = psutil.Popen([sys.executable, "-m", "ray_jobs", *map(str, command)])
    while run.poll() is None:
        result.seconds, memory = time.monotonic() - started, 0
        if not result.first_commit and (folder / "out/_ledger/000000000002.json").exists():
            result.first_commit = result.seconds
        with suppress(psutil.Error):
            for process in [run, *run.children(recursive=True)]:
                memory += process.memory_full_info().pss
                if "(Extract)" in " ".join(process.cmdline()):
                    result.replica_seconds[process.pid] = process.cpu_times().user
        result.peak_mib = max(result.peak_mib, memory >> 20)
        with suppress(psutil.TimeoutExpired):
            run.wait(2)
    assert run.returncode == 0
    result.seconds = time.monotonic() - started
    print(f"{name}: {result}", flush=True)
    return result


def one_file(folder: Location, model: Path, count: int) -> Measured:
    rng = random.Random(0)
    texts = (", ".join(rng.choices(tiny.FILLERS, k=65)) for _ in range(count))
    rows = [{"text": text, "emotions": [] if n % 100 else None} for n, text in enumerate(texts)]
    (folder / "in/all.parquet").write(parquet.encode(pa.Table.from_pylist(rows)))
    return measure(f"{count:,} rows in one file", folder, model)


def main(url: str) -> None:
    folder = Location.parse(url)
    with TemporaryDirectory() as scratch:
        encoder = tiny.save_encoder(Path(scratch, "encoder"))
        model = tiny.save(tiny.talkative("emotion-cause", encoder), Path(scratch, "model"))
        content = parquet.encode(pa.Table.from_pylist(tiny.corpus(1)))
        in_parallel(lambda n: (folder / f"many/in/{n}.parquet").write(content), range(10_000))
        many = measure("10,000 files", folder / "many", model)
        measure("the same, with nothing new", folder / "many", model)
        small, large = (one_file(folder / str(n), model, n) for n in (10_000, 100_000))
    memory, seconds = large.peak_mib / small.peak_mib, large.seconds / small.seconds
    print(f"at ten times the rows: {memory:.2f} times the memory, {seconds:.1f} times the time")
    sys.exit(many.first_commit > FIRST_SECONDS or memory > MEMORY_GROWTH or seconds > TIME_GROWTH)


if __name__ == "__main__":
    main(*sys.argv[1:])
