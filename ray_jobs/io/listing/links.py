"""Symbolic and hard links among local input files."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress

from ecre_models.errors import InputError
from ray_jobs.io.storage import Location


def second_links(folder: Location, versions: Mapping[str, str]) -> dict[str, str]:
    """Return the paths below a folder that lead to the same file as another, each with that other.

    Of a file's paths, the one with no symbolic link in it stays, or else the first by name.
    """
    if not folder.is_local:
        return {}
    # The paths of one file have one version, so most files need no further look.
    sharing = Counter(versions.values())
    by_file: dict[object, list[str]] = defaultdict(list)
    for name, version in versions.items():
        if sharing[version] > 1:
            with suppress(OSError):
                by_file[_identity(folder / name)].append(name)
    links: dict[str, str] = {}
    for names in by_file.values():
        if len(names) > 1:
            first, *others = sorted(names, key=lambda name: (has_link(folder / name), name))
            links |= dict.fromkeys(others, first)
    return links


def resolved(file: Location) -> Location:
    """Return the location to which a path's symbolic links lead."""
    return Location(file.fs, os.path.realpath(file.path)) if file.is_local else file


def has_link(file: Location) -> bool:
    """Return whether a path passes through a symbolic link."""
    return resolved(file).path != file.path


def check_not_dangling(path: str) -> None:
    """Refuse a local path that is a symbolic link to nothing."""
    if os.path.islink(path) and not os.path.exists(path):
        raise InputError(
            f"{path} is a dangling link to {os.readlink(path)}; mend the link or remove it"
        )


def _identity(file: Location) -> object:
    """Return a value that is equal for all the paths of one file.

    Some mounted stores make up their inode numbers, so those count only for hard links.
    """
    status = os.stat(file.path)
    return (status.st_dev, status.st_ino) if status.st_nlink > 1 else os.path.realpath(file.path)
