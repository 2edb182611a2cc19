"""Plain text files."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from ecre_models.data.records import MAX_CHARACTERS
from ecre_models.errors import InputError, Rejected
from ray_jobs.io.formats.decoding import TextFile
from ray_jobs.io.formats.json_rows import parse_line
from ray_jobs.io.formats.rows import RawRow, StreamedRows


class PlainTextRows(StreamedRows[RawRow]):
    """A file whose whole content is the `text` of its one row."""

    def _open(self, stream: BinaryIO) -> None:
        file = TextFile(self.location, stream, self._options.encoding)
        # A Windows line end is two characters of the file, and one of the text.
        text = re.sub("\r\n?", "\n", file.head(2 * MAX_CHARACTERS + 1))
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise InputError(
                f"{self.location} has a NUL character in line {line}; remove it or, if the file "
                "is UTF-16, give `ecre extract` --encoding utf-16-le"
            )
        self._check(text)
        self._row: RawRow
        if len(text) > MAX_CHARACTERS:
            self._row = Rejected(f"it is over the limit of {MAX_CHARACTERS:,} characters; split it")
        else:
            self._row = {"text": text}

    def names(self) -> list[str]:
        return ["text"]

    def _check(self, text: str) -> None:
        """Refuse a file that is not what its name says."""
        if isinstance(parse_line(text.lstrip().partition("\n")[0]), dict):
            raise InputError(f"{self.location} holds JSON Lines; end its name in .jsonl")

    def _records(self) -> Iterator[RawRow]:
        yield self._row

    def _parse(self, record: RawRow) -> RawRow:
        return record
