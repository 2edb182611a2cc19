import gzip
import json
from decimal import Decimal
from uuid import UUID

import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import open_rows
from ray_jobs.io.listing.files import list_files, parse_inputs
from ray_jobs.io.storage import Location
from tests import tiny

ROWS = [{"id": n, "text": f"茶 {n}\u2028"} for n in range(23)]


def rows_of(path, start=0, stop=99):
    with open_rows(Location.parse(path), {"id", "text", "turns", "entities"}) as reader:
        return reader.read(start, stop)


@pytest.fixture(scope="module", params=["rows.jsonl", "part-0000"])
def file(request, tmp_path_factory):
    rows = [row | {"pairs": [1]} for row in ROWS]
    return tiny.write(tmp_path_factory.mktemp("rows") / request.param, rows, row_group_size=5)


@given(st.lists(st.tuples(st.integers(0, len(ROWS)), st.integers(0, len(ROWS))).map(sorted)))
def test_any_ranges_of_rows_can_be_read_and_only_the_columns_asked_for(file, ranges):
    with open_rows(Location.parse(file), {"id", "text"}) as reader:
        for start, stop in ranges:
            assert reader.read(start, stop) == ROWS[start:stop]


def test_json_lines_as_windows_saves_them(tmp_path):
    lines = "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)
    (tmp_path / "a.JSONL.gz").write_bytes(gzip.compress(lines.encode("utf-8-sig")))
    assert rows_of(tmp_path / "a.JSONL.gz") == ROWS


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())]
)
def test_each_kind_of_parquet_string(tmp_path, kind):
    table = pa.Table.from_pylist(ROWS, pa.schema({"id": pa.int16(), "text": kind}))
    pq.write_table(table, tmp_path / "a.parquet")
    assert rows_of(tmp_path / "a.parquet") == ROWS


@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (
            pandas.DataFrame({"text": ["a", "b"]}, pandas.RangeIndex(7, 11, 2, name="id")),
            ["7", "9"],
        ),
        (pandas.DataFrame({"text": ["a", "b"], "id": [7, None]}), ["7", None]),
        (pandas.DataFrame({"text": ["a"], "id": [Decimal(7)]}), ["7"]),
        (pandas.DataFrame({"text": ["a"], "id": [UUID(int=7)]}), [str(UUID(int=7))]),
    ],
)
def test_ids_as_pandas_writes_them(tmp_path, frame, ids):
    frame.to_parquet(tmp_path / "a")
    assert Columns(id="id").inspect(Location.parse(tmp_path / "a"), []).rows == len(ids)
    assert [Columns().doc_id(row) for row in rows_of(tmp_path / "a")] == ids
    assert [Columns().doc_id(row) for row in rows_of(tmp_path / "a", start=1)] == ids[1:]
    assert Columns(id="").doc_id(rows_of(tmp_path / "a")[0]) is None


def documents_in(folder):
    columns, listing = Columns(), list_files([Location.parse(folder)])
    return {
        columns.doc_id(row): columns.document(row, ["entities"])
        for file in (listing.folder / name for name in listing.versions)
        for row in rows_of(file.path, 0, columns.inspect(file, ["entities"]).rows)
    }


@pytest.mark.parametrize("codec", ["snappy", "gzip", "zstd", "brotli", "lz4"])
@pytest.mark.parametrize("program", ["duckdb", "pandas", "polars"])
def test_hive_folders_as_each_program_writes_them(tmp_path, program, codec):
    rows = [row | {"day": row["id"] % 2, "entities": ["茶"]} for row in ROWS]
    table, folder = pa.Table.from_pylist(rows), tmp_path / "corpus"
    if program == "duckdb":
        duckdb.from_arrow(table).to_parquet(str(folder), compression=codec, partition_by=["day"])
    elif program == "pandas":
        table.to_pandas().to_parquet(folder, compression=codec, partition_cols=["day"])
    else:
        polars.from_arrow(table).write_parquet(folder, compression=codec, partition_by="day")
    expected = {str(row["id"]): Document(text=row["text"], entities=["茶"]) for row in rows}
    assert documents_in(folder) == expected


def test_files_may_be_empty_and_differ_in_their_columns(tmp_path):
    tiny.write(tmp_path / "a", [{"id": 1, "text": "tea"}])
    tiny.write(tmp_path / "b", [{"entities": ["bus"], "text": "bus", "id": "two", "more": 1.5}])
    tiny.write(tmp_path / "c", [{"id": 3, "text": None, "entities": None}])
    tiny.write(tmp_path / "d", [])
    tiny.write(tmp_path / "e.jsonl", [])
    assert documents_in(tmp_path) == {
        "1": Document(text="tea"),
        "two": Document(text="bus", entities=["bus"]),
        "3": Document(),
    }


