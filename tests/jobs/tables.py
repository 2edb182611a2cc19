"""Compare an OUTPUT with what its models give with no Ray and no ledger."""

import duckdb
import pytest

from ecre_models.extractor import Extractor
from ecre_models.nn.hardware import Hardware
from ray_jobs.io.storage import Location, open_model
from ray_jobs.ledger.journal import Journal

FP32 = ["--set", "compute.precision=fp32", "--set", "compute.device=cpu"]
"""Only in fp32 are scores the same in any batch."""


def read(output, table, hive=False):
    """Return the rows of one of an OUTPUT's tables, as DuckDB reads them."""
    source = duckdb.read_parquet(f"{output}/{table}/**/*.parquet", hive_partitioning=hive)
    return source.to_arrow_table().to_pylist()


def assert_exact(output, files, models):
    """Assert that OUTPUT holds just the models' results for `files`, a mapping to their rows."""
    input_rows = [(name, n, row) for name, rows in files.items() for n, row in enumerate(rows)]
    documents = read(output, "documents")
    assert len(documents) == len(input_rows) * len(models)
    for folder in models:
        model = Extractor.load(open_model(Location.parse(folder)), Hardware.choose("cpu", "fp32"))
        results = model.extract([{"text": row["text"]} for *_, row in input_rows])
        expected_findings, expected_documents = [], []
        for (name, n, row), result in zip(input_rows, results, strict=True):
            origin = {
                "doc_id": str(row.get("id", f"{name}:{n}")),
                "source_file": name,
                "source_row": n,
            }
            expected_findings += [origin | finding.model_dump() for finding in result.findings]
            outcome = {"status": result.status, "reason": result.reason}
            expected_documents.append(origin | outcome | {"findings": len(result.findings)})
        _assert_same(read(output, model.task.finding_type.table), expected_findings)
        _assert_same([d for d in documents if d["task"] == model.task.name], expected_documents)
    stored = {name for name in Location.parse(output).files() if not name.startswith("_ledger/")}
    assert stored == Journal(Location.parse(output)).state.result_files()


def _assert_same(rows, expected):
    def position(row):
        return row["source_file"], row["source_row"]

    assert len(rows) == len(expected)
    for row, wanted in zip(sorted(rows, key=position), sorted(expected, key=position), strict=True):
        assert {column: row[column] for column in wanted} == pytest.approx(wanted, abs=1e-4)
