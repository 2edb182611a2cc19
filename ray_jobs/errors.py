"""How a job fails when its input was not to blame."""

import errno
from typing import Self


class RunFailed(Exception):
    """The run began, and could not finish. The message says what to do next."""


class StorageFailed(RunFailed):
    """A disk is full or a store is down, so there is no use in trying again at once.

    It is no `OSError`, because the code that catches one blames a single file and goes on.
    """

    @classmethod
    def disk_full(cls, path: object = None) -> Self:
        """Return the error for a full disk, which names the file if that is known."""
        disk = f"the disk that holds {path}" if path else "a disk"
        return cls(f"{disk} is full; free some space, and run the same command again")


def storage_failure(error: BaseException | None) -> StorageFailed | None:
    """Return the full disk or the outage that caused an error, if one did."""
    while error is not None:
        if isinstance(error, StorageFailed):
            return error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return StorageFailed.disk_full(error.filename)
        error = error.__cause__
    return None
