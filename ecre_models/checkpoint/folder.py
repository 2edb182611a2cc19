"""A stored model's folder: the files in it, and the hash that identifies the model."""

import hashlib
import json
from collections.abc import Callable, Mapping

from pydantic import ValidationError

from ecre_models.checkpoint.card import terms_in_old_card
from ecre_models.errors import InputError, first_problem
from ecre_models.manifest import FORMAT_VERSION, Manifest
from ecre_models.tasks.base import AnyTask
from ecre_models.tasks.registry import task_named
from ecre_models.text.tokenizer import Tokenizer

MANIFEST = "ecre.json"
ENCODER_CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"
CARD = "README.md"
MODEL_FILES = (ENCODER_CONFIG, TOKENIZER, WEIGHTS)


class Checkpoint:
    """A stored model. `read` returns a file's bytes by its name, wherever the folder is.

    The manifest holds the other files' hashes, so its own hash covers all that changes results.
    """

    def __init__(self, location: str, read: Callable[[str], bytes]) -> None:
        self.location = location
        self._read = read
        try:
            stored = json.loads(self._bytes(MANIFEST))
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{location} was made by a newer ecre; upgrade to open it")
            self.manifest = Manifest.model_validate(stored)
            self.task_type = task_named(self.manifest.task)
            self.task_type.method_type.model_validate(self.manifest.method)
        except ValidationError as error:
            raise self._damaged(MANIFEST, first_problem(error)) from None
        except (ValueError, KeyError, TypeError):
            raise self._damaged(MANIFEST, "it is not a model's manifest") from None
        self.hash = _sha256(json.dumps(stored, sort_keys=True).encode())[:16]

    def file(self, name: str) -> bytes:
        """Return the content of one of the model's files, after checking its hash."""
        content = self._bytes(name)
        if _sha256(content) != self.manifest.files.get(name):
            raise self._damaged(name, f"its hash is not the one in {MANIFEST}")
        return content

    def terms(self) -> list[str]:
        """Return the terms of use of every dataset that the model was trained on."""
        if self.manifest.format_version >= 4:
            return self.manifest.terms
        try:
            return terms_in_old_card(self._read(CARD).decode(errors="replace"))
        except FileNotFoundError:
            return []

    def verify(self) -> None:
        """Raise an `InputError` if any of the model's files is missing or damaged."""
        for name in MODEL_FILES:
            self.file(name)

    def task(self) -> AnyTask:
        """Return the model's task, with its tokenizer. This does not read the weights."""
        return self.task_type(self.manifest, Tokenizer(self.file(TOKENIZER).decode()))

    def _bytes(self, name: str) -> bytes:
        try:
            return self._read(name)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{self.location} is not an ecre model: it has no {name}. "
                "Give a folder that `ecre train` wrote"
            ) from None

    def _damaged(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.location}/{name} is damaged ({problem}); copy the model again")


def with_manifest(manifest: Manifest, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files, followed by a manifest that holds their hashes."""
    hashes = {name: _sha256(content) for name, content in files.items()}
    complete = manifest.model_copy(update={"files": hashes})
    return {**files, MANIFEST: complete.model_dump_json(indent=2).encode() + b"\n"}


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
