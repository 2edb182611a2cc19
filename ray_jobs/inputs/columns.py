"""From a file's columns to a document's fields."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter, ValidationError

from ecre_models.errors import InputError, Rejected
from ecre_models.records import Document
from ecre_models.settings import Settings
from ray_jobs.inputs.formats import RawRow, open_rows
from ray_jobs.storage import Location

_SAMPLE_ROWS = 64
_FIELDS: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(get_type_hints(Document, include_extras=True)[name])
    for name in Document.model_fields
}
_EXPECTED = {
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

    def of_fields(self, extra: Iterable[str]) -> dict[str, str]:
        """The column for each field to read: the words, and the `extra` ones."""
        split = ["clauses", "turns"] if self.text == "text" else []
        return {"text": self.text, **{name: name for name in [*split, *extra]}}

    def document(self, row: RawRow, extra: Iterable[str]) -> Document:
        if isinstance(row, Rejected):
            raise row
        return Document.from_row({f: row.get(c) for f, c in self.of_fields(extra).items()})

    def doc_id(self, row: RawRow) -> str | None:
        value = row.get(self.id) if isinstance(row, dict) else None
        if not _is_id(value):
            raise Rejected(f"`{self.id}` is neither a string nor an integer")
        return None if value is None else str(value)

    def inspect(self, file: Location, extra: Sequence[str], required: Sequence[str] = ()) -> Size:
        """Measure a file, and refuse it if a column is missing or has the wrong type throughout."""
        reader = open_rows(file)
        rows, present = reader.shape()
        if not rows:
            return Size(0, 0)
        words = list(self.of_fields(()).values())
        if not set(words) & set(present):
            raise _missing(file, self.text, present, "Name the text's column with --text-column")
        for column in [*required, *([self.id] if self.id != "id" else [])]:
            if column not in present:
                raise _missing(file, column, present, "Add it, or name another")

        fields = self.of_fields([*extra, *required])
        sample = reader.rows({self.id, *fields.values()}, 0, min(rows, _SAMPLE_ROWS))
        numbered = [(n, row) for n, row in enumerate(sample) if isinstance(row, dict)]
        for field, column in [*fields.items(), (None, self.id)]:
            values = [(n, row[column]) for n, row in numbered if row.get(column) not in (None, [])]
            if values and all(_is_mistyped(field, value) for _, value in values):
                expected = _EXPECTED[field] if field else "strings or integers"
                raise InputError(
                    f"{file}, row {values[0][0]}: the column `{column}` must hold {expected}, "
                    f"and this {type(values[0][1]).__name__} is not that. Convert or rename it"
                )
        characters = sum(len(str(row.get(column))) for _, row in numbered for column in words)
        return Size(rows, characters // max(len(numbered), 1))


def _is_id(value: object) -> bool:
    if isinstance(value, str):
        return not any("\ud800" <= character <= "\udfff" for character in value)
    return value is None or type(value) is int


def _is_mistyped(field: str | None, value: object) -> bool:
    if field is None:
        return not _is_id(value)
    try:
        _FIELDS[field].validate_python(value)
    except ValidationError as error:
        return error.errors()[0]["type"].endswith(("_type", "_parsing", "missing"))
    return False


def _missing(file: Location, column: str, present: list[str], cure: str) -> InputError:
    nearest = get_close_matches(column, present, n=20, cutoff=0)
    return InputError(f"{file} has no column `{column}`; it has {', '.join(nearest)}. {cure}")
