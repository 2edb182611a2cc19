"""Where a model's files come from: a folder, a web address, or the Hugging Face Hub."""

import re
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.error import HTTPError

from ecre_models.errors import InputError

_SECRET = re.compile(r"://[^/@:]*:(?!\d+/)[^@]*@|[?&][\w-]*(signature|sig|token)=", re.IGNORECASE)


def check_no_secret(url: str) -> None:
    if _SECRET.search(url):
        raise InputError(
            f"a {url.partition('://')[0]}:// path holds a password or a token, which would reach "
            "the logs; give it through the environment"
        )


def hub_id(model: str) -> str | None:
    """`owner/name` is a hub id unless there is a folder called `owner`. `hf://` makes it one."""
    if model.startswith("hf://"):
        return model.removeprefix("hf://")
    has_the_form = re.fullmatch(r"\w[\w.-]*/[\w.-]+(@\S+)?", model, re.ASCII)
    return model if has_the_form and not Path(model.partition("/")[0]).exists() else None


def reader(model: str) -> Callable[[str], bytes]:
    """Gives a file's bytes by its name, or raises FileNotFoundError."""
    check_no_secret(model)
    if repository := hub_id(model):
        return partial(_from_the_hub, repository)
    if re.match("https?://", model):
        return lambda name: _from_the_web(f"{model.rstrip('/')}/{name}")
    if "://" in model:
        raise InputError("ecre_models.load takes a folder, a hub id or http(s); use ray_jobs.load")
    return lambda name: Path(model, name).expanduser().read_bytes()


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
        raise (FileNotFoundError if error.code == 404 else OSError)(f"{url}: {error}") from None