def test_a_broken_line_is_one_rejected_row(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{"text": \n[1]\n{"text": "b"}\n')
    assert list(map(type, rows_of(tmp_path / "a.jsonl"))) == [dict, Rejected, Rejected, dict]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "é"}'.encode("utf-16"), "not UTF-8"),
        ("a.json", b"tea\nbus", "one object on each line"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "a"}', mtime=0)[:-9], "damaged"),
        ("a.parquet", b"PAR1" + b"\xff" * 8 + b"\x08\0\0\0PAR1", "cannot be read as Parquet"),
        ("a.json", b'[{"text": "a"},\n]', "not valid JSON.*line"),
        ("a.jsonl.zst", b"tea", "damaged"),
        ("a.csv.bz2", b"tea", "damaged"),
        ("a.csv", b'id,text\n1,a\n2,"b\n3,c\n', "line 3: the quotes"),
        ("a.tsv", b'id\ttext\n1\t"b\nc', "line 2: the quotes"),
        ("a.csv", b"Reviews\nid;body\n1;a\n", "no column `text`; it has (id, body|body, id)"),
        ("a.csv", b"id,type,body\n1,text,a\n2,image,b\n", "no column `text`; it has .*body"),
        ("a.csv", b",type,body\n0,text,a\n1,image,b\n", "no column `text`"),
        ("a.csv", b"Type,Lang,Body\ntext,id,a\ntext,en,b\n", "no column `text`"),
        ("a.csv", b"Type,Lang,Body\ntext,en,a\ntext,id,b\n", "no column `text`"),
        ("a.csv", b"Type,Body\nimage,a\ntext,b\n", "no column `text`"),
        ("a.csv", b"No,Type,Body\n1,text,a\n", "no column `text`"),
        ("a.csv", b"type,body\ntext,a\n", "no column `text`"),
        ("a.csv", b"text,text\na,b\n", "two columns for `text`"),
        ("a.jsonl", b'{"Text": "a", "TEXT": "b"}', "two columns for `text`"),
        ("a.xlsx", b"tea", "cannot be read as an Excel workbook"),
        ("a.vtt", b"<html>Not found</html>", "does not hold .vtt subtitles"),
        ("a.pdf", b"%PDF-1.7", "unknown kind"),
        ("README", b"tea", "unknown kind"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        Columns().inspect(Location.parse(tmp_path / name), [])


def test_a_listing_follows_links_and_leaves_out_bookkeeping(tmp_path):
    for name in ["_SUCCESS", ".a.crc", "_temporary/a", "_day=1/a [1]", "../elsewhere/b"]:
        tiny.write(tmp_path / "in" / name, ROWS)
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    listing = list_files([Location.parse(tmp_path / "in")])
    assert list(listing.versions) == ["_day=1/a [1]", "linked/b"]


@pytest.mark.parametrize(
    ("arguments", "folder", "files"),
    [
        (["in/d=1/a.jsonl"], "in/d=1", ["a.jsonl"]),
        (["in/d=1/a[1]"], "in/d=1", ["a[1]"]),
        (["in/d=[12]"], "in", ["d=1/a.jsonl", "d=1/a1", "d=1/a[1]", "d=2/x/b.jsonl"]),
        (["in/*/*.jsonl"], "in", ["d=1/a.jsonl"]),
        (["in/**/*.jsonl"], "in", ["d=1/a.jsonl", "d=2/x/b.jsonl"]),
        (["in/d=2", "in/d=1/a1", "in/d=2/x"], "in", ["d=1/a1", "d=2/x/b.jsonl"]),
        (["@list"], "in", ["d=1/a1", "d=3/c"]),
    ],
)
def test_files_folders_globs_and_lists(tmp_path, monkeypatch, arguments, folder, files):
    monkeypatch.chdir(tmp_path)
    for name in ["d=1/a.jsonl", "d=1/a1", "d=1/a[1]", "d=2/x/b.jsonl", "d=3/c"]:
        tiny.write(tmp_path / "in" / name, ROWS)
    (tmp_path / "list").write_bytes("in/d=3 \r\n\r\nin/d=1/a1".encode("utf-8-sig"))
    listing = list_files(parse_inputs(arguments))
    assert (str(listing.folder), list(listing.versions)) == (str(tmp_path / folder), files)
