"""The files that INPUT stands for: any number of files, folders and globs."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from glob import has_magic

from fsspec.utils import glob_translate

from ecre_models.errors import InputError
from ray_jobs.io.listing import lakehouse
from ray_jobs.io.listing.links import check_not_dangling, second_links
from ray_jobs.io.storage import Location, in_parallel, is_hidden
from ray_jobs.wording import counted

_UNFINISHED = re.compile(
    r"""
      \.(te?mp|part|partial|filepart|crdownload|download|incomplete|inprogress|pending|gstmp)$
    | \.(te?mp|inprogress)[.-]?[0-9a-f][0-9a-f-]*$    # with a process id or a UUID
    | \._COPYING_$                                    # Hadoop
    | \.(parquet|jsonl?|csv|gz|zst)\.(?!\d+$)[0-9a-f]{8}$    # the AWS command line
    | (^|/)~\$[^/]*$                                  # Excel, while a workbook is open
    | \.tmp/                                          # a folder that is renamed when it is whole
    """,
    re.VERBOSE | re.IGNORECASE,
)


class LeftOut(Enum):
    """Why a file in INPUT is not read. Each value is a noun, and the words that follow it."""

    UNFINISHED = "unfinished file", ""
    SECOND_LINK = "second link", " to a file"
    NOT_LIVE = "file", " no longer in a Delta table"

    @staticmethod
    def count(reasons: Iterable["LeftOut"]) -> str:
        """Return how many files have each reason, in words."""
        counts = Counter(reasons)
        return ", ".join(counted(n, why.value[0]) + why.value[1] for why, n in counts.items())


@dataclass(frozen=True)
class _ListedInput:
    """What one file, folder or glob of INPUT stands for."""

    folder: Location
    versions: dict[str, str]
    pattern: re.Pattern[str] | None
    """This matches the paths below the folder that the input stands for. One file has None."""

    unfinished: set[str] = field(default_factory=set)
    tables: set[lakehouse.LakehouseTable] = field(default_factory=set)


@dataclass(frozen=True)
class Listing:
    """The files to read, and those that were found beside them and are left out."""

    folder: Location
    """The deepest folder that holds all the inputs. For a glob, this is its fixed part."""

    versions: dict[str, str]
    """The version of each file to read, by its path below that folder."""

    patterns: list[tuple[Location, re.Pattern[str]]]
    left_out: dict[str, LeftOut]
    delta_tables: list[Location]

    @property
    def files(self) -> list[Location]:
        """The files to read, in the order of their paths."""
        return [self.folder / name for name in self.versions]

    def why_gone(self, file: Location) -> LeftOut | None:
        """Return the reason, if a file that no longer exists was bound to go."""
        if any(below(table, file) for table in self.delta_tables):
            return LeftOut.NOT_LIVE
        return LeftOut.UNFINISHED if _UNFINISHED.search(below(self.folder, file) or "") else None

    def would_hold(self, file: Location) -> bool:
        """Return whether a folder or a glob of INPUT would list this file, if it existed."""
        paths = ((below(folder, file), pattern) for folder, pattern in self.patterns)
        return any(path is not None and pattern.match(path) for path, pattern in paths)


def parse_inputs(arguments: Sequence[str]) -> list[Location]:
    """Return INPUT's locations. `@FILE` stands for the paths that FILE lists, one on each line."""
    if not arguments:
        raise InputError("give at least one input")
    paths = []
    for argument in arguments:
        is_list = argument.startswith("@") and not Location.parse(argument).exists()
        paths += Location.parse(argument[1:]).lines() if is_list else [argument]
    if not paths:
        raise InputError(f"{arguments[0]} lists no path; write one on each line")
    return [parse_input(path) for path in paths]


def parse_input(path: str | os.PathLike[str]) -> Location:
    """Return the location of some data to read, and refuse a link that leads nowhere."""
    # This comes first, because parsing replaces a link with its target.
    check_not_dangling(os.path.expanduser(path).rstrip("/"))
    return Location.parse(path)


def parse_optional_input(path: str | os.PathLike[str] | None) -> Location | None:
    """Return what `parse_input` does, or None if no path was given."""
    return None if path is None else parse_input(path)


