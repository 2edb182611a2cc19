"""The errors that refuse a request, or exclude one document."""

from typing import ClassVar, Literal

from pydantic import ValidationError


class InputError(Exception):
    """A mistake that the user can correct. The message says where it is, and what to do."""


class Excluded(Exception):
    """One document is not run through a model. The message is the reason."""

    status: ClassVar[Literal["skipped", "rejected"]]


class Skipped(Excluded):
    """The document holds nothing that this model can judge."""

    status = "skipped"


class Rejected(Excluded):
    """The document is malformed, or past a limit."""

    status = "rejected"


def first_problem(error: ValidationError) -> str:
    """Describe a validation error in one line. It quotes no value, since those are users' text."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"`{place}`: {message}" if place else message
