"""The one gateway to local disks and object stores. A file is seen whole or not at all."""

import errno
import os
import posixpath
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import fsspec
from botocore.exceptions import BotoCoreError
from fsspec.implementations.local import LocalFileSystem

from ecre_models.checkpoint import sources
from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.errors import InputError
from ray_jobs.errors import StorageFailed, storage_failure

T = TypeVar("T")
R = TypeVar("R")

REQUESTS_AT_ONCE = 16
_READ_AHEAD = 8 << 20


class Changed(OSError):
    """The error for an input file that is no longer the version which the run listed."""

    def __init__(self, file: "Location") -> None:
        super().__init__(f"{file} changed during the run; the next run reads it")


@dataclass(frozen=True)
class Location:
    """A file or folder. Its path is taken literally, never as a pattern."""

    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def parse(cls, url: str | os.PathLike[str]) -> Self:
        """Return the location of a local path or an fsspec URL, or raise an `InputError`."""
        url = os.fspath(url)
        if not url:
            raise InputError("a path is empty; write . for the current folder")
        if "://" not in url:
            local = Path(url).expanduser()
            # A link to a file keeps its own name, which tells its format.
            local = local.parent.resolve() / local.name if local.is_file() else local.resolve()
            return cls(LocalFileSystem(), local.as_posix())
        protocol = url.partition("://")[0]
        sources.check_no_secret(url)
        try:
            fs, path = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ValueError, ImportError) as error:
            raise InputError(f"cannot open {protocol}:// paths: {error}") from None
        if protocol in ("s3", "s3a"):
            from ray_jobs.io import s3  # Local runs need not wait for s3fs to load.

            fs = s3.RetryingS3FileSystem(**fs.storage_options)
            s3.check_bucket(fs, path.partition("/")[0])
        return cls(fs, path.rstrip("/") or "/")

    @classmethod
    def optional(cls, url: str | os.PathLike[str] | None) -> Self | None:
        """Parse a path or a URL that may not have been given."""
        return None if url is None else cls.parse(url)

    @classmethod
    def of_model(cls, model: str | os.PathLike[str]) -> Self:
        """Return the location of a model to read, which may also be given as a hub id."""
        return cls.parse(sources.model_address(model))

    def __str__(self) -> str:
        if self.is_local:
            return self.path
        protocol, _, path = self.fs.unstrip_protocol(self.path).partition("://")
        if self.fs.storage_options.get("account_name"):
            container, slash, key = path.partition("/")
            return f"{protocol}://{container}@{self._server}{slash}{key}"
        return f"{protocol}://{self._server if path.startswith('/') else ''}{path}"

    def __truediv__(self, name: str) -> "Location":
        return Location(self.fs, posixpath.join(self.path, name))

    @property
    def is_local(self) -> bool:
        """Whether this is on the local file system."""
        return isinstance(self.fs, LocalFileSystem)

    @property
    def _server(self) -> str:
        """The Azure account or the host that a URL named, which fsspec leaves out of a path."""
        options = self.fs.storage_options
        if account := options.get("account_name"):
            return f"{account}.dfs.core.windows.net"
        user = f"{options['username']}@" if options.get("username") else ""
        port = f":{options['port']}" if options.get("port") else ""
        return f"{user}{options['host']}{port}" if options.get("host") else ""

    def is_in_store_of(self, other: "Location") -> bool:
        """Return whether a path means the same file to both locations."""
        return type(self.fs) is type(other.fs) and self._server == other._server

    def parse_root(self, url: str) -> "Location":
        """Parse the root that a ledger holds for this input.

        Earlier releases stored a root without its account or host, which is then this input's.
        """
        path = self.fs._strip_protocol(url)
        if self._server and url == self.fs.unstrip_protocol(path):
            return Location(self.fs, path)
        return Location.parse(url)

    @property
    def name(self) -> str:
        """The last part of the path."""
        return posixpath.basename(self.path)

    @property
    def parent(self) -> "Location":
        """The folder that holds this file or folder."""
        return Location(self.fs, posixpath.dirname(self.path))

    def exists(self) -> bool:
        """Return whether there is a file or a folder here."""
        return os.path.exists(self.path) if self.is_local else self._info() is not None

    def is_file(self) -> bool:
        """Return whether there is a file here."""
        return self.version() is not None

    def version(self) -> str | None:
        """Return a string that changes whenever the file does, or None if there is no file."""
        if self.is_local:
            return _local_version(self.path) if os.path.isfile(self.path) else None
        info = self._info()
        return _version(info) if info and info["type"] == "file" else None

    def files(self) -> dict[str, str]:
        """Return the version of each file below this folder, by its relative path, in order."""
        if self.is_local:
            found = {path: _local_version(path) for path in _walk(self.path)}
        else:
            with self._naming_errors():
                listing = self.fs.find(self.path, detail=True)
            found = {path: _version(info) for path, info in listing.items()}
        prefix = self.path.rstrip("/") + "/"
        return {
            path.removeprefix(prefix): found[path]
            for path in sorted(found)
            if path.startswith(prefix) and not path.endswith("/")
        }

    @contextmanager
    def open(self, version: str | None = None) -> Iterator[BinaryIO]:
        """Open the file to read it.

        If a `version` is given and the file no longer has it, raise `Changed`, also in place of a
        read error that the change may have caused.
        """
        try:
            with self._naming_errors():
                opened = self.fs.open(self.path, "rb", block_size=_READ_AHEAD)
            # Errors of other types in this block are the caller's own.
            with self._naming_errors((OSError, BotoCoreError)), opened as stream:
                details = getattr(stream, "details", None)
                if version and version != (_version(details) if details else self.version()):
                    raise Changed(self)
                yield stream
        except (OSError, InputError):
            if version and version != self.version():
                raise Changed(self) from None
            raise

    def read(self) -> bytes:
        """Return the file's whole content."""
        with self._naming_errors():
            return bytes(self.fs.cat_file(self.path))

    def lines(self) -> list[str]:
        """Return the items of a list that a user wrote, with one item on each line."""
        try:
            text = self.read().decode("utf-8-sig")
        except (FileNotFoundError, IsADirectoryError):
            raise InputError(f"there is no file {self}; check the path") from None
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise InputError(f"{self} is not UTF-8 text; save it as UTF-8, one item on each line")
        return [item for line in re.split("[\r\n]", text) if (item := line.strip())]

    def write(self, content: bytes, *, exclusive: bool = False) -> None:
        """Write the file atomically. With `exclusive`, raise FileExistsError if it exists."""
        if not self.is_local:
            mode = "create" if exclusive else "overwrite"
            try:
                with self._naming_errors():
                    self.fs.pipe_file(self.path, content, mode=mode)
            except OSError:
                # Stores disagree on how they report a lost race.
                if exclusive and self.exists():
                    raise FileExistsError(str(self)) from None
                raise
            return
        draft = Path(self.parent.path, f".{self.name}.{uuid.uuid4().hex[:8]}.tmp")
        with self._naming_errors():
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                if exclusive:
                    os.link(draft, self.path)  # Unlike a rename, this fails if the file exists.
                else:
                    os.replace(draft, self.path)
            finally:
                draft.unlink(missing_ok=True)

    def move_to(self, target: "Location") -> None:
        """Move a file within one store."""
        if self.is_local:
            os.makedirs(target.parent.path, exist_ok=True)
            os.replace(self.path, target.path)
        else:
            with target._naming_errors():
                self.fs.cp_file(self.path, target.path)
            self.delete()

    def delete(self) -> None:
        """Delete the file, if it exists."""
        with suppress(FileNotFoundError), self._naming_errors():
            self.fs.rm_file(self.path)

    def delete_folder(self) -> None:
        """Delete the folder and all that is in it, if it exists."""
        if self.is_local:
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            in_parallel(lambda name: (self / name).delete(), self.files())

    def check_folder(self) -> None:
        """Raise an `InputError` now, if this folder could not be written to later."""
        nearest = self
        while self.is_local and not nearest.exists():
            nearest = nearest.parent
        if nearest.is_file():
            raise InputError(f"{nearest} is a file, where a folder is needed; give another path")
        if self.is_local and not os.access(nearest.path, os.W_OK):
            raise InputError(f"{nearest} is not writable; give another path")

    def _info(self) -> dict[str, Any] | None:
        """Return the store's details, or None. fsspec's `exists` would take any error for a no."""
        with suppress(FileNotFoundError), self._naming_errors():
            return dict(self.fs.info(self.path))
        return None

    @contextmanager
    def _naming_errors(self, errors: tuple[type[Exception], ...] = (Exception,)) -> Iterator[None]:
        """Turn a store's errors into an OSError that names this file.

        They do not say which object they are about, and those of gcsfs and adlfs are no OSError.
        """
        try:
            yield
        except (FileNotFoundError, Changed, StorageFailed):
            raise
        except errors as error:
            if storage_failure(error):
                raise StorageFailed.disk_full(self) from None
            if self.is_local:
                raise
            raise OSError(f"{self}: {error}") from None


