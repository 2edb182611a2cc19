"""Rewriting stored parts."""

import pyarrow as pa

from ray_jobs.io import parquet
from ray_jobs.io.storage import Location
from ray_jobs.ledger.entries import Counts, Part, Setup, Slice
from ray_jobs.ledger.files import layout, staging


def test_a_part_from_before_its_task_gained_a_table_can_be_amended(tmp_path):
    output = Location.parse(tmp_path)

    def part(name, folders, locate):
        files = [f"{folder}/{name}.parquet" for folder in folders]
        for folder, file in zip(folders, files, strict=True):
            row = {"source_file": "a", "source_row": 0, "status": "ok", folder: name}
            locate(file).write(parquet.encode(pa.Table.from_pylist([row])))
        return Part(
            name=name,
            task="task",
            setup=Setup(model="m", text_column="text", id_column="id"),
            results_version=4,
            hardware="",
            slices=[Slice("a", "1", 1, 0, 1)],
            files=files,
            counts=Counts(),
            batch=0,
        )

    folders = ["pairs", "documents", "_digests"]
    stored = part("old", folders, lambda file: output / file)
    more_folders = ["pairs", "documents", "clauses", "_digests"]
    patch = part("new", more_folders, lambda file: layout.staged(output, file))
    amended = staging.amended(output, 1, stored, patch)
    for folder, file in zip(folders, amended.files, strict=True):
        assert parquet.read(layout.staged(output, file))[folder].to_pylist() == ["new"]
