"""From a file's columns to a document's fields."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple, get_type_hints
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from ecre_models.errors import InputError, Rejected, first_problem
from ecre_models.records import Document
from ecre_models.settings import Settings
from ray_jobs.inputs.formats import RawRow, Rows, open_rows
from ray_jobs.storage import Location

_SAMPLE_ROWS = 64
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
}


class Size(NamedTuple):
    rows: int
    row_characters: int
    """The mean over the first rows."""


class Columns(Settings):
    text: str = "text"
    """With another name than `text`, any `clauses` and `turns` columns are left unread."""

    id: str = "id"
    """If it is set, the column must exist. An empty name means that there are no ids."""

    keep: tuple[str, ...] | str = ()
    """These are copied into the output. Each may end in a type, as `price:double` does."""

    @property
    def kept(self) -> dict[str, str]:
        """Each one's type, or an empty string."""
        items = [self.keep] if isinstance(self.keep, str) else self.keep
        typed = (re.split(":(?=(?:string|int64|double)$)", item) for item in items)
        return {name: "".join(kind) for name, *kind in typed}

    def of_fields(self, extra: Iterable[str]) -> dict[str, str]:
        """The column for each field to read: the words, and the `extra` ones."""
        split = ["clauses", "turns"] if self.text == "text" else []
        return {"text": self.text, **{name: name for name in [*split, *extra]}}

    def document(self, row: RawRow, extra: Iterable[str]) -> Document:
        if isinstance(row, Rejected):
            raise row
        return Document.from_row({f: row.get(c) for f, c in self.of_fields(extra).items()})

    def doc_id(self, row: RawRow) -> str | None:
        value = row.get(self.id) if self.id and isinstance(row, dict) else None
        if problem := _id_problem(value):
            raise Rejected(f"`{self.id}`: {problem}")
        if value is None:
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
        with open_rows(file, {self.id, *fields.values()}, version) as reader:
            if not (rows := reader.count()):
                return Size(0, 0)
            self._check_present(reader, required)
            sample = reader.read(0, min(rows, _SAMPLE_ROWS))
        numbered = [(n, row) for n, row in enumerate(sample) if isinstance(row, dict)]
        for field, column in (fields | ({"id": self.id} if self.id else {})).items():
            values = {n: row[column] for n, row in numbered if row.get(column) not in (None, [])}
            problems = [(n, _type_problem(field, value)) for n, value in values.items()]
            if problems and all(problem for _, problem in problems):
                cure = "give --id-column another, or ''" if field == "id" else "rename it"
                raise InputError(
                    f"{file}, row {problems[0][0]}: the column `{column}` must hold "
                    f"{_EXPECTED[field]} ({problems[0][1]}). Convert it, or {cure}"
                )
        words = self.of_fields(()).values()
        characters = sum(len(str(row.get(column))) for _, row in numbered for column in words)
        return Size(rows, characters // max(len(numbered), 1))

    def _check_present(self, reader: Rows, required: Sequence[str]) -> None:
        cures = dict.fromkeys(required, "Add the labels, or check the task")
        cures |= dict.fromkeys(self.kept, "Give --keep-column one of those")
        if self.id and "id" in self.model_fields_set:
            cures[self.id] = "Give --id-column one of those"
        words, present = set(self.of_fields(()).values()), set[str]()
        for names in reader.names():
            present.update(names)
            if words & present and present >= cures.keys():
                return
        column = min(cures.keys() - present) if words & present else self.text
        cure = cures.get(column, "Rename it, or give `ecre extract` --text-column")
        nearest = ", ".join(get_close_matches(column, present, n=20, cutoff=0))
        raise InputError(f"{reader.location} has no column `{column}`; it has {nearest}. {cure}")


def _id_problem(value: object) -> str | None:
    """pandas turns integers into floats where one is missing, and Spark often writes decimals."""
    match value:
        case str():
            fits = not any("\ud800" <= character <= "\udfff" for character in value)
        case float():
            fits = value.is_integer() and abs(value) < 2**53
        case Decimal():
            fits = value == int(value)
        case _:
            fits = value is None or type(value) in (int, UUID)
    return None if fits else f"this {type(value).__name__} cannot be an id"


def _type_problem(field: str, value: object) -> str | None:
    if field == "id":
        return _id_problem(value)
    if field not in _FIELDS:
        return None
    try:
        _FIELDS[field].validate_python(value)
    except ValidationError as error:
        if error.errors()[0]["type"].endswith(("_type", "_parsing", "missing")):
            return first_problem(error)
    return None
