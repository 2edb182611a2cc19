"""An S3 file system that waits out outages and throttling, and refuses wrong keys at once."""

import asyncio
import io
import logging
import math
import random
import time
from functools import cache
from http import HTTPStatus
from typing import Any

from botocore import exceptions
from fsspec.asyn import sync_wrapper
from s3fs.core import S3_RETRYABLE_ERRORS, S3FileSystem

from ecre_models.errors import InputError
from ray_jobs import signals
from ray_jobs.errors import StorageFailed

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 300.0
"""How long a request is retried."""

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.1, 5.0
WARN_AFTER_SECONDS = 3.0

_CONNECTION_ERRORS = (
    *S3_RETRYABLE_ERRORS,
    ConnectionError,
    exceptions.ConnectionError,
    exceptions.IncompleteReadError,
)
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_TRANSIENT_CODES = {
    "ConditionalRequestConflict",
    "OperationAborted",
    "RequestTimeout",
    "SlowDown",
    "XAmzContentSHA256Mismatch",
}
_BAD_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"}
_KEYS_CURE = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or the machine's role"


class RetryingS3FileSystem(S3FileSystem):  # type: ignore[misc]
    """An S3 file system that retries each request, and its download, for `PATIENCE_SECONDS`.

    The retries of botocore and s3fs are switched off. They count attempts and not time, and they
    miss some transient errors.
    """

    retries = 1

    def __init__(self, **options: Any) -> None:
        config = {"retries": {"total_max_attempts": 1}, "max_pool_connections": 32}
        config |= options.pop("config_kwargs", None) or {}
        super().__init__(config_kwargs=config, **options)
        self._outage = _Outage()

    async def _call_s3(self, method: str, *arguments: Any, **parameters: Any) -> Any:
        """Send one request, with retries. s3fs sends every request through this method."""
        first_failure, wait = math.inf, FIRST_WAIT_SECONDS
        while True:
            try:
                response = await super()._call_s3(method, *arguments, **parameters)
                if method == "get_object":
                    async with response["Body"] as body:
                        response["Body"] = _DownloadedBody(await body.read())
            except Exception as error:
                bucket = f"s3://{parameters.get('Bucket', '')}"
                if _status(error) == HTTPStatus.INSUFFICIENT_STORAGE:
                    raise StorageFailed.disk_full(bucket) from None
                if not _is_transient(error):
                    self._outage.end()
                    raise
                first_failure = min(first_failure, time.monotonic())
                self._outage.note_failure(bucket, error, first_failure)
                await asyncio.sleep(random.uniform(wait / 2, wait))
                wait = min(2 * wait, LONGEST_WAIT_SECONDS)
            else:
                self._outage.end()
                return response

    call_s3 = sync_wrapper(_call_s3)


class _DownloadedBody:
    """A response's body that is already in memory, with the methods that s3fs calls on one."""

    def __init__(self, content: bytes) -> None:
        self._content = io.BytesIO(content)

    async def read(self, size: int = -1) -> bytes:
        return self._content.read(size)

    def close(self) -> None:
        self._content.close()


class _Outage:
    """The time since a store last answered, which all requests to it share.

    Without it, each of a thousand queued requests would wait out its own five minutes.
    """

    def __init__(self) -> None:
        self._last_failure = -math.inf
        self.end()

    def end(self) -> None:
        self._start, self._has_warned = math.inf, False

    def note_failure(self, bucket: str, error: Exception, first_failure: float) -> None:
        """Raise `StorageFailed` if a request that first failed at that time is to give up."""
        now = time.monotonic()
        if now - self._last_failure > PATIENCE_SECONDS / 5:  # Nobody saw how that outage ended.
            self.end()
        self._start, self._last_failure = min(self._start, now), now
        seconds = now - min(self._start, first_failure)
        cause = " ".join(str(error).split())
        problem = f"the server of {bucket} does not answer, or answers with errors ({cause})"
        if seconds > PATIENCE_SECONDS or signals.is_stopping():
            raise StorageFailed(
                f"{problem}; check AWS_ENDPOINT_URL and the network, and run the same command again"
            ) from None
        if now - self._start > WARN_AFTER_SECONDS and not self._has_warned:
            self._has_warned = True
            log.warning("Retrying for up to %g s, since %s", PATIENCE_SECONDS, problem)


@cache
def check_bucket(fs: RetryingS3FileSystem, bucket: str) -> None:
    """Refuse a missing bucket or wrong keys, which later requests would report less clearly."""
    try:
        fs.call_s3("list_objects_v2", Bucket=bucket, MaxKeys=1)
    except StorageFailed:
        raise
    except (exceptions.BotoCoreError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot open s3://{bucket} ({cause}); {_KEYS_CURE}") from None
    except OSError as error:
        # Anything else may be a policy that allows only some prefixes.
        if (code := _code(error)) == "NoSuchBucket":
            raise InputError(f"there is no bucket s3://{bucket}; check its name") from None
        if code in _BAD_KEYS:
            raise InputError(f"s3://{bucket} refuses these keys ({code}); {_KEYS_CURE}") from None


def _is_transient(error: Exception) -> bool:
    return (
        isinstance(error, _CONNECTION_ERRORS)
        or _status(error) in _TRANSIENT_STATUSES
        or _code(error) in _TRANSIENT_CODES
    )


def _status(error: Exception) -> object:
    return _response(error).get("ResponseMetadata", {}).get("HTTPStatusCode")


def _code(error: Exception) -> object:
    return _response(error).get("Error", {}).get("Code")


def _response(error: Exception) -> dict[str, Any]:
    """Return the server's response from botocore's error, which s3fs wraps in an OSError."""
    return getattr(error.__cause__, "response", None) or {}
