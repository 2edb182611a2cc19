"""Decompress and decode a text file into its lines."""

import bz2
import gzip
import io
import posixpath
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from ecre_models.errors import InputError
from ray_jobs.io.storage import Location

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    # Large public dumps are written with `zstd --long=31`, which a reader has to allow.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}


class TextFile:
    """A text file that can be read from its start any number of times, one pass at a time."""

    def __init__(self, location: Location, stream: BinaryIO, encoding: str | None) -> None:
        self._location, self._encoding = location, encoding
        self._decompress = DECOMPRESSORS.get(posixpath.splitext(location.name.lower())[1])
        source = self._decompress(stream) if self._decompress else stream
        self._text = io.TextIOWrapper(source, encoding or "utf-8", newline="")

    def lines(self, longest: int = -1) -> Iterator[str]:
        """Yield each line with its line end. A line longer than `longest` comes in pieces."""
        finished = 0
        try:
            self._text.seek(0)
            line = self._text.readline(longest).removeprefix("\ufeff")
            if "\0" in line[:2]:  # UTF-16 with no byte-order mark can be valid UTF-8.
                raise self._encoding_error(1)
            while line:
                yield line
                finished += line.endswith(("\n", "\r"))
                line = self._text.readline(longest)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            in_chunk = before.count(b"\n") or before.count(b"\r")
            raise self._encoding_error(finished + in_chunk + 1) from None
        except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
            if not self._decompress:
                raise
            raise InputError(f"{self._location} is damaged ({error}); copy it again") from None

    def head(self, characters: int) -> str:
        """Return the text, or its start if it is longer than this."""
        lines, size = [], 0
        for line in self.lines(characters + 1):
            lines.append(line)
            size += len(line)
            if size >= characters:
                break
        return "".join(lines)[:characters]

    def _encoding_error(self, line: int) -> InputError:
        return InputError(
            f"{self._location} is not {self._encoding or 'UTF-8'}, at line {line}; save it as "
            "UTF-8, or give `ecre extract` its --encoding, such as cp1252, gb18030 or utf-16"
        )
