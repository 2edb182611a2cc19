"""Whole Parquet files, to and from storage."""

import pyarrow as pa
import pyarrow.parquet as pq

from ray_jobs.io.storage import Location


def encode(table: pa.Table) -> bytes:
    """Return a table as the bytes of a Parquet file.

    It is built in memory, because a writer that fails half-way would leave a valid but shorter
    file.
    """
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue().to_pybytes())


def read(location: Location) -> pa.Table:
    """Return the whole table in a Parquet file."""
    return pq.ParquetFile(pa.BufferReader(location.read())).read()
