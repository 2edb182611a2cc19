"""JSON Lines, and files that are one JSON array of objects or one object."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO

from ecre_models.errors import InputError, Rejected
from ray_jobs.io.formats.decoding import TextFile
from ray_jobs.io.formats.rows import (
    SAMPLE_ROWS,
    RawRow,
    RejectedRow,
    StreamedRows,
    Totals,
    normalized,
    were_turns_misread,
)

MAX_ARRAY_CHARACTERS = 100_000_000
"""An array is held in memory whole, by each process that reads some of its rows."""

_ONE_VALUE = re.compile(r"\s*(\[\s*[{\]]|\{[ \t]*[\r\n])")
"""An array of objects or an indented object begins like this, and JSON Lines never does."""


class JsonRows(StreamedRows[Any]):
    """The objects of a JSON file, each of which is one row."""

    def _open(self, stream: BinaryIO) -> None:
        self._text = TextFile(self.location, stream, self._options.encoding)
        self.is_loaded_whole = bool(_ONE_VALUE.match(self._text.head(1024)))

    @contextmanager
    def loaded(self) -> Iterator[None]:
        self._items = self._load() if self.is_loaded_whole else None
        try:
            yield
        finally:
            self._items = self._cursor = None

    def names(self) -> Collection[str]:
        if not (names := super().names()) and self.count():
            raise InputError(
                f"{self.location} has no JSON object; write one object on each line, or one "
                "array of objects"
            )
        return names

    def was_misread(self) -> bool:
        if self._items is not None:
            return True  # Its lines were taken for rows.
        textless_keys = set()
        for row in self._all_rows():
            if isinstance(row, dict):
                matches = self._match(row)
                if any(name != stored for name, stored in matches.items()):
                    return True
                if "turns" in matches and were_turns_misread(row["turns"]):
                    return True
                textless_keys |= self._keys_in_place_of_text(row)
        return bool(textless_keys and textless_keys - self._keys_beside_text)

    def _measure(self) -> Totals:
        """Count the lines, and parse as few as possible, because planning waits for this.

        After the first rows, a line is parsed only if it may hold a column that no row had so far.
        A line's size includes the keys that are not read.
        """
        if self._items is not None:
            return super()._measure()
        rows, size, names = 0, 0, set[str]()
        unseen_key = _key_pattern(self._columns)
        for line in self._all_records():
            rows += 1
            size += len(line.encode())
            if rows <= SAMPLE_ROWS or unseen_key.search(line.lower()):
                row = parse_line(line)
                if isinstance(row, dict) and not names.issuperset(row):
                    names.update(row)
                    self._match(row)  # This refuses a column that is there twice.
                    seen = set(map(normalized, names))
                    unseen_key = _key_pattern(c for c in self._columns if normalized(c) not in seen)
        return Totals(rows, size, names)

    def _load(self) -> list[Any]:
        text = self._text.head(MAX_ARRAY_CHARACTERS + 1)
        if len(text) > MAX_ARRAY_CHARACTERS:
            raise InputError(
                f"{self.location} is over the limit of {MAX_ARRAY_CHARACTERS:,} characters for "
                "one JSON array; save it as JSON Lines, which has none"
            )
        try:
            value = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.location} is not valid JSON ({error}); mend it") from None
        return value if isinstance(value, list) else [value]

    def _records(self) -> Iterator[Any]:
        return filter(str.strip, self._text.lines()) if self._items is None else iter(self._items)

    def _parse(self, record: Any) -> RawRow:
        if self._items is None:
            return parse_line(record)
        return record if isinstance(record, dict) else Rejected("the item is not a JSON object")

    def _select(self, row: RawRow) -> RawRow:
        selected = super()._select(row)
        if isinstance(row, Rejected) or isinstance(selected, Rejected):
            return selected
        keys = self._keys_in_place_of_text(row)
        # A row with no text and only the usual keys is empty.
        if not keys or not (new_keys := keys - self._keys_beside_text):
            return selected
        listed = ", ".join(repr(key) for key in sorted(new_keys)[:5])
        expected = self._options.text_columns[0]
        return RejectedRow(
            selected, f"the row has no `{expected}`, but has {listed}; rename the key"
        )

    def _texts_of(self, row: dict[str, Any]) -> list[Any]:
        """Return the values of a row's text columns that are not null or empty."""
        columns = set(map(normalized, self._options.text_columns))
        return [row[key] for key in _filled_keys(row) if normalized(key) in columns]

    def _keys_in_place_of_text(self, row: dict[str, Any]) -> set[str]:
        """Return the keys that could hold a row's words, if its text columns hold none."""
        if any(map(row.get, self._options.text_columns)) or self._texts_of(row):
            return set()
        id_column = normalized(self._options.id_column)
        keys = (key for key in _filled_keys(row) if normalized(key) != id_column)
        return {key for key in keys if isinstance(row[key], str | list | dict)}

    @cached_property
    def _keys_beside_text(self) -> set[str]:
        """The keys that hold something other than the text, in the first rows that have a text."""
        keys: set[str] = set()
        rows = (row for row in self._all_rows() if isinstance(row, dict) and self._texts_of(row))
        for row in islice(rows, SAMPLE_ROWS):
            texts = self._texts_of(row)
            keys.update(key for key in _filled_keys(row) if row[key] not in texts)
        return keys


def parse_line(line: str) -> RawRow:
    """Return the object on one line of JSON Lines, or the reason why there is none."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return Rejected("the line is not valid JSON")
    return row if isinstance(row, dict) else Rejected("the line is not a JSON object")


def _key_pattern(names: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that finds any of these names as a key in a lower-cased line of JSON."""
    spellings = set()
    for name in map(str.strip, names):
        spellings.add(name.lower())
        # A writer may escape letters that are not ASCII, and each case has its own escape.
        for cased in (name, name.lower(), name.upper(), name.capitalize()):
            spellings.add(json.dumps(cased)[1:-1].lower())
    alternatives = "|".join(map(re.escape, spellings))
    return re.compile(rf'" *(?:{alternatives}) *"\s*:')


def _filled_keys(row: dict[str, Any]) -> set[str]:
    return {key for key, value in row.items() if value not in (None, "", [], {})}
