"""What is particular to S3: patience with throttling, and none with wrong keys."""

import os
from functools import cache
from typing import Any

import fsspec

from ecre_models.errors import InputError

_ATTEMPTS = 8
"""botocore doubles its wait after each, so that these outlast about a minute of trouble."""

_BAD_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "ExpiredToken"}
_KEYS_CURE = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or the machine's role"


def options() -> dict[str, Any]:
    attempts = int(os.environ.get("AWS_MAX_ATTEMPTS", _ATTEMPTS))
    return {
        "config_kwargs": {"retries": {"total_max_attempts": attempts}, "max_pool_connections": 32}
    }


@cache
def check_bucket(bucket: str) -> None:
    """Find out in seconds what the patient client would retry for minutes."""
    from botocore.exceptions import BotoCoreError, ConnectionError, HTTPClientError

    hasty = {"retries": {"total_max_attempts": 1}, "connect_timeout": 5, "read_timeout": 10}
    try:
        fs = fsspec.filesystem("s3", config_kwargs=hasty, skip_instance_cache=True)
        fs.retries = 2
        fs.call_s3("list_objects_v2", Bucket=bucket, MaxKeys=1)
    except (ConnectionError, HTTPClientError):
        raise OSError(
            f"the server of s3://{bucket} does not answer; check AWS_ENDPOINT_URL and the network"
        ) from None
    except (BotoCoreError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot open s3://{bucket} ({cause}); {_KEYS_CURE}") from None
    except OSError as error:
        # Anything else may be throttling, or a policy that allows only some prefixes.
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
        if code == "NoSuchBucket":
            raise InputError(f"there is no bucket s3://{bucket}; check its name") from None
        if code in _BAD_KEYS:
            raise InputError(f"s3://{bucket} refuses these keys ({code}); {_KEYS_CURE}") from None
