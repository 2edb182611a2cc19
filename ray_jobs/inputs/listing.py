"""The files that a path stands for."""

from ecre_models.errors import InputError
from ray_jobs.storage import Location, is_hidden


def list_files(location: Location) -> tuple[Location, dict[str, str]]:
    """A folder, and the version of each input file by its path below that folder."""
    if location.is_file():
        return location.parent, {location.name: location.version()}
    if not location.exists():
        raise InputError(f"there is no file or folder {location}; check the path")
    files = {name: version for name, version in location.files().items() if not is_hidden(name)}
    if not files:
        raise InputError(f"{location} has no files; give a folder of Parquet or JSON Lines")
    return location, files
