"""Write a benchmark's three parts."""

import logging

import pyarrow as pa

from ecre_models.errors import InputError
from ray_jobs.commands.prepare.benchmark import Benchmark, BenchmarkFiles, Selection
from ray_jobs.commands.prepare.datasets.dialogre import DIALOGRE_EN, DIALOGRE_V1, DIALOGRE_ZH
from ray_jobs.commands.prepare.datasets.dwie import DWIE, RELATIONS_EN
from ray_jobs.commands.prepare.datasets.ecf import ECF
from ray_jobs.commands.prepare.datasets.ecpe import ECPE
from ray_jobs.commands.prepare.datasets.semeval import SEMEVAL
from ray_jobs.commands.prepare.datasets.tacred import TACRED
from ray_jobs.io import parquet
from ray_jobs.io.formats import TERMS
from ray_jobs.io.storage import Location

log = logging.getLogger(__name__)
BENCHMARKS = {
    "ecpe": ECPE,
    "ecf": ECF,
    "dwie": DWIE,
    "relations-en": RELATIONS_EN,
    "dialogre-en": DIALOGRE_EN,
    "dialogre-v1": DIALOGRE_V1,
    "dialogre-zh": DIALOGRE_ZH,
    "semeval2010": SEMEVAL,
    "tacred": TACRED,
}


def benchmark_named(name: str) -> Benchmark:
    """Return the benchmark with this name, or raise an error that lists the known ones."""
    if name not in BENCHMARKS:
        raise InputError(f"there is no dataset {name!r}; choose from {', '.join(BENCHMARKS)}")
    return BENCHMARKS[name]


def prepare(
    name: str, out: Location, copy: Location | None, selection: Selection
) -> dict[str, int]:
    """Write a benchmark's three parts, and return the number of rows in each file.

    Nothing is written until everything has been read.
    """
    benchmark = benchmark_named(name)
    for option, value in selection._asdict().items():
        if value is not None and option not in benchmark.options:
            raise InputError(f"{name} has no --{option}; leave it out")
    out.check_folder()
    parts = benchmark.parts(BenchmarkFiles(benchmark.repository, copy, benchmark.schema), selection)
    schema = benchmark.schema.with_metadata({TERMS: benchmark.credit})
    tables = {
        out / f"{part}.parquet": pa.Table.from_pylist(rows, schema) for part, rows in parts.items()
    }
    for file, table in tables.items():
        if file.exists() and not _holds(file, table):
            raise InputError(f"{file} exists, with other rows; delete it, or give another folder")
    for file, table in tables.items():
        if not file.exists():
            file.write(parquet.encode(table))
    log.info("%s", f"{benchmark.credit} {benchmark.advice}".strip())
    return {str(file): len(table) for file, table in tables.items()}


def _holds(file: Location, table: pa.Table) -> bool:
    try:
        return bool(parquet.read(file).to_pylist() == table.to_pylist())
    except pa.ArrowInvalid:
        return False
