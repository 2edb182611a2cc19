"""Findings in their text, as HTML: for notebooks, and for the commands that write pages."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


@cache
def templates(*packages: str) -> Environment:
    """Return the HTML templates of these packages and of this one. They escape every value."""
    loaders = [PackageLoader(package) for package in (*packages, __name__)]
    return Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
