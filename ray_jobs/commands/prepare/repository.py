"""A benchmark's files, from a pinned commit on GitHub or from a local copy."""

import hashlib
import http.client
import logging
import urllib.request
from dataclasses import dataclass
from functools import cache
from importlib import resources

from ecre_models.errors import InputError
from ray_jobs.errors import RunFailed
from ray_jobs.io.storage import Location

log = logging.getLogger(__name__)
HOST = "https://raw.githubusercontent.com"


@cache
def _announce(repository: str) -> None:
    """Say once that a repository is being downloaded, since it may have hundreds of files."""
    log.info("Downloading from %s/%s", HOST, repository)


@dataclass(frozen=True)
class Repository:
    """One commit of a GitHub repository that holds a benchmark."""

    name: str
    commit: str
    hashes: str
    """The file in `datasets/` that lists the hashes, as `sha256sum` prints them."""

    def pins(self) -> list[str]:
        """Return a line with the hash and the path of each file that may be read."""
        return (
            resources.files(__package__).joinpath("datasets", self.hashes).read_text().splitlines()
        )

    def paths(self) -> list[str]:
        """Return the path of each file that may be read."""
        return [line.split(maxsplit=1)[1] for line in self.pins()]

    def read(self, path: str, copy: Location | None) -> bytes:
        """Return a file from the user's copy, or download it if there is no copy."""
        if copy is None:
            return self._download(path)
        if not (copy / path).is_file():
            raise InputError(f"there is no {copy / path}; --from takes a copy of {self.name}")
        content = (copy / path).read()
        if not self._is_pinned(path, content):
            log.warning("%s differs from commit %s of %s", copy / path, self.commit[:8], self.name)
        return content

    def _download(self, path: str) -> bytes:
        url = f"{HOST}/{self.name}/{self.commit}/{path}"
        _announce(self.name)
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                content: bytes = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise RunFailed(
                f"cannot download {url} ({error}); try again, or give --from a copy of {self.name}"
            ) from None
        if not self._is_pinned(path, content):
            raise RunFailed(f"{url} does not have its pinned hash; try again, or use --from")
        return content

    def _is_pinned(self, path: str, content: bytes) -> bool:
        return f"{hashlib.sha256(content).hexdigest()}  {path}" in self.pins()
