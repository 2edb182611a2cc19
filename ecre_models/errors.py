"""The ways in which a request, or one document, can be turned down."""

from typing import ClassVar, Literal

from pydantic import ValidationError


class InputError(Exception):
    """A mistake that the user can mend. The message names the place and the cure."""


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
    """One line for a validation error. It quotes no value, since values are users' text."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"`{place}`: {message}" if place else message
