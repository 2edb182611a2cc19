"""Open the ledger of a year of nights, and simulate the planning of a billion documents.

    python -m benchmarks.planning s3://BUCKET/NEW-FOLDER

The simulation runs the preflight and the planner on a million imaginary files of 1,000 rows. What
a listing and a look into one file cost is measured on the real server, and multiplied.
"""

import math
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import fsspec
import pyarrow as pa
from fsspec.implementations.memory import MemoryFileSystem
from s3fs import S3FileSystem

from ecre_models.tasks.base import RESULTS_VERSION
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.planning import pending
from ray_jobs.extraction.planning.preflight import run_preflight
from ray_jobs.extraction.reporting.summary import Summary
from ray_jobs.io import parquet
from ray_jobs.io.columns import Columns, Size
from ray_jobs.io.storage import Location, in_parallel
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Counts, Entry, Part, Setup, Slice
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import claim
from tests import tiny

TASK, FILES, ROWS = "emotion-cause", 1_000_000, 1_000


class Imaginary(MemoryFileSystem):
    """Lists the names in `folders` as S3 would, and counts the pages and the reads."""

    folders: dict[str, Sequence[str]] = {}
    requests = 0

    def find(self, path, **options):
        keys = (f"{path}/{name}" for name in self.folders.get(path, ()))
        same = {"size": 1, "Size": 1, "type": "file", "StorageClass": "STANDARD"}
        found = {
            key: same | {"name": key, "Key": key, "ETag": f"{len(key):032}", "time": datetime.now()}
            for key in keys
        } or super().find(path, **options)
        Imaginary.requests += math.ceil(len(found) / 1000) or 1
        return found

    def cat_file(self, path, **options):
        Imaginary.requests += 1
        return super().cat_file(path, **options)


@contextmanager
def timed(name: str) -> Iterator[None]:
    Imaginary.requests, started, real = 0, time.perf_counter(), S3FileSystem._call_s3

    def counted(*arguments, **options):
        Imaginary.requests += 1
        return real(*arguments, **options)

    with patch.object(S3FileSystem, "_call_s3", counted):
        yield
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{name}: {seconds:.1f} s, {Imaginary.requests} requests, peak {peak} MiB", flush=True)


def part(slices: list[Slice], setup: Setup, with_files: bool) -> Part:
    name = layout.new_name(1)
    files = layout.files_of(name, TASK, slices[0].file) if with_files else []
    facts = {"results_version": RESULTS_VERSION, "hardware": "", "counts": Counts(ok=1)}
    return Part(name=name, task=TASK, setup=setup, slices=slices, files=files, **facts)


def year(folder: Location, scratch: Path) -> None:
    journal = Journal(Location.parse(scratch / "year"))
    setup = Setup(model="", text_column="text", id_column="id")
    for night in range(365):
        with claim(journal, "/in") as writer:
            for unit in range(20):
                names = (f"day={night}/{unit}-{n}.parquet" for n in range(10))
                slices = [Slice(name, "0" * 32, ROWS, 0, ROWS) for name in names]
                writer.commit([part(slices, setup, with_files=False)])
    tiny.copy(journal.output, folder)
    with timed("opening 365 nights of 20 units and 200 files"):
        assert len(Journal(folder).state.inputs()) == 365 * 200


def real_files(folder: Location) -> None:
    content = parquet.encode(pa.Table.from_pylist(tiny.corpus(ROWS)))
    in_parallel(lambda n: (folder / f"{n}.parquet").write(content), range(1000))
    with timed("listing 1,000 real files"):
        files = folder.files()
    with timed("looking into 1,000 real files"):
        in_parallel(lambda name: Columns().inspect(folder / name, [], (), files[name]), files)


def billion(model: Location) -> None:
    fsspec.register_implementation("memory", Imaginary, clobber=True)
    corpus, output = Location.parse("memory://in"), Location.parse("memory://out")
    corpus.fs.mkdir("/in")
    Imaginary.folders["/in"] = [f"day={n // 1000}/part-{n:07}.parquet" for n in range(FILES)]
    settings = ExtractSettings()
    with timed("first night"), patch.object(Columns, "inspect", lambda *_: Size(ROWS, 500)):
        preflight = run_preflight([corpus], output, [model], settings, dry_run=True)
        waves = pending.waves(preflight, settings, Summary(output, 0, dry_run=True))
        units = [unit for wave in waves for unit in planner.cut(wave.gaps, 10_000)]
    print(f"{len(units):,} units of {sum(unit.rows for unit in units):,} rows")

    parts = [part(unit.slices, preflight.goal.setups[TASK], with_files=True) for unit in units]
    who = {"run_id": "", "time": datetime.now(UTC), "release": "", "root": str(corpus)}
    for added in [parts[:-999], *([one] for one in parts[-999:])]:  # Just before a compaction.
        entry = Entry(**who, added=added).model_dump_json().encode()
        preflight.journal.last += 1
        (output / f"_ledger/{preflight.journal.last:012}.json").write(entry)
    for n, table in enumerate(["pairs", "documents", "_digests"]):
        Imaginary.folders[f"/out/{table}"] = [p.files[n].partition("/")[2] for p in parts]
    del preflight, units, parts, added
    with timed("a later night, with nothing new"):
        assert not run_preflight([corpus], output, [model], settings, dry_run=True).unfinished


def main(url: str) -> None:
    with TemporaryDirectory() as scratch:
        year(Location.parse(url) / "year", Path(scratch))
        real_files(Location.parse(url) / "files")
        encoder = tiny.save_encoder(Path(scratch, "encoder"))
        model = tiny.save(tiny.talkative(TASK, encoder), Path(scratch, "model"))
        billion(Location.parse(model))


if __name__ == "__main__":
    main(*sys.argv[1:])
