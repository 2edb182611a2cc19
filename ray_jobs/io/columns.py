"""Map a file's columns to a document's fields."""

import codecs
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple, get_type_hints
from uuid import UUID

from pydantic import TypeAdapter, ValidationError, field_validator

from ecre_models.config import Settings
from ecre_models.data.records import Document
from ecre_models.errors import InputError, Rejected, first_problem
from ecre_models.tasks.registry import TASKS
from ray_jobs.io.formats import RawRow, ReadOptions, Rows, open_rows
from ray_jobs.io.formats.rows import RejectedRow, normalized
from ray_jobs.io.storage import Location

_TYPE_CHECKED_ROWS = 64
_SPLIT_COLUMNS = ("clauses", "turns")
_OPTIONAL_COLUMNS = (*_SPLIT_COLUMNS, *(c for task in TASKS.values() for c in task.input_columns))
_FIELDS: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(get_type_hints(Document, include_extras=True)[name])
    for name in Document.model_fields
}
_EXPECTED = {
    "id": "strings, integers or UUIDs",
    "text": "strings",
    "clauses": "lists of strings",
    "turns": 'lists of {speaker, text} or of "Name: words"',
    "entities": "lists of strings",
    "entity_pairs": "lists of {subject, object}",
    "emotions": "lists of integers",
    "pairs": "lists of {emotion, cause}",
    "relations": "lists of {subject, object, labels}",
    "mentions": "lists of {start, end}",
}


class Size(NamedTuple):
    """What planning needs to know of a file: its number of rows, and what they hold."""

    rows: int
    row_bytes: int
    """The mean size of a row, from `Rows.byte_count`."""

    optional_columns: frozenset[str] = frozenset()
    """The optional columns that the file has and that a model will read."""


