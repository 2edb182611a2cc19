"""The files that INPUT stands for: any number of files, folders and globs."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from glob import has_magic

from fsspec.utils import glob_translate

from ecre_models.errors import InputError
from ray_jobs.storage import Location, in_parallel, is_hidden


@dataclass(frozen=True)
class _Source:
    folder: Location
    versions: dict[str, str]
    pattern: re.Pattern[str] | None
    """Which paths below the folder it stands for. None if it is one file."""


@dataclass(frozen=True)
class Listing:
    folder: Location
    """The deepest that holds them all. For a glob, its fixed part."""

    versions: dict[str, str]
    """Of each file, by its path below that folder."""

    patterns: list[tuple[Location, re.Pattern[str]]]

    def would_hold(self, file: Location) -> bool:
        """Whether a folder or a glob would list this file, if it existed."""
        paths = ((below(folder, file), pattern) for folder, pattern in self.patterns)
        return any(path is not None and pattern.match(path) for path, pattern in paths)


def parse_inputs(arguments: Sequence[str]) -> list[Location]:
    """`@FILE` stands for the paths that FILE lists, one on each line."""
    if not arguments:
        raise InputError("give at least one input")
    paths = []
    for argument in arguments:
        is_list = argument.startswith("@") and not Location.parse(argument).exists()
        paths += Location.parse(argument[1:]).lines() if is_list else [argument]
    if not paths:
        raise InputError(f"{arguments[0]} lists no path; write one on each line")
    return [Location.parse(path) for path in paths]


def list_files(locations: Sequence[Location]) -> Listing:
    first = locations[0]
    if apart := [other for other in locations if not other.is_in_store_of(first)]:
        raise InputError(f"{first} and {apart[0]} are in different stores; give one of them")
    sources = in_parallel(_source, locations)
    folder = Location(first.fs, posixpath.commonpath([source.folder.path for source in sources]))
    if not folder.path:
        raise InputError("the inputs are in different buckets; give each bucket its own run")
    versions = {
        prefix + name: version
        for source in sources
        for prefix in [below(folder, source.folder / "") or ""]
        for name, version in source.versions.items()
    }
    patterns = [(source.folder, source.pattern) for source in sources if source.pattern]
    return Listing(folder, dict(sorted(versions.items())), patterns)


def below(folder: Location, location: Location) -> str | None:
    """The path from a folder down to a location, or None if it is not in there."""
    prefix = folder.path.rstrip("/") + "/"
    inside = location.is_in_store_of(folder) and location.path.startswith(prefix)
    return location.path.removeprefix(prefix) if inside else None


def _source(location: Location) -> _Source:
    """A path that exists is taken literally, whatever its characters."""
    if version := location.version():
        return _Source(location.parent, {location.name: version}, None)
    folder = location
    while has_magic(folder.path) and not folder.exists():
        folder = folder.parent
    if not folder.exists():
        raise InputError(f"there is no file or folder {folder}; check the path")
    glob = below(folder, location)
    try:
        both = [glob, f"{glob}/**"] if glob else ["**"]
        pattern = re.compile("|".join(map(glob_translate, both)))
    except ValueError:
        raise InputError(f"{location}: `**` has to stand alone between slashes") from None
    files = {n: v for n, v in folder.files().items() if pattern.match(n) and not is_hidden(n)}
    if not files:
        raise InputError(f"{location} has no files; give a folder of Parquet, JSON Lines or .txt")
    return _Source(folder, files, pattern)
