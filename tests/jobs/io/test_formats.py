"""Each format gives the same rows, however the file was saved."""

import bz2
import csv
import gzip
import io
import json
import time
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from hypothesis import assume, given
from hypothesis import strategies as st

from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected
from ray_jobs.errors import StorageFailed
from ray_jobs.io.columns import Columns
from ray_jobs.io.formats import json_rows, open_rows
from ray_jobs.io.formats.rows import StreamedRows
from ray_jobs.io.storage import Location, in_parallel
from tests import tiny

TEXTS = ['Zoë said "no"; so, I left', "two\nlines", " 茶"]
DOCUMENTS = [(str(n), text) for n, text in enumerate(TEXTS, 1)]
TABLE = [["id", "text"], *map(list, DOCUMENTS)]
OBJECTS = [{"id": doc_id, "text": text} for doc_id, text in DOCUMENTS]
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
SUBRIP = "1\n00:00:00,000 --> 00:00:01,000\nAda: It is late.\n\n"
WEBVTT = "WEBVTT\n\n" + SUBRIP.replace(",", ".")


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def as_workbook(*sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Location.parse(folder / name)


def documents(file, **settings):
    """Each row's id, and its text or why it is rejected."""
    columns, found = Columns(**settings), []
    size = columns.inspect(file, [])
    with open_rows(file, {columns.id, columns.text}, options=columns.read_options) as reader:
        for row in reader.read(0, size.rows):
            try:
                found.append((columns.doc_id(row), columns.document(row, []).text))
            except Rejected as problem:
                found.append((columns.doc_id(row), f"rejected: {problem}"))
    return found


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


SPELLINGS = {
    "clean.csv": as_csv(TABLE),
    "semicolons.csv": as_csv(TABLE, delimiter=";"),
    "tabs.CSV": as_csv(TABLE, delimiter="\t"),
    "clean.tsv": as_csv(TABLE, delimiter="\t"),
    "mark.csv": "\ufeff" + as_csv(TABLE, quoting=csv.QUOTE_ALL),
    "old-mac.csv": as_csv(TABLE).replace("\r\n", "\r"),
    "title.csv": "sep=;\nReviews, all, 2026\nFormat;Text\n;\n" + as_csv(TABLE, delimiter=";"),
    "empty-rows.csv": as_csv([TABLE[0], [], TABLE[1], ["", ""], ["  "], *TABLE[2:], []]),
    "capitals.csv": as_csv([["ID", "Text "], *TABLE[1:]]),
    "index.csv": as_csv([["", *TABLE[0], ""], *(["0", *row, ""] for row in TABLE[1:])]),
    "padded.csv": as_csv(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "packed.csv.gz": gzip.compress(as_csv(TABLE).encode()),
    "clean.xlsx": as_workbook([TABLE[0], *([int(n), text] for n, text in DOCUMENTS)]),
    "title.xlsx": as_workbook(
        [["Reviews"], [], [None, "ID", "Text"], [], *([0, *row] for row in TABLE[1:])]
    ),
    "sheets.xlsx": as_workbook(
        [["Notes"]], TABLE[:2], [], [["text", "id"], *(r[::-1] for r in TABLE[2:])]
    ),
    "array.json": json.dumps(OBJECTS),
    "indented.json": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "lines.json": JSON_LINES,
    "capitals.jsonl": JSON_LINES.replace('"text"', '"Text"', 1).replace('"id"', '"ID"'),
    "frames.jsonl.zst": zstd(JSON_LINES[:20]) + zstd(JSON_LINES[20:]),
    "packed.jsonl.bz2": bz2.compress(JSON_LINES.encode()),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_same_documents(tmp_path, name):
    assert documents(saved(tmp_path, name, SPELLINGS[name])) == DOCUMENTS


@pytest.mark.parametrize("name", ["title.csv", "sheets.xlsx", "array.json", "frames.jsonl.zst"])
@given(ranges=st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)).map(sorted), max_size=4))
def test_any_ranges_can_be_read_in_any_order(tmp_path_factory, name, ranges):
    file = saved(tmp_path_factory.getbasetemp(), name, SPELLINGS[name])
    with open_rows(file, {"id"}) as reader:
        for start, stop in ranges:
            assert reader.read(start, stop) == [{"id": n} for n, _ in DOCUMENTS[start:stop]]
            assert reader.count() == 3


