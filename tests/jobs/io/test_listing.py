"""A listing holds each row of a corpus once."""

import json
import shutil
import sys

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from ecre_models.errors import InputError
from ray_jobs.io import parquet
from ray_jobs.io.columns import Columns
from ray_jobs.io.listing.files import LeftOut, list_files, parse_inputs
from ray_jobs.io.storage import Location
from tests import tiny

ROWS = [{"id": n, "text": "tea", "day": f"{n % 2} a:%"} for n in range(5)]


def listed(*paths):
    return list_files(parse_inputs([str(path) for path in paths]))


def ids_in(listing):
    tables = (parquet.read(listing.folder / name) for name in listing.versions)
    return sorted(n for table in tables for n in table["id"].to_pylist())


@pytest.fixture
def table(tmp_path):
    """A partitioned Delta table, from which row 2 was deleted."""
    write_deltalake(tmp_path / "lake/table", pa.Table.from_pylist(ROWS), partition_by=["day"])
    DeltaTable(tmp_path / "lake/table").delete("id = 2")
    return tmp_path / "lake/table"


def add_commit(table, action):
    (table / f"_delta_log/{2:020}.json").write_text(json.dumps(action))


def test_a_delta_table_gives_its_live_rows_however_it_is_named(table):
    for paths in [[table], [table.parent], [table / "*/*.parquet"], table.glob("*/*.parquet")]:
        listing = listed(*paths)
        assert ids_in(listing) == [0, 1, 3, 4]
        assert list(listing.left_out.values()) == [LeftOut.NOT_LIVE]
    assert ids_in(listed(*table.glob("day=0*"))) == [0, 4]


def test_a_delta_table_in_s3_is_read_from_its_checkpoint(table, bucket):
    DeltaTable(table).create_checkpoint()
    DeltaTable(table).delete("id = 3")
    (table / f"_delta_log/{0:020}.json").unlink()
    tiny.copy(Location.parse(table), bucket / "table")
    assert ids_in(listed(bucket / "table")) == [0, 1, 4]
    assert ids_in(listed(bucket / "table" / next(table.glob("day=1*")).name)) == [1]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"delta.enableDeletionVectors": "true"}, "with deletion vectors"),
        ({"delta.columnMapping.mode": "name"}, "with column mapping"),
    ],
)
def test_a_delta_table_whose_files_are_not_its_rows_is_refused(tmp_path, setting, message):
    write_deltalake(tmp_path, pa.Table.from_pylist(ROWS), configuration=setting)
    with pytest.raises(InputError, match=message):
        listed(tmp_path)


def test_a_shallow_clone_is_refused(table):
    file = {"path": "file:///elsewhere/a.parquet", "partitionValues": {"day": "0"}, "size": 1}
    add_commit(table, {"add": file | {"modificationTime": 0, "dataChange": True}})
    with pytest.raises(InputError, match="files outside its folder"):
        listed(table)


def test_a_damaged_delta_table_is_refused(table):
    shutil.rmtree(next(table.glob("day=1*")))
    with pytest.raises(InputError, match="is in its Delta table's log, and is gone"):
        listed(table)
    (table / f"_delta_log/{1:020}.json").write_text("{tea")
    with pytest.raises(InputError, match=r"log of the Delta table .* cannot be read"):
        listed(table)


def test_a_delta_table_names_the_extra_that_reads_it(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"pip install 'ecre\[delta\]'"):
        listed(table)


@pytest.mark.parametrize(
    ("kind", "marker"),
    [
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Iceberg", "metadata/00001-5f1c2a9e-0b7d-4c55-9d0e-3a8b6f2d7c41.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Hudi", "data/day=1/.hoodie_partition_metadata"),
    ],
)
def test_iceberg_and_hudi_are_refused_by_name(tmp_path, kind, marker):
    file = tiny.write(tmp_path / "table/data/day=1/a.parquet", ROWS)
    tiny.write(tmp_path / "table" / marker, [])
    for path in (tmp_path, tmp_path / "table", file.parent, file):
        with pytest.raises(InputError, match=f"Apache {kind} table"):
            listed(path)
    tiny.write(tmp_path / "beside.jsonl", ROWS)
    assert list(listed(tmp_path / "*.jsonl").versions) == ["beside.jsonl"]


def test_a_file_is_listed_once_however_many_links_lead_to_it(tmp_path):
    file = tiny.write(tmp_path / "day/b.parquet", ROWS)
    shutil.copy2(file, tmp_path / "day/copy.parquet")
    (tmp_path / "a-latest").symlink_to("day")
    (tmp_path / "a.parquet").symlink_to(file)
    (tmp_path / "hard.parquet").hardlink_to(file)
    (tmp_path / "day/up").symlink_to("..")
    (tmp_path / "day/here").symlink_to(".")
    listing = listed(tmp_path)
    assert list(listing.versions) == ["day/b.parquet", "day/copy.parquet"]
    assert LeftOut.count(listing.left_out.values()) == "4 second links to a file"


def test_unfinished_files_are_left_out_unless_they_are_named(tmp_path):
    whole = ["a.parquet", "a.parquet.20270101", "part-0", "tmp/a", "temp.csv", "x.tmp.parquet"]
    unfinished = ["a.parquet.tmp", "a.csv.part", "a.csv.crdownload", "a._COPYING_", "~$a.xlsx"]
    unfinished += ["a.parquet.6E5a1B2c", "a.jsonl.tmp.4242", "day=2.tmp/a.parquet"]
    for name in whole + unfinished:
        tiny.write(tmp_path / name, ROWS)
    listing = listed(tmp_path)
    assert list(listing.versions) == sorted(whole)
    assert listing.left_out == dict.fromkeys(unfinished, LeftOut.UNFINISHED)
    assert list(listed(tmp_path / "a.parquet.tmp").versions) == ["a.parquet.tmp"]


@pytest.mark.parametrize("target", ["nowhere.jsonl", "a.jsonl"])
def test_a_dangling_link_is_called_one(tmp_path, target):
    (tmp_path / "a.jsonl").symlink_to(target)
    message = f"a.jsonl is a dangling link to {target}"
    with pytest.raises(InputError, match=message):
        listed(tmp_path / "a.jsonl")
    listing = listed(tmp_path)
    with pytest.raises(InputError, match=message):
        Columns().inspect(listing.folder / "a.jsonl", [], (), listing.versions["a.jsonl"])