def list_files(locations: Sequence[Location]) -> Listing:
    """List the files of INPUT, so that each of its rows is in exactly one of them."""
    first = locations[0]
    if apart := [other for other in locations if not other.is_in_store_of(first)]:
        raise InputError(f"{first} and {apart[0]} are in different stores; give one of them")
    inputs = in_parallel(_list_input, locations)
    folder = Location(first.fs, posixpath.commonpath([listed.folder.path for listed in inputs]))
    if not folder.path:
        raise InputError("the inputs are in different buckets; give each bucket its own run")
    versions: dict[str, str] = {}
    left_out: dict[str, LeftOut] = {}
    for listed in inputs:
        prefix = below(folder, listed.folder / "") or ""
        versions |= {prefix + name: version for name, version in listed.versions.items()}
        left_out |= {prefix + name: LeftOut.UNFINISHED for name in listed.unfinished}
    left_out = {name: why for name, why in left_out.items() if name not in versions}
    patterns = [(listed.folder, listed.pattern) for listed in inputs if listed.pattern]
    listing = Listing(folder, versions, patterns, left_out, [])

    tables = lakehouse.tables_around({listed.folder for listed in inputs})
    tables.update(*(listed.tables for listed in inputs))
    # Delta comes first, since a Delta table may also have Iceberg's or Hudi's metadata.
    for table in sorted(tables, key=lambda one: (one.kind != lakehouse.DELTA, one.folder.path)):
        if table.folder not in listing.delta_tables:
            _keep_live_files(listing, table)
    for name in second_links(folder, versions):
        del versions[name]
        left_out[name] = LeftOut.SECOND_LINK
    return replace(listing, versions=dict(sorted(versions.items())))


def _keep_live_files(listing: Listing, table: lakehouse.LakehouseTable) -> None:
    """Make a listing hold a table's current files and none of its others, if it holds any."""
    holds_input = below(table.folder, listing.folder / "") is not None
    prefix = "" if holds_input else below(listing.folder, table.folder / "") or ""
    listed = {name for name in listing.versions if name.startswith(prefix)}
    if not listed and not holds_input:
        return
    files = (table.folder / path for path in lakehouse.live_files(table))
    live = {name: file for file in files if (name := below(listing.folder, file))}
    listing.delta_tables.append(table.folder)
    for name in listed - live.keys():
        del listing.versions[name]
        listing.left_out[name] = LeftOut.NOT_LIVE
    for name, file in live.items():
        if name not in listed and listing.would_hold(file):  # The log was read after the listing.
            if (version := file.version()) is None:
                raise InputError(f"{file} is in its Delta table's log, and is gone; restore it")
            listing.versions[name] = version


def below(folder: Location, location: Location) -> str | None:
    """Return the path from a folder down to a location, or None if it is not in that folder."""
    prefix = folder.path.rstrip("/") + "/"
    inside = location.is_in_store_of(folder) and location.path.startswith(prefix)
    return location.path.removeprefix(prefix) if inside else None


def _list_input(location: Location) -> _ListedInput:
    """List one file, folder or glob. A path that exists is never taken for a glob."""
    if version := location.version():
        return _ListedInput(location.parent, {location.name: version}, None)
    folder = location
    while has_magic(folder.path) and not folder.exists():
        folder = folder.parent
    if not folder.exists():
        raise InputError(f"there is no file or folder {folder}; check the path")
    glob = below(folder, location)
    try:
        globs = [glob, f"{glob}/**"] if glob else ["**"]
        pattern = re.compile("|".join(map(glob_translate, globs)))
    except ValueError:
        raise InputError(f"{location}: `**` has to stand alone between slashes") from None
    found = folder.files()
    files = {n: v for n, v in found.items() if pattern.match(n) and not is_hidden(n)}
    tables = lakehouse.tables_among(folder, found)
    if not files and not tables:
        raise InputError(f"{location} has no files; give a folder that holds the documents")
    unfinished = set(filter(_UNFINISHED.search, files))
    finished = {name: version for name, version in files.items() if name not in unfinished}
    return _ListedInput(folder, finished, pattern, unfinished, tables)