@given(
    texts=st.lists(st.text(',;\t|" \r\na茶', max_size=8).map("x{}".format), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, texts, delimiter):
    rows = [(str(n), text) for n, text in enumerate(texts)]
    content = as_csv([TABLE[0], *rows], delimiter=delimiter)
    lines = list(filter(str.strip, content.splitlines()))
    has_line_end = any(len(f"{text}x".splitlines()) > 1 for text in texts)
    # A TSV file whose every line is a whole row is taken to have no quoting.
    assume(not (has_line_end and all(line.count("\t") == 1 for line in lines)))
    assert documents(saved(tmp_path_factory.getbasetemp(), "any.csv", content)) == rows


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("one-column.csv", "text\nYes, I did\nNo\n", [(None, "Yes, I did"), (None, "No")]),
        (
            "bare.tsv",
            'id\ttext\n1\t"No\n2\t"Yes" she said\n',
            [("1", '"No'), ("2", '"Yes" she said')],
        ),
        (
            "inches.tsv",
            'id\ttext\n1\t"Never, she said\n2\tI loved it\n\n3\tIt is 15"\n',
            [("1", '"Never, she said'), ("2", "I loved it"), ("3", 'It is 15"')],
        ),
        ("open.tsv", 'Title\nid\ttext\n1\t"No\n2\tYes\n', [("1", '"No'), ("2", "Yes")]),
        ("quoted.tsv", 'id\ttext\n1\t"a ""b"""\n', [("1", 'a "b"')]),
        ("one-column.tsv", 'text\n"two\nlines"\n', [(None, "two\nlines")]),
        ("long.csv", f"text\n{'a' * 200_000}\n", [(None, "a" * 200_000)]),
        ("nulls.csv", "id,text\n007,NA\n,null\n3,\n", [("007", "NA"), (None, "null"), ("3", None)]),
        ("number.xlsx", as_workbook([["text"], [42]]), [(None, "42")]),
        ("object.json", json.dumps(OBJECTS[0], indent=2), DOCUMENTS[:1]),
        ("a.vtt", WEBVTT, [(None, WEBVTT)]),
        ("a.srt", "\ufeff" + SUBRIP.replace("\n", "\r\n"), [(None, SUBRIP)]),
        ("b.srt", f"\n1 {SUBRIP[1:]}", [(None, f"\n1 {SUBRIP[1:]}")]),
        ("header.csv", "id,text\n", []),
        ("empty.csv", "", []),
        ("empty.json", "[]", []),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_particular_files(tmp_path, name, content, expected):
    assert documents(saved(tmp_path, name, content)) == expected


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text,type,lang\nGood,text,en\nPagi,text,id\nSad,text,en\n", ["Good", "Pagi", "Sad"]),
        ("text,type,lang\nPagi,text,id\n", ["Pagi"]),
        ("Survey results, March 2026\ntext,rating\nGood,5\n", ["Good"]),
        ("Report;Q1\nText;Rating\nGood;5\n", ["Good"]),
        ("Made;today\nBy;Ada\n\nText;Rating\nGood;5\n", ["Good"]),
        ("Text\nText,Rating\nGood,5\n", ["Good"]),
        ("text\nGood\nCall, text\nSad\n", ["Good", "Call, text", "Sad"]),
        (as_workbook([["Exported", date(2026, 3, 1)], ["Text", "Stars"], ["Good", 5]]), ["Good"]),
    ],
    ids=["id", "first id", "comma", "semicolon", "block", "lone cell", "one column", "workbook"],
)
def test_neither_a_title_nor_data_is_taken_for_the_header(tmp_path, content, texts):
    file = saved(tmp_path, "a.csv" if isinstance(content, str) else "a.xlsx", content)
    assert [text for _, text in documents(file)] == texts


