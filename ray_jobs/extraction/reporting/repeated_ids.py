"""Count the ids that a run reads more than once, which is how a copied file shows."""

import hashlib

import numpy as np

from ray_jobs.wording import counted

MAX_IDS = 50_000_000
"""Only this many of a run's first ids are compared, since the driver keeps 8 bytes for each."""

_HASH_BYTES = 8


def id_hash(doc_id: str) -> bytes:
    """Return a short hash of an id, which is the same in every process."""
    return hashlib.blake2b(doc_id.encode(), digest_size=_HASH_BYTES).digest()


class RepeatedIds:
    """The hashes of the ids that a run has read."""

    def __init__(self) -> None:
        self._hashes = bytearray()

    def add(self, hashes: bytes | bytearray) -> None:
        """Add some results of `id_hash`, joined end to end."""
        self._hashes += hashes[: MAX_IDS * _HASH_BYTES - len(self._hashes)]

    def count(self) -> int:
        """Return the number of distinct ids that occurred twice or more."""
        hashes = np.sort(np.frombuffer(self._hashes, np.uint64))
        return len(np.unique(hashes[1:][hashes[1:] == hashes[:-1]]))

    def lines(self) -> list[str]:
        """Return a line for the summary, or none if no id was repeated."""
        if not (repeated := self.count()):
            return []
        is_full = len(self._hashes) == MAX_IDS * _HASH_BYTES
        scope = f" among the first {MAX_IDS:,}" if is_full else ""
        return [
            f"saw {counted(repeated, 'id')} twice or more{scope}; each of those rows is stored, "
            "so look for copies in INPUT"
        ]
