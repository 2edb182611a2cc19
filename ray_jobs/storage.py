"""The one gateway to local disks and object stores. A file is seen whole or not at all."""

import os
import posixpath
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import fsspec
from fsspec.implementations.local import LocalFileSystem

from ecre_models.checkpoint import Checkpoint
from ecre_models.errors import InputError


@dataclass(frozen=True)
class Location:
    """A file or folder. Its path is taken literally, never as a pattern."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def parse(cls, url: str | os.PathLike[str]) -> Self:
        if not (url := os.fspath(url)):
            raise InputError("a path is empty; write . for the current folder")
        if "://" not in url:
            local = Path(url).expanduser()
            # A link to a file keeps its own name, which tells its format.
            local = local.parent.resolve() / local.name if local.is_file() else local.resolve()
            return cls(LocalFileSystem(), local.as_posix())
        try:
            fs, path = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise InputError(f"cannot open {url.partition('://')[0]}:// paths: {error}") from None
        return cls(fs, path.rstrip("/") or "/")

    def __str__(self) -> str:
        return self.path if self.is_local else str(self.fs.unstrip_protocol(self.path))

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, posixpath.join(self.path, name))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        return Location(self.fs, posixpath.dirname(self.path))

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def is_file(self) -> bool:
        return bool(self.fs.isfile(self.path))

    def version(self) -> str:
        """Changes whenever the file does."""
        return _local_version(self.path) if self.is_local else _version(self.fs.info(self.path))

    def files(self) -> dict[str, str]:
        """The version of each file below this folder, by its relative path, in order."""
        if self.is_local:
            found = {path: _local_version(path) for path in _walk(self.path)}
        else:
            listing = self.fs.find(self.path, detail=True)
            found = {path: _version(info) for path, info in listing.items()}
        prefix = self.path.rstrip("/") + "/"
        return {
            path.removeprefix(prefix): found[path]
            for path in sorted(found)
            if path.startswith(prefix) and not path.endswith("/")
        }

    def open(self) -> BinaryIO:
        stream: BinaryIO = self.fs.open(self.path, "rb")
        return stream

    def read(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    def write(self, content: bytes, *, exclusive: bool = False) -> None:
        """With `exclusive`, raise FileExistsError rather than replace a file."""
        if not self.is_local:
            try:
                self.fs.pipe_file(self.path, content, mode="create" if exclusive else "overwrite")
            except OSError:
                # Stores disagree on how they report a lost race.
                if exclusive and self.exists():
                    raise FileExistsError(str(self)) from None
                raise
            return
        draft = Path(self.parent.path, f".{self.name}.{uuid.uuid4().hex[:8]}.tmp")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            (os.link if exclusive else os.replace)(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)

    def move_to(self, target: "Location") -> None:
        """Move a file within one store."""
        if self.is_local:
            os.makedirs(target.parent.path, exist_ok=True)
            os.replace(self.path, target.path)
        else:
            self.fs.cp_file(self.path, target.path)
            self.delete()

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.path)

    def delete_folder(self) -> None:
        if self.is_local:
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            for name in self.files():
                (self / name).delete()

    def check_folder(self) -> None:
        """Refuse now a folder that could not be written to later."""
        nearest = self
        while self.is_local and not nearest.exists():
            nearest = nearest.parent
        if nearest.is_file():
            raise InputError(f"{nearest} is a file, where a folder is needed; give another path")
        if self.is_local and not os.access(nearest.path, os.W_OK):
            raise InputError(f"{nearest} is not writable; give another path")


def is_hidden(path: str) -> bool:
    """By the convention of Hadoop and Spark, as with `_SUCCESS` and `.part-0.crc`."""
    return any(
        part.startswith(".") or (part.startswith("_") and "=" not in part)
        for part in path.split("/")
    )


def open_model(location: Location) -> Checkpoint:
    return Checkpoint(str(location), lambda name: (location / name).read())


def _walk(folder: str) -> list[str]:
    """Follows links to folders, and fails on an unreadable one. fsspec's walk does neither."""

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error

    return [
        posixpath.join(parent, name)
        for parent, _, names in os.walk(folder, onerror=fail, followlinks=True)
        for name in names
    ]


def _local_version(path: str) -> str:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return "gone"
    return f"{status.st_size}-{status.st_mtime_ns}"


def _version(info: dict[str, Any]) -> str:
    if etag := info.get("ETag") or info.get("etag"):
        return str(etag).strip('"')
    return f"{info['size']}-{info.get('mtime') or info.get('created')}"