def test_the_given_id_column_shows_the_header(tmp_path):
    file = saved(tmp_path, "a.csv", "made,today\nby,ada\ndoc,text\n1,Good\n")
    assert documents(file, id="doc") == [("1", "Good")]


def test_a_row_that_lacks_its_quotes_is_rejected_and_not_cut_short(tmp_path):
    found = documents(saved(tmp_path, "a.csv", "id,text\n1,Yes, I did\n2,No\nsir\n"))
    assert ["more or fewer cells" in text for _, text in found] == [True, False, True]


def test_a_cell_holds_a_list_as_json(tmp_path):
    file = saved(tmp_path, "a.csv", as_csv([["text", "Entities"], ["[1] Ada", '["Ada"]']]))
    assert Columns().inspect(file, ["entities"]).optional_columns == {"entities"}
    with open_rows(file, {"text", "entities"}) as reader:
        [row] = reader.read(0, 1)
    assert Columns().document(row, ["entities"]) == Document(text="[1] Ada", entities=["Ada"])


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.csv", "text\r\n" + "tea\r\n" * 5000 + "Zoë\r\n", 5002),
        ("a.jsonl", '{"text": "tea"}\n{"text": "Zoë"}', 2),
        ("a.json", '[\n{"text": "tea"},\n{"text": "Zoë"}]', 3),
        ("a.txt", "Zoë", 1),
    ],
    ids=["csv", "jsonl", "json", "txt"],
)
@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_with_its_line_until_it_is_given(
    tmp_path, name, content, line, encoding
):
    file = saved(tmp_path, name, content.encode(encoding))
    line = r"\d" if "16" in encoding else line
    with pytest.raises(InputError, match=f"{name} is not UTF-8, at line {line};.*--encoding"):
        documents(file)
    assert documents(file, encoding=encoding)[-1] == (None, "Zoë")


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv.gz", "a.json.zst", "a.xlsx"])
def test_an_outage_is_not_taken_for_damage(monkeypatch, name):
    class Unreachable(io.BytesIO):
        def read(self, *arguments):
            raise StorageFailed("the server does not answer")

        read1 = readinto = read

    monkeypatch.setattr(MemoryFileSystem, "open", lambda *_, **__: Unreachable(b"x" * 5000))
    with pytest.raises(StorageFailed, match=r"^the server does not answer$"):
        documents(Location(MemoryFileSystem(), name))


@pytest.mark.parametrize("name", ["array.json", "clean.xlsx"])
def test_threads_hold_one_whole_file_at_a_time(tmp_path, monkeypatch, name):
    file, held, most, count = saved(tmp_path, name, SPELLINGS[name]), [], [], StreamedRows.count

    def slow_count(reader):
        held.append(reader)
        time.sleep(0.02)
        most.append(len(held))
        held.remove(reader)
        return count(reader)

    monkeypatch.setattr(StreamedRows, "count", slow_count)
    sizes = in_parallel(lambda _: Columns().inspect(file, []).rows, range(4))
    assert (sizes, max(most)) == ([3] * 4, 1)


def test_an_array_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_rows, "MAX_ARRAY_CHARACTERS", 20)
    with pytest.raises(InputError, match=r"over the limit.*JSON Lines"):
        documents(saved(tmp_path, "a.json", SPELLINGS["array.json"]))


@pytest.mark.parametrize("step", [1, -1], ids=["from text", "to text"])
def test_a_row_whose_key_changed_is_rejected_and_one_with_no_text_is_empty(tmp_path, step):
    rows = [{"id": 1, "text": "a"}, {"id": 2}, {"id": 3, "content": "b"}, {"id": 4, "text": None}]
    file = Location.parse(tiny.write(tmp_path / "a.jsonl", rows[::step]))
    rejected = "rejected: the row has no `text`, but has 'content'; rename the key"
    assert documents(file)[::step] == [("1", "a"), ("2", None), ("3", rejected), ("4", None)]