def in_parallel(request: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Make a request to a store for each item, in threads, and return the results in order."""
    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        return list(pool.map(request, items))
    finally:
        pool.shutdown(cancel_futures=True)


def is_hidden(path: str) -> bool:
    """Return whether Hadoop and Spark would ignore a path, as `_SUCCESS` or `.part-0.crc`."""
    return any(
        part.startswith(".") or (part.startswith("_") and "=" not in part)
        for part in path.split("/")
    )


def open_model(location: Location) -> Checkpoint:
    """Open the model in a folder on any store, on the web or on the Hugging Face Hub."""
    return sources.open_checkpoint(str(location), lambda name: (location / name).read())


def _walk(folder: str) -> list[str]:
    """Return the paths of the files below a local folder.

    Unlike fsspec's walk, it follows links to folders and fails on an unreadable one.
    """

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        files += [posixpath.join(parent, name) for name in names]
        folders[:] = [name for name in folders if not _leads_back(Path(parent, name))]
    return files


def _leads_back(folder: Path) -> bool:
    """Return whether a folder is a link to one above it, which a walk would enter without end."""
    return folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.parents)


def _local_version(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ELOOP):
            raise
        return "gone"
    return f"{status.st_size}-{status.st_mtime_ns}"


def _version(info: dict[str, Any]) -> str:
    if etag := info.get("ETag") or info.get("etag"):
        return str(etag).strip('"')
    return f"{info['size']}-{info.get('mtime') or info.get('created')}"
