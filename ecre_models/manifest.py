"""`ecre.json`: all that a model needs besides its weights and tokenizer."""

from typing import Any

from ecre_models.config import Settings

FORMAT_VERSION = 4


class Manifest(Settings):
    """The content of a model's `ecre.json`.

    Stored models must open for ever, so a new field's default has to keep the behaviour of models
    that lack it.
    """

    format_version: int = FORMAT_VERSION
    task: str
    method: dict[str, Any]
    """The task's own settings."""

    labels: list[str]
    """The model's labels, of which the commonest in the training data comes first."""

    threshold: float
    thresholds: dict[str, float] = {}
    """Models up to format 3 use these in extraction, for the rows in each candidate mode."""

    evaluation_thresholds: dict[str, float] = {}
    """These are for `ecre evaluate --candidates MODE` alone."""

    terms: list[str] = []
    """The terms of use of the training data, and then those of the model that it started from."""

    max_tokens: int
    scripts: list[str]
    files: dict[str, str] = {}
    """The SHA-256 of each other file that results depend on."""