@pytest.mark.parametrize(
    "rows",
    [
        [{"text": "a", "content": None}, {"text": None, "content": "b"}],
        [{"text": "a", "content": ""}, {"text": "", "content": "b"}],
        [{"text": "a", "content": "a"}, {"content": "b"}],
    ],
)
def test_a_text_under_another_key_is_rejected_though_earlier_rows_have_the_key(tmp_path, rows):
    empty = {"id": "x", "text": None, "deleted": True}
    file = Location.parse(tiny.write(tmp_path / "a.jsonl", [*rows, empty]))
    rejected = "rejected: the row has no `text`, but has 'content'; rename the key"
    assert [text for _, text in documents(file)] == ["a", rejected, None]
    with open_rows(file, {"text"}) as reader:
        assert reader.was_misread()


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    ("turn", "was_misread"),
    [
        ({"role": "Ada", "text": "tea"}, True),
        ({"speaker": None, "name": "Ada", "text": "tea"}, True),
        ({"speaker": "Ada", "content": "tea"}, True),
        ({"speaker": "Ada", "role": "user", "text": "tea"}, False),
        ({"text": "Ada: tea", "start": 1}, False),
        ("Ada: tea", False),
    ],
)
def test_turns_with_other_keys_were_misread(tmp_path, name, turn, was_misread):
    file = Location.parse(tiny.write(tmp_path / name, [{"turns": None}, {"turns": [turn]}]))
    with open_rows(file, {"text", "turns"}) as reader:
        assert reader.was_misread() == was_misread
    with open_rows(file, {"text"}) as reader:
        assert not reader.was_misread()


def test_planning_parses_few_lines_and_still_sees_a_late_column_or_key(tmp_path, monkeypatch):
    late = [{"text": "a", "Entities ": ["a"]}, {"正文": "b"}, {"content": "c"}]
    file = Location.parse(tiny.write(tmp_path / "a.jsonl", [{"text": "tea"}] * 5000 + late))
    parsed, parse_line = [], json_rows.parse_line
    monkeypatch.setattr(
        json_rows, "parse_line", lambda line: parsed.append(line) or parse_line(line)
    )
    size = Columns().inspect(file, ["entities", "emotions"])
    assert (size.rows, size.optional_columns) == (5003, {"entities"})
    assert len(parsed) < 1100
    assert Columns(text="正文").inspect(file, []).rows == 5003
    assert "but has 'content'" in documents(file)[-1][1]


@pytest.mark.parametrize("step", [1, -1])
def test_long_rows_count_in_a_files_size_wherever_they_are(tmp_path, step):
    rows = [{"text": ""}] * 1990 + [{"text": "a" * 200_000}] * 10
    file = Location.parse(tiny.write(tmp_path / "a.jsonl", rows[::step]))
    assert 1000 <= Columns().inspect(file, []).row_bytes < 1100


@pytest.mark.parametrize("store_schema", [False, True])
def test_sparks_timestamps_keep_their_year(tmp_path, store_schema):
    rows = [{"until": datetime(9999, 12, 31)}, {"until": datetime(1, 1, 1)}]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    file = Location.parse(tiny.write(tmp_path / "a.parquet", rows, **options))
    with open_rows(file, {"until"}) as reader:
        assert reader.read(0, 2) == rows


def test_a_csv_column_is_typed_only_where_every_value_fits(tmp_path):
    content = "text,stars,price,day,zip,local\na,4,1.50,2026-01-02,01234,1/2/26\nb,,2,,98765,\n"
    content += "c,NA,.5, ,NA,NA\n"
    expected = {"stars": pa.int64(), "price": pa.float64(), "day": pa.date32()}
    expected |= {"zip": pa.string(), "local": pa.string()}
    with open_rows(saved(tmp_path, "a.csv", content), expected) as reader:
        assert reader.types() == expected


def test_a_workbooks_times_are_not_cut_to_dates(tmp_path):
    rows = [["text", "at"], ["a", date(2026, 1, 2)], ["b", datetime(2026, 1, 2, 9, 30)]]
    with open_rows(saved(tmp_path, "a.xlsx", as_workbook(rows)), {"at"}) as reader:
        assert reader.types() == {"at": pa.timestamp("us")}
