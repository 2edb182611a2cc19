"""Where a model's files come from: a folder, a web address, or the Hugging Face Hub."""

import os
import re
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.error import HTTPError

from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.errors import InputError

_SECRET = re.compile(r"://[^/@:]*:(?!\d+/)[^@]*@|[?&][\w-]*(signature|sig|token)=", re.IGNORECASE)


def check_no_secret(url: str) -> None:
    """Raise an `InputError` if a URL holds a password or a token."""
    if _SECRET.search(url):
        raise InputError(
            f"a {url.partition('://')[0]}:// path holds a password or a token, which would reach "
            "the logs; give it through the environment"
        )


def model_address(model: str | os.PathLike[str]) -> str:
    """Return the path or the URL of a model as a user names it. A hub id becomes `hf://ID`.

    The string `owner/name` is a hub id, unless there is a folder called `owner`.
    """
    if not isinstance(model, str):
        return os.fspath(model)
    if "://" in model:
        check_no_secret(model)
    looks_like_an_id = re.fullmatch(r"\w[\w.-]*/[\w.-]+(@\S+)?", model, re.ASCII)
    if looks_like_an_id and not Path(model.partition("/")[0]).exists():
        return f"hf://{model}"
    return model


def open_checkpoint(address: str, read_stored: Callable[[str], bytes] | None = None) -> Checkpoint:
    """Open the model at an address from `model_address`.

    Unless the model is on the Hub or the web, `read_stored` returns a file's bytes by its name.
    Without that function, the address has to be a local folder.
    """
    if address.startswith("hf://"):
        return Checkpoint(address, partial(_from_the_hub, address.removeprefix("hf://")))
    if address.startswith(("http://", "https://")):
        return Checkpoint(address, lambda name: _from_the_web(f"{address.rstrip('/')}/{name}"))
    if read_stored:
        return Checkpoint(address, read_stored)
    if "://" in address:
        raise InputError("ecre_models.load takes a folder, a hub id or http(s); use ray_jobs.load")
    folder = Path(address).expanduser()
    return Checkpoint(address, lambda name: (folder / name).read_bytes())


def _from_the_hub(repository: str, name: str) -> bytes:
    from huggingface_hub import errors, hf_hub_download

    owner_and_name, _, revision = repository.partition("@")
    try:
        return Path(hf_hub_download(owner_and_name, name, revision=revision or None)).read_bytes()
    except (errors.RemoteEntryNotFoundError, errors.HFValidationError):
        raise FileNotFoundError(name) from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        raise InputError(
            f"there is no folder {repository}, and the Hugging Face Hub does not give a model of "
            f"that name ({type(error).__name__}); check it, or log in with `hf auth login`"
        ) from None


def _from_the_web(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return bytes(response.read())
    except HTTPError as error:
        error_type = FileNotFoundError if error.code == 404 else OSError
        raise error_type(f"{url}: {error}") from None