class Columns(Settings):
    """The settings that say which columns of the input hold what, and how they are decoded."""

    text: str = "text"
    """With another name than `text`, any `clauses` and `turns` columns are left unread."""

    id: str = "id"
    """If it is set, the column must exist. An empty name means that there are no ids."""

    keep: tuple[str, ...] | str = ()
    """These are copied into the output. Each may end in a type, as `price:double` does."""

    ignore: tuple[str, ...] = ()
    """Optional columns that mean something else in this corpus, and that no model is given."""

    encoding: str | None = None
    """The encoding of the text files that this run reads, which is UTF-8 by default."""

    @field_validator("ignore", mode="before")
    @classmethod
    def _check_ignored(cls, names: object) -> list[str]:
        listed = names if isinstance(names, list | tuple) else [names]
        ignored = sorted({normalized(str(name)) for name in listed})
        for name in ignored:
            if name not in _OPTIONAL_COLUMNS:
                raise ValueError(f"`{name}` is none of {', '.join(_OPTIONAL_COLUMNS)}")
        return ignored

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"`{name}` is no encoding; try cp1252, gb18030 or utf-16") from None
        return codecs.lookup(name).name

    @property
    def read_options(self) -> ReadOptions:
        """The part of these settings that `open_rows` needs."""
        return ReadOptions(tuple(self.of_fields(()).values()), self.encoding, self.id)

    @property
    def kept(self) -> dict[str, str]:
        """The type that the user gave each kept column, or an empty string if none was given."""
        items = [self.keep] if isinstance(self.keep, str) else self.keep
        types = {}
        for item in items:
            name, colon, type_name = item.rpartition(":")
            if colon and type_name in ("string", "int64", "double"):
                types[name] = type_name
            else:
                types[item] = ""
        return types

    def of_fields(self, extra: Iterable[str]) -> dict[str, str]:
        """Return the column to read for each field: those with the text, and the `extra` ones."""
        optional = [*_SPLIT_COLUMNS, *extra] if self.text == "text" else extra
        return {"text": self.text, **{name: name for name in optional if name not in self.ignore}}

    def ignored_of(self, extra: Iterable[str]) -> tuple[str, ...]:
        """Return the ignored columns that a task with these `extra` ones would otherwise read."""
        otherwise = Columns(text=self.text).of_fields(extra)
        return tuple(name for name in self.ignore if name in otherwise)

    def document(self, row: RawRow, extra: Iterable[str]) -> Document:
        """Return a row's document with its `extra` fields, or raise `Rejected`."""
        if isinstance(row, Rejected):
            raise row
        if isinstance(row, RejectedRow):
            raise Rejected(row.reason)
        fields = self.of_fields(extra).items()
        return Document.from_row({f: _field_value(f, row.get(column)) for f, column in fields})

    def doc_id(self, row: RawRow) -> str | None:
        """Return a row's id as a string, or None if it has none. A bad id raises `Rejected`."""
        value = row.get(self.id) if self.id and isinstance(row, dict) else None
        if problem := _id_problem(value):
            raise Rejected(f"`{self.id}`: {problem}")
        if value is None or not str(value).strip():
            return None
        return str(value if isinstance(value, str | UUID) else int(value))

    def inspect(
        self,
        file: Location,
        extra: Sequence[str],
        required: Sequence[str] = (),
        version: str | None = None,
    ) -> Size:
        """Measure a file, and refuse it if a column is missing or has the wrong type throughout."""
        fields = self.of_fields([*extra, *required])
        names = {self.id, *fields.values()}
        with open_rows(file, names, version, self.read_options, take_turns=True) as reader:
            if not (rows := reader.count()):
                return Size(0, 0)
            self._check_present(reader, required)
            optional = (reader.present() & fields.keys()) - {self.text}
            size = Size(rows, reader.byte_count() // rows, frozenset(optional))
            sample = reader.read(0, min(rows, _TYPE_CHECKED_ROWS))
        if self.id:
            fields["id"] = self.id
        for field, column in fields.items():
            _check_type(file, field, column, sample)
        return size

    def _check_present(self, reader: Rows, required: Sequence[str]) -> None:
        present, cures = reader.present(), dict[str, str]()
        if present.isdisjoint(self.of_fields(()).values()):
            cures[self.text] = "Rename it, or give `ecre extract` --text-column"
        cures |= dict.fromkeys(required, "Add the labels, or check the task")
        if self.id and "id" in self.model_fields_set:
            cures[self.id] = "Give --id-column one of those"
        for column, cure in cures.items():
            if column not in present:
                raise InputError(
                    f"{reader.location} has no column `{column}`; it has "
                    f"{nearest_names(column, reader.names())}. {cure}"
                )


def nearest_names(column: str, names: Iterable[str]) -> str:
    """Return a file's column names for a message, with those most like a missing one first."""
    nearest = get_close_matches(column, list(names), n=25, cutoff=0)
    return ", ".join(name[:40] if name.isprintable() else repr(name[:40]) for name in nearest)


def _check_type(file: Location, field: str, column: str, sample: Sequence[RawRow]) -> None:
    """Refuse a file in which every sampled value of a column has the wrong type."""
    problems = {
        number: _type_problem(field, row[column])
        for number, row in enumerate(sample)
        if isinstance(row, dict) and row.get(column) not in (None, [])
    }
    if not problems or not all(problems.values()):
        return
    cure = "rename it"
    if field == "id":
        cure = "give --id-column another, or ''"
    elif field in _OPTIONAL_COLUMNS:
        cure = f"give `ecre extract` --ignore-column {field}"
    first = min(problems)
    raise InputError(
        f"{file}, row {first}: the column `{column}` must hold "
        f"{_EXPECTED[field]} ({problems[first]}). Convert it, or {cure}"
    )


def _field_value(field: str, value: object) -> object:
    """Return a cell's value, parsing a list that a CSV file or a spreadsheet holds as JSON."""
    if field != "text" and isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _id_problem(value: object) -> str | None:
    """Return why a value cannot be an id, or None if it can.

    Whole numbers of any type can: pandas turns integers into floats where one is missing, and Spark
    often writes decimals.
    """
    match value:
        case str():
            is_valid = not any("\ud800" <= character <= "\udfff" for character in value)
        case float():
            is_valid = value.is_integer() and abs(value) < 2**53
        case Decimal():
            is_valid = value == int(value)
        case _:
            is_valid = value is None or type(value) in (int, UUID)
    return None if is_valid else f"this {type(value).__name__} cannot be an id"


def _type_problem(field: str, value: object) -> str | None:
    if field == "id":
        return _id_problem(value)
    if field not in _FIELDS:
        return None
    try:
        _FIELDS[field].validate_python(_field_value(field, value))
    except ValidationError as error:
        if error.errors()[0]["type"].endswith(("_type", "_parsing", "missing")):
            return first_problem(error)
    return None
